# {task}/task.parquet → a model, its probe and their predictions, in a folder for each run;
# and → {task}/posterior.safetensors, from which the tight curves follow.


rule train:
    input:
        task=rules.prepare.output.task,
    output:
        model=RUN / "model.safetensors",
        representation=RUN / "representation.safetensors",
    log:
        RUN / "train.log",
    benchmark:
        RUN / "train.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        gpu=1,
        mem_mb=2000,
        runtime=30,
        # A resource, not a param, so that changing it reruns nothing.
        device=config["device"],
    params:
        settings=train_settings,
    shell:
        "python3 -m ufate.steps.train"
        " {input.task:q} {output.model:q} {output.representation:q}"
        " --settings {params.settings:q} --device {resources.device:q} 2> {log:q}"


rule probe:
    input:
        task=rules.prepare.output.task,
        representation=rules.train.output.representation,
    output:
        probe=RUN / "probe.safetensors",
        predictions=RUN / "predictions.parquet",
    log:
        RUN / "probe.log",
    benchmark:
        RUN / "probe.tsv"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        settings=step_settings("probe", {"probe": config["probe"]}),
    shell:
        "python3 -m ufate.steps.probe"
        " {input.task:q} {input.representation:q} {output.probe:q}"
        " {output.predictions:q} --settings {params.settings:q} 2> {log:q}"


rule posterior:
    input:
        task=rules.prepare.output.task,
    output:
        posterior=TASK / "posterior.safetensors",
    log:
        TASK / "logs/posterior.log",
    benchmark:
        TASK / "logs/posterior.tsv"
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        settings=step_settings("posterior", config["posterior"]),
    shell:
        "python3 -m ufate.steps.posterior {input.task:q} {output.posterior:q}"
        " --settings {params.settings:q} --jobs {threads} 2> {log:q}"
