# The inputs and settings of the rules in rules/train.smk.

BACKBONE = DOWNLOADS / "backbones" / config["image_extractor"]["backbone"]
ESTIMATORS = PLAN.methods("estimator") + TUNING.methods("estimator")


def run_name(wildcards):
    return RunName(wildcards.method, wildcards.notion, float(wildcards.lam), int(wildcards.seed))


def run_file(task, run, name):
    return f"{RUN}/{name}".format(task=task, **run._asdict())


def pixels_of(wildcards):
    if not PLAN.fine_tunes(wildcards.task):
        return []
    size = PLAN.task(wildcards.task)["image_size"]
    return image_files(wildcards.task, f"pixels-{size}.npy")


def has_frozen_backbone(task):
    return bool(PLAN.task(task)["backbone"])


def posterior_features(wildcards):
    if PLAN.fine_tunes(wildcards.task):
        return RESULTS / wildcards.task / "evidence.safetensors"
    if has_frozen_backbone(wildcards.task):
        return RESULTS / wildcards.task / "features.safetensors"
    return []


def features_or_pixels(wildcards):
    if has_frozen_backbone(wildcards.task):
        return RESULTS / wildcards.task / "features.safetensors"
    return pixels_of(wildcards)


def train_source(wildcards):
    if not PLAN.takes_features(wildcards.task, wildcards.method):
        return features_or_pixels(wildcards)
    reference = RunName.of_reference(int(wildcards.seed))
    return run_file(wildcards.task, reference, "representation.safetensors")


def backbone_of(wildcards):
    needed = PLAN.fine_tunes(wildcards.task) and config["image_extractor"]["pretrained"]
    return BACKBONE / "fetched.json" if needed else []


def environment_of(wildcards):
    return IMAGE_ENVIRONMENT if PLAN.fine_tunes(wildcards.task) else ENVIRONMENT


def run_settings(wildcards):
    return PLAN.training(wildcards.task, run_name(wildcards))


def modules_of(target):
    """The one that the config names, and the one that defines a user's class."""
    named = target.partition(":")[0]
    return [named] if named.startswith("ufate.") else [named, load_class(target).__module__]


def method_modules(wildcards):
    return modules_of(PLAN.class_of(wildcards.method))


def probing(wildcards):
    return PLAN.probing(wildcards.method)


def network(wildcards):
    return PLAN.network(wildcards.task)


def given_settings(wildcards):
    return PLAN.given(wildcards.method)


def given_file(wildcards):
    return Path(given_settings(wildcards)["predictions"])
