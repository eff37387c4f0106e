# Pretrained models: fetch → embed → score → each image task's leaderboard.
# A unit is what a model embeds in one job: a dataset's images, or a target's prompts.


include: "../functions/zoo.smk"


rule fetch:
    input:
        unit_images,  # so that no weights wait for them
    output:
        fetched=temp(ZOO / weights.FETCHED / "{model}.{unit}.json"),
    log:
        MODEL / "fetch-{unit}.log",
    benchmark:
        MODEL / "fetch-{unit}.tsv"
    priority: lambda wildcards: FETCH_ORDER[wildcards.model]
    localrule: True  # compute nodes often have no internet
    conda:
        IMAGE_ENVIRONMENT
    resources:
        turn=lambda wildcards: ZOO_PLAN.turn_to_fetch(wildcards.model),
        mem_mb=2000,
        runtime=120,
        weights=lambda wildcards: ZOO_PLAN.weights(wildcards.model),
    params:
        settings=fetch_settings,
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q}"
        " python3 -m ufate.pipeline zoo:fetch --outcome {output.fetched:q}"
        " --settings {params.settings:q} --turn {resources.turn} 2> {log:q}"


rule embed:
    input:
        fetched=rules.fetch.output.fetched,
        images=unit_images,
    output:
        features=FEATURES if config["zoo"]["keep_embeddings"] else temp(FEATURES),
        outcome=MODEL / "{unit}.json",
    log:
        MODEL / "embed-{unit}.log",
    benchmark:
        MODEL / "embed-{unit}.tsv"
    wildcard_constraints:
        model=none_of(STORED),
    priority: 1  # so that its weights can go
    conda:
        IMAGE_ENVIRONMENT
    threads: EMBED_THREADS
    resources:
        turn=1,
        gpu=1,
        mem_mb=by_model_size(EMBED_MEMORY),
        runtime=by_model_size(EMBED_MINUTES),
        device=config["device"],
        weights=lambda wildcards: ZOO_PLAN.weights(wildcards.model),
        batch_size=str(config["zoo"]["batch_size"]),
    params:
        settings=embed_settings,
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline zoo:embed --fetched {input.fetched:q}"
        " --features {output.features:q} --out {output.outcome:q} {input.images:q}"
        " --settings {params.settings:q} --device {resources.device:q}"
        " --batch-size {resources.batch_size} 2> {log:q}"


rule stored:
    input:
        file=lambda wildcards: ancient(MODELS[wildcards.model].path),
        labels=RESULTS / "datasets/{unit}/labels.parquet",
    output:
        features=FEATURES if config["zoo"]["keep_embeddings"] else temp(FEATURES),
        outcome=MODEL / "{unit}.json",
    log:
        MODEL / "stored-{unit}.log",
    benchmark:
        MODEL / "stored-{unit}.tsv"
    wildcard_constraints:
        model=one_of(STORED),
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=growing(1000, file=4),
        runtime=growing(10),
    params:
        settings=stored_settings,
    shell:
        "python3 -m ufate.pipeline probe:stored --file {input.file:q} --labels {input.labels:q}"
        " --features {output.features:q} --out {output.outcome:q}"
        " --settings {params.settings:q} 2> {log:q}"


rule score:
    input:
        task=rules.prepare.output.task,
        # The images' features, and for a zero-shot model then the prompts'.
        features=lambda wildcards: ZOO_PLAN.files(wildcards.model, wildcards.task, "safetensors"),
    output:
        predictions=TASK / "zoo/{model}/predictions.parquet",
    log:
        TASK / "zoo/{model}/score.log",
    benchmark:
        TASK / "zoo/{model}/score.tsv"
    priority: 2  # so that embeddings which are not kept go soon
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=growing(1000, features=6),
        runtime=growing(10, features=0.05),
    params:
        settings=step_settings("probe:score", {}),
    shell:
        "python3 -m ufate.pipeline probe:score"
        " --task {input.task:q} --out {output.predictions:q} {input.features:q}"
        " --settings {params.settings:q} 2> {log:q}"


rule lambda_path:
    input:
        task=rules.prepare.output.task,
        features=lambda wildcards: ZOO_PLAN.files(wildcards.model, wildcards.task, "safetensors")[0],
    output:
        predictions=TASK / "zoo/{model}/lambda_path.parquet",
    log:
        TASK / "zoo/{model}/lambda_path.log",
    benchmark:
        TASK / "zoo/{model}/lambda_path.tsv"
    priority: 2
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=growing(1500, features=4),
        runtime=growing(15, features=0.05),
    params:
        settings=step_settings("train:lambda_path", ZOO_PLAN.lambda_path()),
    shell:
        "python3 -m ufate.pipeline train:lambda_path --task {input.task:q}"
        " --features {input.features:q} --out {output.predictions:q}"
        " --settings {params.settings:q} 2> {log:q}"


rule leaderboard:
    input:
        study=rules.summarise.output.study,
        predictions=lambda wildcards: ZOO_PLAN.predictions(wildcards.task),
    output:
        zoo=TASK / "zoo.safetensors",
        leaderboard=TASK / "leaderboard.csv",
        summary=TASK / "zoo_summary.csv",
        curves=TASK / "zoo_curves.csv",
        failures=TASK / "failures.csv",
        provenance=TASK / "zoo_provenance.json",
    log:
        TASK / "logs/leaderboard.log",
    benchmark:
        TASK / "logs/leaderboard.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        turn=1,
        mem_mb=2000,
        runtime=20,
    params:
        models=lambda wildcards: json.dumps(ZOO_PLAN.entries(wildcards.task)),
        settings=step_settings("summarise:leaderboard", {}),
    shell:
        "printf %s {params.models:q} | python3 -m ufate.pipeline summarise:leaderboard"
        " --study {input.study:q} --out {output.zoo:q} --settings {params.settings:q} 2> {log:q}"
