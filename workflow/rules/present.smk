# The tasks' CSV tables → each task's figure and page, and the paper's tables and figures.


include: "../functions/present.smk"


localrules:
    plot,
    figure1,
    figure3,
    figure4,
    table1,
    table2,
    page,


rule plot:
    input:
        rules.summarise.output.points,
        rules.summarise.output.curves,
        rules.summarise.output.costs,
    output:
        **figure_files(TASK / "tradeoff", "tradeoff"),
    log:
        TASK / "logs/plot.log",
    benchmark:
        TASK / "logs/plot.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        step="plot",
        folders=subpath(output.png, parent=True),
        settings=step_settings("plot", config["plot"] | {"runs": True}),
    shell:
        "python3 -m ufate.steps.{params.step} {output.png:q} {output.pdf:q} {params.folders:q}"
        " --settings {params.settings:q} 2> {log:q}"


use rule plot as figure3 with:
    input:
        files_of("figure3", "points.csv", "curves.csv", "costs.csv"),
    output:
        **figure_files(RESULTS / "figure3", "figure3"),
    log:
        RESULTS / "logs/figure3.log",
    benchmark:
        RESULTS / "logs/figure3.tsv"
    params:
        step="plot",
        folders=folders_of("figure3"),
        settings=step_settings("plot", config["plot"] | {"runs": False}),


use rule plot as figure1 with:
    input:
        files_of("figure1", *ZOO_TABLES),
    output:
        **figure_files(RESULTS / "figure1", "zoo"),
    log:
        RESULTS / "logs/figure1.log",
    benchmark:
        RESULTS / "logs/figure1.tsv"
    params:
        step="plot_zoo",
        folders=folders_of("figure1"),
        settings=step_settings("plot_zoo", config["plot"] | {"kinds_apart": False}),


use rule plot as figure4 with:
    input:
        files_of("figure4", *ZOO_TABLES),
    output:
        **figure_files(RESULTS / "figure4", "zoo"),
    log:
        RESULTS / "logs/figure4.log",
    benchmark:
        RESULTS / "logs/figure4.tsv"
    params:
        step="plot_zoo",
        folders=folders_of("figure4"),
        settings=step_settings("plot_zoo", config["plot"] | {"kinds_apart": True}),


rule table1:
    input:
        files_of("table1", "table1.csv"),
    output:
        **table_files("table1"),
    log:
        RESULTS / "logs/table1.log",
    benchmark:
        RESULTS / "logs/table1.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        table="table1",
        settings=step_settings("tabulate", PLAN.table1()),
    shell:
        "python3 -m ufate.steps.tabulate {params.table} {output.csv:q} {input:q}"
        " --settings {params.settings:q} 2> {log:q}"


use rule table1 as table2 with:
    input:
        files_of("table2", "task.parquet"),
    output:
        **table_files("table2"),
    log:
        RESULTS / "logs/table2.log",
    benchmark:
        RESULTS / "logs/table2.tsv"
    params:
        table="table2",
        settings=step_settings("tabulate", PLAN.table2()),


rule page:
    input:
        tables=rules.summarise.output,
        zoo=zoo_tables,
    output:
        page=report(TASK / "report.html", caption="../captions/page.rst", category="Reports"),
    log:
        TASK / "logs/page.log",
    benchmark:
        TASK / "logs/page.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=step_settings("page", {"template": stamp(PACKAGE / "report/page.html")}),
    shell:
        "python3 -m ufate.steps.page {output.page:q} {input.zoo:q}"
        " --settings {params.settings:q} 2> {log:q}"
