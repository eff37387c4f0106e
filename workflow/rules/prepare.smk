# A dataset's file → {task}/task.parquet: features, classes, groups and the split.


rule prepare:
    input:
        source=dataset_file,
    output:
        task=TASK / "task.parquet",
    log:
        TASK / "logs/prepare.log",
    benchmark:
        TASK / "logs/prepare.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=prepare_settings,
    shell:
        "python3 -m ufate.steps.prepare"
        " {input.source:q} {output.task:q}"
        " --settings {params.settings:q} 2> {log:q}"
