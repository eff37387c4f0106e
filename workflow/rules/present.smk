# The tasks' studies → each task's figure and page, and the paper's tables and figures.


include: "../functions/present.smk"


localrules:
    plot,
    figure1,
    figure3,
    figure4,
    table1,
    table2,
    comparison,
    claims,
    page,


rule plot:
    input:
        files=rules.summarise.output.study,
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
        kind="runs",
        look=param(config["plot"]),
        code=code_of("present"),
    shell:
        "python3 -m ufate.pipeline present:plot"
        " --png {output.png:q} --pdf {output.pdf:q} {input.files:q}"
        " --kind {params.kind} --look {params.look:q} 2> {log:q}"


use rule plot as figure3 with:
    input:
        files=files_of("figure3", "study.safetensors"),
    output:
        **figure_files(RESULTS / "figure3", "figure3"),
    log:
        RESULTS / "logs/figure3.log",
    benchmark:
        RESULTS / "logs/figure3.tsv"
    params:
        kind="lambdas",


use rule plot as figure1 with:
    input:
        files=files_of("figure1", *WITH_ZOO),
    output:
        **figure_files(RESULTS / "figure1", "zoo"),
    log:
        RESULTS / "logs/figure1.log",
    benchmark:
        RESULTS / "logs/figure1.tsv"
    params:
        kind="zoo",


use rule plot as figure4 with:
    input:
        files=files_of("figure4", *WITH_ZOO),
    output:
        **figure_files(RESULTS / "figure4", "zoo"),
    log:
        RESULTS / "logs/figure4.log",
    benchmark:
        RESULTS / "logs/figure4.tsv"
    params:
        kind="zoo-by-scoring",


rule table1:
    input:
        files=files_of("table1", "study.safetensors"),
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
        tasks=param(PAPER_PLAN.table1()),
        point_rule=param(config["table1"]),
        names=param(config["plot"]["names"]),
        code=code_of("present"),
    shell:
        "python3 -m ufate.pipeline present:table1 --out {output.csv:q} {input.files:q}"
        " --tasks {params.tasks:q} --rule {params.point_rule:q} --names {params.names:q}"
        " 2> {log:q}"


rule comparison:
    input:
        files=files_of("comparison", "study.safetensors"),
    output:
        **table_files("comparison"),
    log:
        RESULTS / "logs/comparison.log",
    benchmark:
        RESULTS / "logs/comparison.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        reference=PAPER_PLAN.compared_with(),
        names=param(config["plot"]["names"]),
        code=code_of("present"),
    shell:
        "python3 -m ufate.pipeline present:comparison --out {output.csv:q} {input.files:q}"
        " --reference {params.reference:q} --names {params.names:q} 2> {log:q}"


rule table2:
    input:
        files=files_of("table2", "task.parquet"),
    output:
        **table_files("table2"),
    log:
        RESULTS / "logs/table2.log",
    benchmark:
        RESULTS / "logs/table2.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        table="table2",
        tasks=param(PAPER_PLAN.table2()),
        code=code_of("present"),
    shell:
        "python3 -m ufate.pipeline present:{params.table} --out {output.csv:q} {input.files:q}"
        " --tasks {params.tasks:q} 2> {log:q}"


use rule table2 as claims with:
    input:
        files=[path for task in PAPER_PLAN.claims() for path in study_and_zoo(task)],
    output:
        csv=report(RESULTS / "claims.csv", caption="../captions/claims.rst", category="Tables"),
        markdown=RESULTS / "claims.md",
    log:
        RESULTS / "logs/claims.log",
    benchmark:
        RESULTS / "logs/claims.tsv"
    params:
        table="claims",
        tasks=param(PAPER_PLAN.claims()),


rule page:
    input:
        files=lambda wildcards: study_and_zoo(wildcards.task),
    output:
        page=report(TASK / "report.html", caption="../captions/page.rst", category="Reports"),
        answer=TASK / "answer.json",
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
        template=stamp(PACKAGE / "report/templates"),
        code=code_of("present"),
    shell:
        "python3 -m ufate.pipeline present:page --out {output.page:q} --answer {output.answer:q}"
        " {input.files:q} 2> {log:q}"
