# The inputs and settings of the rules in rules/zoo.smk.

MODEL = ZOO / "{model}"
FEATURES = MODEL / "{unit}.safetensors"
# One model after another, so that all its units find its weights still there.
FETCH_ORDER = {slug: -1 - place for place, slug in enumerate(MODELS)}
SOLVER = config["zoo"]["lambda_path"] | {"lambdas": sorted(config["zoo"]["lambda_path"]["lambdas"])}
STORED = [slug for slug, model in MODELS.items() if model.library == "embeddings"]


def identity(wildcards):
    return ZOO_PLAN.identity(wildcards.model)


def prompts(wildcards):
    return ZOO_PLAN.prompts(wildcards.unit)


def checkpoint_stamp(wildcards):
    return json.dumps(ZOO_PLAN.checkpoint_stamp(wildcards.model))


def unit_images(wildcards):
    name = "pixels-whole.npy" if config["zoo"]["decode_once"] else "images.parquet"
    return RESULTS / "datasets" / wildcards.unit / name if wildcards.unit in TASK_OF_SOURCE else []


def by_model_size(amount):
    return lambda wildcards, attempt: attempt * amount.at(parameters=MODELS[wildcards.model].size)
