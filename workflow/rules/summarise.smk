# The posterior and every run's predictions → the task's CSV tables → its figure.


rule summarise:
    input:
        task=rules.prepare.output.task,
        posterior=rules.posterior.output.posterior,
        predictions=all_predictions,
    output:
        points=TASK / "points.csv",
        curves=TASK / "curves.csv",
        distances=TASK / "distances.csv",
        costs=TASK / "costs.csv",
        table1=TASK / "table1.csv",
        provenance=TASK / "provenance.json",
    log:
        TASK / "logs/summarise.log",
    benchmark:
        TASK / "logs/summarise.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        folder=subpath(output.points, parent=True),
        settings=step_settings(
            "summarise", config["scoring"] | {"notions": sorted(config["notions"])}
        ),
    shell:
        "python3 -m ufate.steps.summarise"
        " {input.task:q} {input.posterior:q} {params.folder:q} {input.predictions:q}"
        " --settings {params.settings:q} 2> {log:q}"


rule plot:
    input:
        points=rules.summarise.output.points,
        curves=rules.summarise.output.curves,
        costs=rules.summarise.output.costs,
    output:
        multiext(str(TASK / "tradeoff"), ".png", ".pdf"),
    log:
        TASK / "logs/plot.log",
    benchmark:
        TASK / "logs/plot.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=step_settings("plot", config["plot"]),
    shell:
        "python3 -m ufate.steps.plot"
        " {wildcards.task:q} {input.points:q} {input.curves:q} {input.costs:q} {output:q}"
        " --settings {params.settings:q} 2> {log:q}"
