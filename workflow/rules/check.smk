# snakemake check: the partitions → one GPU job → the inputs, the disk and the plan's cost.


include: "../functions/check.smk"


localrules:
    check_cpu_partition,
    check_gpu_partition,
    check,


rule check_cpu_partition:
    output:
        results=CHECK / "cpu-partition.json",
    log:
        CHECK / "cpu-partition.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        account=resource("slurm_account"),
        partition=resource("slurm_partition"),
        mem_mb=resource("mem_mb"),
        runtime=resource("runtime"),
        cpus=2,
        gpus=0,
    shell:
        "python3 -m ufate.pipeline check:partition --out {output.results:q}"
        " --account {params.account:q} --name {params.partition:q} --mem-mb {params.mem_mb}"
        " --runtime {params.runtime} --threads {params.cpus} --gpus {params.gpus} 2> {log:q}"


# It asks for what the plan's largest GPU job would, and the profile treats it like one.
use rule check_cpu_partition as check_gpu_partition with:
    input:
        TABLES,
    output:
        results=CHECK / "gpu-partition.json",
    log:
        CHECK / "gpu-partition.log",
    resources:
        mem_mb=lambda wildcards, input: largest(input).memory,
        runtime=lambda wildcards, input: largest(input).minutes,
    params:
        cpus=GPU_THREADS,
        gpus=0 if config["device"] == "cpu" else 1,


rule check_device:
    input:
        rules.check_cpu_partition.output,
        rules.check_gpu_partition.output,
        tables=TABLES,
    output:
        results=CHECK / "device.json",
    log:
        CHECK / "device.log",
    conda:
        IMAGE_ENVIRONMENT if ANY_IMAGES else ENVIRONMENT
    threads: GPU_THREADS
    resources:
        gpu=1,
        mem_mb=growing(12000),
        runtime=growing(20),
    params:
        config=param(config),
    shell:
        "python3 -m ufate.pipeline check_device:check_device --out {output.results:q}"
        " --config {params.config:q} 2> {log:q}"


rule check:
    input:
        rules.check_cpu_partition.output,
        rules.check_gpu_partition.output,
        rules.check_device.output,
    log:
        CHECK / "check.log",
    retries: 0
    conda:
        IMAGE_ENVIRONMENT if ANY_IMAGES else ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        config=param(config),
    shell:
        "python3 -m ufate.pipeline check:report {input:q} --config {params.config:q}"
        " 2>&1 | tee {log:q}"
