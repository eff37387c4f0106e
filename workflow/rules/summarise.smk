# The posterior and every run's predictions → the task's study, and its tables as CSV files.


include: "../functions/summarise.smk"


rule summarise:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=lambda wildcards: predictions_of(wildcards.task),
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
        reduced=lambda wildcards: json.dumps(PAPER_PLAN.reductions(wildcards.task)),
        setup=lambda wildcards: PAPER_PLAN.setup(wildcards.task),
        code=code_of("summarise"),
    shell:
        "python3 -m ufate.pipeline summarise:summarise"
        " --task {input.task:q} --posterior {input.posterior:q} {input.predictions:q}"
        " --scoring {params.scoring:q} --table1 {params.table1:q} --reduced={params.reduced:q}"
        " --setup={params.setup:q} --code {params.code} 2> {log:q}"
