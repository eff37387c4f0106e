# {task}/task.parquet → a model, its probe and their predictions, in a folder for each run;
# and → {task}/posterior.safetensors, from which the tight curves follow.


include: "../functions/train.smk"


rule train:
    input:
        task=rules.prepare.output.task,
        source=train_source,
        backbone=backbone_of,
    output:
        model=RUN / "model.safetensors",
        representation=RUN / "representation.safetensors",
    log:
        RUN / "train.log",
    benchmark:
        RUN / "train.tsv"
    conda:
        environment_of
    resources:
        turn=1,
        gpu=1,
        mem_mb=by_inputs(TRAIN_MEMORY),
        runtime=by_inputs(TRAIN_MINUTES),
        # Resources, not params, so that changing them reruns nothing.
        device=config["device"],
        weights=str(BACKBONE),
    params:
        settings=lambda wildcards: run_settings("train:train", wildcards),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline train:train"
        " --task {input.task:q} --model {output.model:q}"
        " --representation {output.representation:q} {input.source:q}"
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
    wildcard_constraints:
        method=none_of(ESTIMATORS),
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=growing(600, task=50, representation=10),
        runtime=growing(5, representation=0.1),
    params:
        settings=probe_settings,
    shell:
        "python3 -m ufate.pipeline probe:probe --task {input.task:q}"
        " --representation {input.representation:q} --probe {output.probe:q}"
        " --out {output.predictions:q} --settings {params.settings:q} 2> {log:q}"


rule estimate:
    input:
        task=rules.prepare.output.task,
        features=train_source,
    output:
        predictions=RUN / "predictions.parquet",
    log:
        RUN / "estimate.log",
    benchmark:
        RUN / "estimate.tsv"
    wildcard_constraints:
        method=one_of(ESTIMATORS),
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=growing(2500, task=500, features=10),
        runtime=growing(60, task=10),
    params:
        settings=lambda wildcards: run_settings("elsewhere:estimate", wildcards),
    shell:
        "python3 -m ufate.pipeline elsewhere:estimate --task {input.task:q}"
        " --out {output.predictions:q} {input.features:q} --settings {params.settings:q} 2> {log:q}"


rule given:
    input:
        task=rules.prepare.output.task,
        file=lambda wildcards: ancient(given_file(wildcards)),
    output:
        predictions=TASK / "runs/{method}/given.parquet",
    log:
        TASK / "runs/{method}/given.log",
    benchmark:
        TASK / "runs/{method}/given.tsv"
    priority: 3  # so that a fault in the file shows before the training
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=2000,
        runtime=10,
    params:
        settings=given_settings,
    shell:
        "python3 -m ufate.pipeline elsewhere:given --task {input.task:q} --file {input.file:q}"
        " --out {output.predictions:q} --settings {params.settings:q} 2> {log:q}"


rule evidence:
    input:
        task=rules.prepare.output.task,
        pixels=pixels_of,
        backbone=backbone_of,
    output:
        evidence=TASK / "evidence.safetensors",
    log:
        TASK / "logs/evidence.log",
    benchmark:
        TASK / "logs/evidence.tsv"
    conda:
        IMAGE_ENVIRONMENT
    resources:
        turn=1,
        gpu=1,
        mem_mb=by_inputs(EVIDENCE_MEMORY),
        runtime=by_inputs(EVIDENCE_MINUTES),
        device=config["device"],
        weights=str(BACKBONE),
    params:
        settings=evidence_settings,
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline train:evidence"
        " --task {input.task:q} --pixels {input.pixels:q} --out {output.evidence:q}"
        " --settings {params.settings:q} --device {resources.device:q} 2> {log:q}"


rule posterior:
    input:
        task=rules.prepare.output.task,
        evidence=branch(
            lambda wildcards: PLAN.has_images(wildcards.task), TASK / "evidence.safetensors"
        ),
    output:
        posterior=TASK / "posterior.safetensors",
    log:
        TASK / "logs/posterior.log",
    benchmark:
        TASK / "logs/posterior.tsv"
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        turn=1,
        mem_mb=growing(4000, task=500),
        runtime=growing(60, task=10),
    params:
        settings=step_settings("summarise:posterior", posterior_keys("seed", "thorough")),
    shell:
        "python3 -m ufate.pipeline summarise:posterior"
        " --task {input.task:q} --out {output.posterior:q} {input.evidence:q}"
        " --settings {params.settings:q} --jobs {threads} 2> {log:q}"
