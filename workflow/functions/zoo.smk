# The inputs and settings of the rules in rules/zoo.smk.

MODEL = ZOO / "{model}"
FEATURES = MODEL / "{unit}.safetensors"
# One model after another, so that all its units find its weights still there.
FETCH_ORDER = {slug: -1 - place for place, slug in enumerate(ZOO_PLAN.embedded)}
SOLVER = config["zoo"]["lambda_path"] | {"lambdas": sorted(config["zoo"]["lambda_path"]["lambdas"])}
STORED = [slug for slug, model in ZOO_PLAN.embedded.items() if model.library == "embeddings"]
SHARED = DOWNLOADS / "features"
# As with a download, no rule makes features that are there already.
ALREADY_SHARED = [path.stem for path in SHARED.glob("*/*.safetensors")]


def identity(wildcards):
    return ZOO_PLAN.identity(wildcards.model)


def is_backbone(wildcards):
    """Whether these very features are a task's."""
    features = f"{ZOO_PLAN.folder}/{wildcards.model}/{wildcards.unit}.safetensors"
    return features in map(ZOO_PLAN.backbone_file, ZOO_PLAN.backbones)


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
    if source not in TASK_OF_SOURCE:
        return []
    return RESULTS / f"datasets/{source}/rows-{most}.safetensors"


def embed_priority(wildcards):
    """Prompts go first, so that the model's weights can go once its images are done."""
    return 2 if prompts(wildcards) else 1


@cache
def shared_features(task):
    """Named by all that decides them, which the folder of the results or the images does not."""
    model = ZOO_PLAN.backbones[task]
    source = PLAN.source(task)
    # A user's labels decide only which images there are, and that is in the stamp.
    options = {} if label_file(task) else source["options"]
    images = [source["dataset"], options, source["first_rows"], stamp_of_files(task)]
    modules = ["ufate.pipeline.steps.images", "ufate.pipeline.steps.zoo", *loader_of(task)]
    library = ZOO_PLAN.library_module(model.slug)
    if library:
        modules.append(library)
    code = code_hash(*modules)
    decided_by = json.dumps([images, ZOO_PLAN.checkpoint_stamp(model.slug), code], sort_keys=True)
    key = hashlib.sha256(f"{model.slug} {decided_by}".encode()).hexdigest()[:16]
    return SHARED / model.slug / f"{source['dataset']}-{key}.safetensors"


def features_to_share(wildcards):
    task = next(task for task in ZOO_PLAN.backbones if shared_features(task).stem == wildcards.key)
    return ZOO_PLAN.backbone_file(task)


def model_features(wildcards):
    """The images' features, and for a zero-shot model then the prompts'."""
    images, *prompts = ZOO_PLAN.files(wildcards.model, wildcards.task, "safetensors")
    for task in ZOO_PLAN.backbones:
        if ZOO_PLAN.backbone_file(task) == images:
            return [ancient(shared_features(task)), *prompts]
    return [images, *prompts]


def image_features(wildcards):
    return model_features(wildcards)[0]


def by_model_size(amount):
    return lambda wildcards, attempt: attempt * amount.at(
        parameters=ZOO_PLAN.embedded[wildcards.model].size
    )
