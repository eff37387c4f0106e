# The inputs and settings of the rules in rules/zoo.smk.

MODEL = ZOO / "{model}"
FEATURES = MODEL / "{unit}.safetensors"
# One model after another, so that all its units find its weights still there.
FETCH_ORDER = {slug: -1 - place for place, slug in enumerate(MODELS)}
STORED = [slug for slug, model in MODELS.items() if model.library == "embeddings"]


def embed_settings(wildcards):
    settings = ZOO_PLAN.embedding(wildcards.model, wildcards.unit)
    loader = f"{ZOO_PLAN.library_module(wildcards.model)}:load"
    return fingerprint(settings, "ufate.pipeline.zoo:embed", loader)


def stored_settings(wildcards):
    settings = ZOO_PLAN.embedding(wildcards.model, wildcards.unit)
    return fingerprint(settings, "ufate.pipeline.probe:stored")


def fetch_settings(wildcards):
    return json.dumps(ZOO_PLAN.fetching(wildcards.model, wildcards.unit), sort_keys=True)


def unit_images(wildcards):
    name = "pixels-whole.npy" if config["zoo"]["decode_once"] else "images.parquet"
    return RESULTS / "datasets" / wildcards.unit / name if wildcards.unit in TASK_OF_SOURCE else []


def by_model_size(amount):
    return lambda wildcards, attempt: attempt * amount.at(parameters=MODELS[wildcards.model].size)
