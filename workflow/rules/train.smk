# {task}/task.parquet → a model, its probe and their predictions, in a folder for each run;
# and → {task}/posterior.safetensors, from which the tight curves follow.

BACKBONE = DOWNLOADS / "backbones" / config["image_extractor"]["backbone"]
OFFLINE = f"HF_HUB_CACHE={shlex.quote(str(BACKBONE))} HF_HUB_OFFLINE=1"


def run_name(wildcards):
    return RunName(wildcards.method, wildcards.notion, float(wildcards.lam), int(wildcards.seed))


def run_file(task, run, name):
    return f"{RUN}/{name}".format(task=task, **run._asdict())


def pixels_of(wildcards):
    size = PLAN.task(wildcards.task)["image_size"]
    return image_files(wildcards.task, f"pixels-{size}.npy") if PLAN.has_images(wildcards.task) else []


def train_source(wildcards):
    if wildcards.method not in ON_REFERENCE_FEATURES:
        return pixels_of(wildcards)
    reference = RunName(REFERENCE, ANY_NOTION, 0.0, int(wildcards.seed))
    return run_file(wildcards.task, reference, "representation.safetensors")


def backbone_of(wildcards):
    needed = PLAN.has_images(wildcards.task) and config["image_extractor"]["pretrained"]
    return BACKBONE / "fetched.json" if needed else []


def environment_of(wildcards):
    return IMAGE_ENVIRONMENT if PLAN.has_images(wildcards.task) else ENVIRONMENT


def train_settings(wildcards):
    settings = PLAN.training(wildcards.task, run_name(wildcards))
    return fingerprint(settings, "ufate.steps.train", METHODS[wildcards.method][0])


def evidence_settings(wildcards):
    return fingerprint(PLAN.network(wildcards.task) | config["posterior"], "ufate.steps.evidence")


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
        # The store is mapped, not loaded, but a job that may cache it reads it only once.
        mem_mb=growing(2500, task=200, source=1),
        runtime=growing(15, task=10, source=0.01),
        # A resource, not a param, so that changing it reruns nothing.
        device=config["device"],
    params:
        settings=train_settings,
    shell:
        "{OFFLINE} python3 -m ufate.steps.train"
        " {input.task:q} {output.model:q} {output.representation:q} {input.source:q}"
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
    resources:
        mem_mb=growing(600, task=50, representation=10),
        runtime=growing(5, representation=0.1),
    params:
        settings=step_settings("probe", {"probe": config["probe"]}),
    shell:
        "python3 -m ufate.steps.probe"
        " {input.task:q} {input.representation:q} {output.probe:q}"
        " {output.predictions:q} --settings {params.settings:q} 2> {log:q}"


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
        gpu=1,
        mem_mb=growing(2500, pixels=1),
        runtime=growing(30, pixels=0.04),
        device=config["device"],
    params:
        settings=evidence_settings,
    shell:
        "{OFFLINE} python3 -m ufate.steps.evidence {input.task:q} {input.pixels:q}"
        " {output.evidence:q} --settings {params.settings:q} --device {resources.device:q}"
        " 2> {log:q}"


rule posterior:
    input:
        task=rules.prepare.output.task,
        evidence=branch(lambda wildcards: PLAN.has_images(wildcards.task), TASK / "evidence.safetensors"),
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
        mem_mb=growing(3000, task=3000),
        runtime=growing(30, task=60),
    params:
        settings=step_settings("posterior", {"seed": config["posterior"]["seed"]}),
    shell:
        "python3 -m ufate.steps.posterior {input.task:q} {output.posterior:q} {input.evidence:q}"
        " --settings {params.settings:q} --jobs {threads} 2> {log:q}"
