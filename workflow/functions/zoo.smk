# The inputs and settings of the rules in rules/zoo.smk.

MODEL = ZOO / "{model}"
FEATURES = MODEL / "{unit}.safetensors"
# One model after another, so that all its units find its weights still there.
FETCH_ORDER = {slug: -1 - place for place, slug in enumerate(ZOO_PLAN.embedded)}
SOLVER = config["zoo"]["lambda_path"] | {"lambdas": sorted(config["zoo"]["lambda_path"]["lambdas"])}
STORED = [slug for slug, model in ZOO_PLAN.embedded.items() if model.library == "embeddings"]


def identity(wildcards):
    return ZOO_PLAN.identity(wildcards.model)


def prompts(wildcards):
    return ZOO_PLAN.prompts(wildcards.unit)


def checkpoint_stamp(wildcards):
    return json.dumps(ZOO_PLAN.checkpoint_stamp(wildcards.model))


def unit_images(wildcards):
    name = "pixels-whole.npy" if config["zoo"]["decode_once"] else "images.parquet"
    source = "-".join(wildcards.unit.split("-")[:2])
    return RESULTS / "datasets" / source / name if source in TASK_OF_SOURCE else []


def unit_rows(wildcards):
    source, _, most = wildcards.unit.rpartition("-")
    return (
        RESULTS / f"datasets/{source}/rows-{most}.safetensors" if source in TASK_OF_SOURCE else []
    )


def image_features(wildcards):
    return ZOO_PLAN.files(wildcards.model, wildcards.task, "safetensors")[0]


def by_model_size(amount):
    return lambda wildcards, attempt: attempt * amount.at(
        parameters=ZOO_PLAN.embedded[wildcards.model].size
    )
