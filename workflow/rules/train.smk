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
        gpu=1,
        mem_mb=by_inputs(TRAIN_MEMORY),
        runtime=by_inputs(TRAIN_MINUTES),
        # Resources, not params, so that changing them reruns nothing.
        device=config["device"],
        weights=str(BACKBONE),
    params:
        method_class=param(run_settings, "class"),
        options=param(run_settings, "options"),
        protocol=param(run_settings, "protocol"),
        inputs=param(run_settings, "inputs"),
        extractor=param(run_settings, "extractor"),
        training=param(run_settings, "training"),
        sensitive_kernel=param(run_settings, "sensitive_kernel"),
        by_head=param(run_settings, "by_head"),
        code=code_of("train", method_modules),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline train:train"
        " --task {input.task:q} --model {output.model:q}"
        " --representation {output.representation:q} {input.source:q}"
        " --method {wildcards.method:q} --notion {wildcards.notion} --lam {wildcards.lam}"
        " --seed {wildcards.seed} --method-class {params.method_class:q}"
        " --options {params.options:q} --protocol {params.protocol} --code {params.code}"
        " --inputs {params.inputs} --extractor {params.extractor:q} --training {params.training:q}"
        " --sensitive-kernel {params.sensitive_kernel} --by-head {params.by_head}"
        " --device {resources.device:q} 2> {log:q}"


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
        mem_mb=growing(600, task=50, representation=10),
        runtime=growing(5, representation=0.1),
    params:
        scored_by=param(probing, "scored_by"),
        network=param(probing, "probe"),
        code=code_of("probe"),
    shell:
        "python3 -m ufate.pipeline probe:probe --task {input.task:q}"
        " --representation {input.representation:q} --probe {output.probe:q}"
        " --out {output.predictions:q} --scored-by {params.scored_by} --network {params.network:q}"
        " --code {params.code} 2> {log:q}"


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
        mem_mb=growing(2500, task=500, features=10),
        runtime=growing(60, task=10),
    params:
        method_class=param(run_settings, "class"),
        options=param(run_settings, "options"),
        protocol=param(run_settings, "protocol"),
        code=code_of("custom_runs", method_modules),
    shell:
        "python3 -m ufate.pipeline custom_runs:estimate --task {input.task:q}"
        " --out {output.predictions:q} {input.features:q}"
        " --method {wildcards.method:q} --notion {wildcards.notion} --lam {wildcards.lam}"
        " --seed {wildcards.seed} --method-class {params.method_class:q}"
        " --options {params.options:q} --protocol {params.protocol} --code {params.code}"
        " 2> {log:q}"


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
    priority: 3  # so that a mistake in the file shows before the training
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        protocol=param(given_settings, "protocol"),
        sees_labels=param(given_settings, "sees_labels"),
        file_format=param(given_settings, "file_format"),
        tasks=param(given_settings, "tasks"),
        file=lambda wildcards: stamp(given_file(wildcards)),
        code=code_of("custom_runs"),
    shell:
        "python3 -m ufate.pipeline custom_runs:given --task {input.task:q} --file {input.file:q}"
        " --out {output.predictions:q} --method {wildcards.method:q} --protocol {params.protocol}"
        " --sees-labels {params.sees_labels} --file-format {params.file_format:q}"
        " --tasks {params.tasks:q} --code {params.code} 2> {log:q}"


# The out-of-fold logits that are the features of an image task's posterior, without a backbone.
rule evidence:
    input:
        task=rules.prepare.output.task,
        pixels=pixels_of,
        backbone=backbone_of,
    output:
        logits=TASK / "evidence.safetensors",
    log:
        TASK / "logs/evidence.log",
    benchmark:
        TASK / "logs/evidence.tsv"
    conda:
        IMAGE_ENVIRONMENT
    resources:
        gpu=1,
        mem_mb=by_inputs(EVIDENCE_MEMORY),
        runtime=by_inputs(EVIDENCE_MINUTES),
        device=config["device"],
        weights=str(BACKBONE),
    params:
        extractor=param(network, "extractor"),
        training=param(network, "training"),
        folds=config["posterior"]["image_folds"],
        seed=config["posterior"]["seed"],
        code=code_of("train"),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline train:out_of_fold_logits"
        " --task {input.task:q} --pixels {input.pixels:q} --out {output.logits:q}"
        " --extractor {params.extractor:q} --training {params.training:q} --folds {params.folds}"
        " --seed {params.seed} --code {params.code} --device {resources.device:q} 2> {log:q}"


rule posterior:
    input:
        task=rules.prepare.output.task,
        features=posterior_features,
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
        mem_mb=growing(4000, task=500, features=20),
        runtime=growing(60, task=10),
    params:
        seed=config["posterior"]["seed"],
        thorough=param(config["posterior"]["thorough"]),
        code=code_of("posterior"),
    shell:
        "python3 -m ufate.pipeline posterior:posterior"
        " --task {input.task:q} --out {output.posterior:q} {input.features:q}"
        " --seed {params.seed} --thorough {params.thorough} --code {params.code}"
        " --jobs {threads} 2> {log:q}"
