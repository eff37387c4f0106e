# A download or a user's files → {task}/task.parquet: features, classes, groups and the split.
# Images also give datasets/{source}/, with one archive and its pixels at each size.


include: "../functions/prepare.smk"


rule download:
    output:
        folder=directory(DOWNLOADS / "{download}"),
    log:
        DOWNLOADS / "logs/{download}.log",
    benchmark:
        DOWNLOADS / "logs/{download}.tsv"
    wildcard_constraints:
        download=one_of(TO_DOWNLOAD),
    localrule: True  # compute nodes often have no internet
    conda:
        IMAGE_ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=600,
        mirror=config["mirror"] or "",
    params:
        dataset=param(downloaded_source, "dataset"),
        options=param(downloaded_source, "options"),
    shell:
        "python3 -m ufate.pipeline prepare:download --out {output.folder:q}"
        " --dataset {params.dataset:q} --options {params.options:q}"
        " --mirror={resources.mirror:q} 2>&1 | tee {log:q}"


rule backbone:
    output:
        fetched=DOWNLOADS / "backbones/{backbone}/fetched.json",
    log:
        DOWNLOADS / "logs/backbone-{backbone}.log",
    benchmark:
        DOWNLOADS / "logs/backbone-{backbone}.tsv"
    localrule: True
    conda:
        IMAGE_ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        cache=subpath(output.fetched, parent=True),
    shell:
        "HF_HUB_CACHE={params.cache:q} TORCH_HOME={params.cache:q}"
        " python3 -m ufate.pipeline zoo:backbone --outcome {output.fetched:q} --name {wildcards.backbone:q} 2> {log:q}"


rule archive:
    input:
        source=lambda wildcards: raw_files(TASK_OF_SOURCE[wildcards.source]),
    output:
        labels=SOURCE / "labels.parquet",
        images=SOURCE / "images.parquet",
    log:
        SOURCE / "archive.log",
    benchmark:
        SOURCE / "archive.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(3000),
        runtime=growing(120),
    params:
        dataset=param(archived_source, "dataset"),
        options=param(archived_source, "options"),
        first_rows=param(archived_source, "first_rows"),
        files=lambda wildcards: stamp_of_files(TASK_OF_SOURCE[wildcards.source]),
        code=code_of("images", lambda wildcards: loader_of(TASK_OF_SOURCE[wildcards.source])),
    shell:
        "python3 -m ufate.pipeline images:archive --source {input.source:q}"
        " --labels {output.labels:q} --images {output.images:q} --dataset {params.dataset:q}"
        " --options {params.options:q} --first-rows {params.first_rows:q}"
        " --code {params.code} 2> {log:q}"


rule pixels:
    input:
        images=rules.archive.output.images,
    output:
        pixels=SOURCE / "pixels-{size}.npy",
    log:
        SOURCE / "pixels-{size}.log",
    benchmark:
        SOURCE / "pixels-{size}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(2000),
        runtime=growing(15, images=0.02),
    params:
        code=code_of("images"),
    shell:
        "python3 -m ufate.pipeline images:pixels --images {input.images:q} --out {output.pixels:q}"
        " --size {wildcards.size} 2> {log:q}"


rule prepare:
    input:
        source=task_source,
    output:
        task=TASK / "task.parquet",
    log:
        TASK / "logs/prepare.log",
    benchmark:
        TASK / "logs/prepare.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=2000,
        runtime=10,
        # Only checked, so a resource: changing them must not prepare the task again.
        scoring=lambda wildcards: json.dumps(PLAN.scoring(wildcards.task)).encode().hex(),
    params:
        dataset=param(preparation, "dataset"),
        options=param(preparation, "options"),
        spec=param(preparation, "spec"),
        split=param(preparation, "split"),
        max_rows=param(preparation, "max_rows"),
        files=lambda wildcards: stamp_of_files(wildcards.task),
        labels=stamp_of_labels,
        code=code_of("prepare", lambda wildcards: loader_of(wildcards.task)),
    shell:
        "python3 -m ufate.pipeline prepare:prepare --source {input.source:q} --out {output.task:q}"
        " --dataset {params.dataset:q} --options {params.options:q} --spec {params.spec:q}"
        " --split {params.split:q} --max-rows {params.max_rows} --code {params.code}"
        " --scoring {resources.scoring} 2>&1 | tee {log:q}"
