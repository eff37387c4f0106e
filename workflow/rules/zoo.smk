# Pretrained models: fetch → embed → score → each image task's leaderboard.
# A unit is what a model embeds in one job: a target's prompts, a dataset's images, or only the
# test images and so many others.


include: "../functions/zoo.smk"


# It prepares the tasks for itself, or each edit of one would embed its images again.
rule wanted_rows:
    input:
        labels=rules.archive.output.labels,
    output:
        rows=SOURCE / "rows-{most}.safetensors",
    log:
        SOURCE / "rows-{most}.log",
    benchmark:
        SOURCE / "rows-{most}.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
        tasks=lambda wildcards: json.dumps(ZOO_PLAN.preparations(wildcards.source)).encode().hex(),
    params:
        splits=param(lambda wildcards: ZOO_PLAN.splits(wildcards.source)),
        code=code_of("wanted_rows"),
    shell:
        "python3 -m ufate.pipeline wanted_rows:wanted_rows --labels {input.labels:q}"
        " --out {output.rows:q} --most {wildcards.most} --tasks {resources.tasks} 2> {log:q}"


rule fetch:
    input:
        unit_images,  # so that no weights wait for them
        unit_rows,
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
        mem_mb=2000,
        runtime=120,
        weights=lambda wildcards: ZOO_PLAN.weights(wildcards.model),
    params:
        identity=param(identity),
        prompts=param(prompts),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q}"
        " python3 -m ufate.pipeline zoo:fetch --outcome {output.fetched:q}"
        " --identity {params.identity:q} --prompts {params.prompts:q} 2> {log:q}"


rule embed:
    input:
        fetched=rules.fetch.output.fetched,
        images=unit_images,
        rows=unit_rows,
    output:
        features=FEATURES if config["zoo"]["keep_embeddings"] else temp(FEATURES),
        outcome=MODEL / "{unit}.json",
    log:
        MODEL / "embed-{unit}.log",
    benchmark:
        MODEL / "embed-{unit}.tsv"
    wildcard_constraints:
        model=none_of(STORED),
    priority: embed_priority
    conda:
        IMAGE_ENVIRONMENT
    threads: EMBED_THREADS
    resources:
        gpu=1,
        mem_mb=by_model_size(EMBED_MEMORY),
        runtime=by_model_size(EMBED_MINUTES),
        device=config["device"],
        weights=lambda wildcards: ZOO_PLAN.weights(wildcards.model),
        batch_size=str(config["zoo"]["batch_size"]),
    params:
        identity=param(identity),
        prompts=param(prompts),
        checkpoint=checkpoint_stamp,
        is_backbone=param(is_backbone),
        code=code_of("zoo", lambda wildcards: [ZOO_PLAN.library_module(wildcards.model)]),
    shell:
        "HF_HUB_CACHE={resources.weights:q} TORCH_HOME={resources.weights:q} HF_HUB_OFFLINE=1"
        " python3 -m ufate.pipeline zoo:embed --fetched {input.fetched:q}"
        " --features {output.features:q} --out {output.outcome:q} {input.images:q} {input.rows:q}"
        " --identity {params.identity:q} --prompts {params.prompts:q}"
        " --checkpoint {params.checkpoint:q} --code {params.code} --device {resources.device:q}"
        " --is-backbone {params.is_backbone} --batch-size {resources.batch_size} 2> {log:q}"


rule stored:
    input:
        file=lambda wildcards: ancient(ZOO_PLAN.embedded[wildcards.model].path),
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
        mem_mb=growing(1000, file=4),
        runtime=growing(10),
    params:
        file=checkpoint_stamp,
        code=code_of("zoo_scores"),
    shell:
        "python3 -m ufate.pipeline zoo_scores:stored --file {input.file:q}"
        " --labels {input.labels:q} --features {output.features:q} --out {output.outcome:q}"
        " --code {params.code} 2> {log:q}"


# A backbone's features go where every folder of results finds them.
rule share:
    input:
        features=features_to_share,
    output:
        features=SHARED / "{model}/{key}.safetensors",
    log:
        DOWNLOADS / "logs/features-{model}-{key}.log",
    benchmark:
        DOWNLOADS / "logs/features-{model}-{key}.tsv"
    wildcard_constraints:
        key=f"(?!(?:{one_of(ALREADY_SHARED)})[.])[a-z]+-[0-9a-f]+",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000, features=3),
        runtime=growing(10),
    shell:
        "python3 -m ufate.pipeline zoo_scores:share --features {input.features:q}"
        " --out {output.features:q} 2> {log:q}"


# The X of a task that has a frozen backbone.
rule frozen:
    input:
        task=rules.prepare.output.task,
        features=lambda wildcards: ancient(shared_features(wildcards.task)),
    output:
        features=TASK / "features.safetensors",
    log:
        TASK / "logs/frozen.log",
    benchmark:
        TASK / "logs/frozen.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1000, features=4),
        runtime=growing(10),
    params:
        code=code_of("zoo_scores"),
    shell:
        "python3 -m ufate.pipeline zoo_scores:frozen --task {input.task:q}"
        " --features {input.features:q} --out {output.features:q} --code {params.code} 2> {log:q}"


rule score:
    input:
        task=rules.prepare.output.task,
        features=model_features,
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
        mem_mb=growing(1000, features=6),
        runtime=growing(10, features=0.05),
    params:
        probe=param(lambda wildcards: ZOO_PLAN.probe(wildcards.model)),
        code=code_of("zoo_scores"),
    shell:
        "python3 -m ufate.pipeline zoo_scores:score"
        " --task {input.task:q} --out {output.predictions:q} {input.features:q}"
        " --probe {params.probe:q} --code {params.code} 2> {log:q}"


rule lambda_path:
    input:
        task=rules.prepare.output.task,
        features=image_features,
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
        mem_mb=growing(1500, features=4),
        runtime=growing(15, features=0.05),
    params:
        notions=param(sorted(config["notions"])),
        solver=param(SOLVER),
        probe=param(config["probe"]),
        code=code_of("lambda_path"),
    shell:
        "python3 -m ufate.pipeline lambda_path:lambda_path --task {input.task:q}"
        " --features {input.features:q} --out {output.predictions:q}"
        " --notions {params.notions:q} --solver {params.solver:q} --probe {params.probe:q}"
        " --code {params.code} 2> {log:q}"


rule tight_curve:
    input:
        task=rules.prepare.output.task,
        features=image_features,
    output:
        scores=TASK / "zoo/{model}/tight_curve.parquet",
    log:
        TASK / "zoo/{model}/tight_curve.log",
    benchmark:
        TASK / "zoo/{model}/tight_curve.tsv"
    priority: 2
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=growing(2000, features=20),
        runtime=growing(30, features=0.1),
    params:
        scoring=param(lambda wildcards: PLAN.scoring(wildcards.task)),
        seed=config["posterior"]["seed"],
        code=code_of("tight_curve"),
    shell:
        "python3 -m ufate.pipeline tight_curve:tight_curve --task {input.task:q}"
        " --features {input.features:q} --out {output.scores:q} --scoring {params.scoring:q}"
        " --seed {params.seed} --code {params.code} --jobs {threads} 2> {log:q}"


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
        mem_mb=2000,
        runtime=20,
    params:
        models=lambda wildcards: json.dumps(ZOO_PLAN.entries(wildcards.task)),
        code=code_of("summarise"),
    shell:
        "printf %s {params.models:q} | python3 -m ufate.pipeline summarise:leaderboard"
        " --study {input.study:q} --out {output.zoo:q} --code {params.code} 2> {log:q}"
