# snakemake check: the partitions → one GPU job → the inputs, the disk and the plan's cost.


include: "../functions/check.smk"


localrules:
    check_cpu_partition,
    check_gpu_partition,
    check,


rule check_cpu_partition:
    output:
        findings=CHECK / "cpu-partition.json",
    log:
        CHECK / "cpu-partition.log",
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=4000,
        runtime=60,
    params:
        request=lambda wildcards, resources: request(resources, threads=2, gpus=0),
    shell:
        "python3 -m ufate.pipeline check:partition --out {output.findings:q}"
        " --settings {params.request:q} 2> {log:q}"


# It asks for what the plan's largest GPU job would, and the profile treats it like one.
use rule check_cpu_partition as check_gpu_partition with:
    input:
        TABLES,
    output:
        findings=CHECK / "gpu-partition.json",
    log:
        CHECK / "gpu-partition.log",
    resources:
        turn=1,
        mem_mb=lambda wildcards, input: largest(input).memory,
        runtime=lambda wildcards, input: largest(input).minutes,
    params:
        request=lambda wildcards, resources: request(resources, threads=GPU_THREADS, gpus=1),


rule check_device:
    input:
        rules.check_cpu_partition.output,
        rules.check_gpu_partition.output,
        tables=TABLES,
    output:
        findings=CHECK / "device.json",
    log:
        CHECK / "device.log",
    conda:
        IMAGE_ENVIRONMENT if any(map(PLAN.has_images, config["tasks"])) else ENVIRONMENT
    threads: GPU_THREADS
    resources:
        turn=1,
        gpu=1,
        mem_mb=growing(12000),
        runtime=growing(20),
    params:
        settings=whole_config,
    shell:
        "python3 -m ufate.pipeline trial:trial --out {output.findings:q}"
        " --settings {params.settings:q} 2> {log:q}"


rule check:
    input:
        rules.check_cpu_partition.output,
        rules.check_gpu_partition.output,
        rules.check_device.output,
    log:
        CHECK / "check.log",
    retries: 0
    conda:
        IMAGE_ENVIRONMENT if any(map(PLAN.has_images, config["tasks"])) else ENVIRONMENT
    resources:
        turn=1,
        mem_mb=1000,
        runtime=10,
    params:
        settings=whole_config,
    shell:
        "python3 -m ufate.pipeline check:report {input:q} --settings {params.settings:q}"
        " 2>&1 | tee {log:q}"
