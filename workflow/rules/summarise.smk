# The posterior and every run's predictions → the task's study, and its tables as CSV files.


include: "../functions/summarise.smk"


rule summarise:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=all_predictions,
    output:
        study=TASK / "study.safetensors",
        points=TASK / "points.csv",
        curves=TASK / "curves.csv",
        distances=TASK / "distances.csv",
        costs=TASK / "costs.csv",
        groups=TASK / "groups.csv",
        table1=TASK / "table1.csv",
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
        turn=1,
        mem_mb=growing(1500, posterior=30),
        runtime=growing(15, posterior=1),
    params:
        settings=summarise_settings,
    shell:
        "python3 -m ufate.pipeline summarise:summarise"
        " --task {input.task:q} --posterior {input.posterior:q} {input.predictions:q}"
        " --settings {params.settings:q} 2> {log:q}"
