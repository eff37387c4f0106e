# A run → one small folder that can be passed on; and that folder → what its tables are made from.


include: "../functions/publish.smk"


ruleorder: restore > prepare
ruleorder: restore > posterior


rule publish:
    input:
        files=published_inputs,
    output:
        folder=directory(RESULTS / "published"),
    log:
        RESULTS / "logs/publish.log",
    benchmark:
        RESULTS / "logs/publish.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        asked=lambda wildcards: json.dumps(to_publish()),
        code=code_of("publish"),
    shell:
        "printf %s {params.asked:q} | python3 -m ufate.pipeline publish:publish"
        " --out {output.folder:q} --code {params.code} 2> {log:q}"


rule restore:
    input:
        file=lambda wildcards: ancient(published_file(wildcards)),
    output:
        file=TASK / "{name}",
    log:
        TASK / "logs/restore-{name}.log",
    benchmark:
        TASK / "logs/restore-{name}.tsv"
    wildcard_constraints:
        task=one_of(RESTORED),
        name=one_of(["task.parquet", "posterior.safetensors"]),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        file=lambda wildcards: stamp(published_file(wildcards)),
    shell:
        # With --force, a file that is not compressed is copied.
        "gzip --decompress --force --stdout < {input.file:q} > {output.file:q} 2> {log:q}"


rule decisions:
    input:
        task=rules.prepare.output.task,
        file=lambda wildcards: ancient(published_file(wildcards)),
    output:
        predictions=TASK / "runs/published.parquet",
    log:
        TASK / "logs/decisions.log",
    benchmark:
        TASK / "logs/decisions.tsv"
    priority: 3  # so that a wrong file shows before its limits are fitted
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        wanted=param(wanted_runs),
        inputs=param(lambda wildcards: PUBLISHED["tasks"][wildcards.task]["inputs"]),
        file=lambda wildcards: stamp(published_file(wildcards)),
        code=code_of("publish"),
    shell:
        "python3 -m ufate.pipeline publish:decisions --task {input.task:q} --file {input.file:q}"
        " --out {output.predictions:q} --wanted {params.wanted:q} --inputs {params.inputs:q}"
        " --code {params.code} 2> {log:q}"
