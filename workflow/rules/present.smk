# The tasks' studies → each task's figure and page, and the paper's tables and figures.


include: "../functions/present.smk"


localrules:
    plot,
    figure1,
    figure3,
    figure4,
    table1,
    table2,
    claims,
    page,


rule plot:
    input:
        rules.summarise.output.study,
    output:
        **figure_files(TASK / "tradeoff", "tradeoff"),
    log:
        TASK / "logs/plot.log",
    benchmark:
        TASK / "logs/plot.tsv"
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=1000,
        runtime=10,
    params:
        step="plot",
        settings=step_settings("present:plot", config["plot"] | {"runs": True}),
    shell:
        "python3 -m ufate.pipeline present:{params.step}"
        " --png {output.png:q} --pdf {output.pdf:q} {input:q}"
        " --settings {params.settings:q} 2> {log:q}"


use rule plot as figure3 with:
    input:
        files_of("figure3", "study.safetensors"),
    output:
        **figure_files(RESULTS / "figure3", "figure3"),
    log:
        RESULTS / "logs/figure3.log",
    benchmark:
        RESULTS / "logs/figure3.tsv"
    params:
        step="plot",
        settings=step_settings("present:plot", config["plot"] | {"runs": False}),


use rule plot as figure1 with:
    input:
        files_of("figure1", *WITH_ZOO),
    output:
        **figure_files(RESULTS / "figure1", "zoo"),
    log:
        RESULTS / "logs/figure1.log",
    benchmark:
        RESULTS / "logs/figure1.tsv"
    params:
        step="plot_zoo",
        settings=step_settings("present:plot_zoo", config["plot"] | {"kinds_apart": False}),


use rule plot as figure4 with:
    input:
        files_of("figure4", *WITH_ZOO),
    output:
        **figure_files(RESULTS / "figure4", "zoo"),
    log:
        RESULTS / "logs/figure4.log",
    benchmark:
        RESULTS / "logs/figure4.tsv"
    params:
        step="plot_zoo",
        settings=step_settings("present:plot_zoo", config["plot"] | {"kinds_apart": True}),


rule table1:
    input:
        files_of("table1", "study.safetensors"),
    output:
        **table_files("table1"),
    log:
        RESULTS / "logs/table1.log",
    benchmark:
        RESULTS / "logs/table1.tsv"
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=1000,
        runtime=10,
    params:
        table="table1",
        settings=step_settings("present:table1", PLAN.table1()),
    shell:
        "python3 -m ufate.pipeline present:{params.table} --out {output.csv:q} {input:q}"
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
        settings=step_settings("present:table2", PLAN.table2()),


use rule table1 as claims with:
    input:
        [path for task in PLAN.claims()["tasks"] for path in study_and_zoo(task)],
    output:
        csv=report(RESULTS / "claims.csv", caption="../captions/claims.rst", category="Tables"),
        markdown=RESULTS / "claims.md",
    log:
        RESULTS / "logs/claims.log",
    benchmark:
        RESULTS / "logs/claims.tsv"
    params:
        table="claims",
        settings=step_settings("present:claims", PLAN.claims()),


rule page:
    input:
        lambda wildcards: study_and_zoo(wildcards.task),
    output:
        page=report(TASK / "report.html", caption="../captions/page.rst", category="Reports"),
    log:
        TASK / "logs/page.log",
    benchmark:
        TASK / "logs/page.tsv"
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=1000,
        runtime=10,
    params:
        settings=step_settings("present:page", {"template": stamp(PACKAGE / "report/page.html")}),
    shell:
        "python3 -m ufate.pipeline present:page --out {output.page:q} {input:q}"
        " --settings {params.settings:q} 2> {log:q}"
