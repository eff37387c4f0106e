# The posterior and every run's predictions → the task's study, and its tables as CSV files.
# The same for tuning's candidates → an overlay of the best.


include: "../functions/summarise.smk"


rule summarise:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=lambda wildcards: predictions_of(PLAN, wildcards.task),
    output:
        study=TASK / "study.safetensors",
        points=TASK / "points.csv",
        curves=TASK / "curves.csv",
        distances=TASK / "distances.csv",
        costs=TASK / "costs.csv",
        cost_table=TASK / "cost_table.csv",
        groups=TASK / "groups.csv",
        table1=TASK / "table1.csv",
        comparison=TASK / "comparison.csv",
        pairs=TASK / "comparison_pairs.csv",
        scenarios=TASK / "scenarios.csv",
        proxies=TASK / "proxies.csv",
        rows=TASK / "rows.csv",
        provenance=TASK / "provenance.json",
    log:
        TASK / "logs/summarise.log",
    benchmark:
        TASK / "logs/summarise.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, posterior=30),
        runtime=growing(15, posterior=1),
    params:
        scoring=param(lambda wildcards: PLAN.scoring(wildcards.task)),
        table1=param(config["table1"]),
        reduced=lambda wildcards: PLAN.reductions(wildcards.task),
        code=code_of("summarise"),
    shell:
        "python3 -m ufate.pipeline summarise:summarise"
        " --task {input.task:q} --posterior {input.posterior:q} {input.predictions:q}"
        " --scoring {params.scoring:q} --table1 {params.table1:q} --reduced={params.reduced:q}"
        " --code {params.code} 2> {log:q}"


rule validate:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=candidates_predictions,
    output:
        areas=TASK / "tuning.parquet",
    log:
        TASK / "logs/validate.log",
    benchmark:
        TASK / "logs/validate.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, posterior=30),
        runtime=growing(15, posterior=1),
    params:
        scoring=param(lambda wildcards: TUNING.scoring(wildcards.task)),
        code=code_of("tune"),
    shell:
        "python3 -m ufate.pipeline tune:validate --task {input.task:q}"
        " --posterior {input.posterior:q} --out {output.areas:q} {input.predictions:q}"
        " --scoring {params.scoring:q} --code {params.code} 2> {log:q}"


rule tune:
    input:
        expand(rules.validate.output, task=config["tasks"]),
    output:
        table=RESULTS / "tuning.csv",
        overlay=RESULTS / "tuned.yaml",
    log:
        RESULTS / "logs/tune.log",
    benchmark:
        RESULTS / "logs/tune.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        candidates=param(tuning_plan.choices(config)),
        code=code_of("tune"),
    shell:
        "python3 -m ufate.pipeline tune:choose --table {output.table:q} --overlay {output.overlay:q}"
        " {input:q} --candidates {params.candidates:q} 2>&1 | tee {log:q}"
