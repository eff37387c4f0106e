# The inputs and settings of the rules in rules/train.smk.

BACKBONE = DOWNLOADS / "backbones" / config["image_extractor"]["backbone"]
ESTIMATORS = PLAN.methods("estimator") + TUNING.methods("estimator")


def run_name(wildcards):
    return RunName(wildcards.method, wildcards.notion, float(wildcards.lam), int(wildcards.seed))


def run_file(task, run, name):
    return f"{RUN}/{name}".format(task=task, **run._asdict())


def pixels_of(wildcards):
    size = PLAN.task(wildcards.task)["image_size"]
    return (
        image_files(wildcards.task, f"pixels-{size}.npy") if PLAN.has_images(wildcards.task) else []
    )


def train_source(wildcards):
    if not PLAN.takes_features(wildcards.task, wildcards.method):
        return pixels_of(wildcards)
    reference = RunName(REFERENCE, ANY_NOTION, 0.0, int(wildcards.seed))
    return run_file(wildcards.task, reference, "representation.safetensors")


def backbone_of(wildcards):
    needed = PLAN.has_images(wildcards.task) and config["image_extractor"]["pretrained"]
    return BACKBONE / "fetched.json" if needed else []


def environment_of(wildcards):
    return IMAGE_ENVIRONMENT if PLAN.has_images(wildcards.task) else ENVIRONMENT


def run_settings(step, wildcards):
    settings = PLAN.training(wildcards.task, run_name(wildcards))
    if (target := PLAN.class_of(wildcards.method)).startswith("ufate."):
        return fingerprint(settings, f"ufate.pipeline.{step}", target)
    return fingerprint(settings | {"own_code": own_code_hash(target)}, f"ufate.pipeline.{step}")


def probe_settings(wildcards):
    return fingerprint(PLAN.probing(wildcards.method), "ufate.pipeline.probe:probe")


def given_file(wildcards):
    return Path(PLAN.given(wildcards.method)["predictions"])


def given_settings(wildcards):
    settings = PLAN.given(wildcards.method) | {"file": stamp(given_file(wildcards))}
    return fingerprint(settings, "ufate.pipeline.elsewhere:given")


def posterior_keys(*names):
    return {name: config["posterior"][name] for name in names}


def evidence_settings(wildcards):
    settings = PLAN.network(wildcards.task) | posterior_keys("seed", "image_folds")
    return fingerprint(settings, "ufate.pipeline.train:evidence")
