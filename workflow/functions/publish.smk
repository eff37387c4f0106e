# The inputs and settings of the rules in rules/publish.smk.

from dataclasses import asdict
from importlib.metadata import packages_distributions, version

from ufate.pipeline.hashes import users_files

RESTORED = [task for task in config["tasks"] if PUBLISHED and PLAN.has_images(task)]


def exports():
    """The tables and figures. None of them is about single rows."""
    paper = [*rules.table1.output, *rules.table2.output, *rules.claims.output]
    paper += [*rules.comparison.output, rules.figure3.output.png]
    if MODELS:
        paper += [rules.figure1.output.png, rules.figure4.output.png]
    tables = [path for path in rules.summarise.output if path.endswith(".csv")]
    tables.remove(rules.summarise.output.rows)
    of_zoo = [rules.leaderboard.output[name] for name in ("leaderboard", "summary", "curves")]
    return paper + expand(tables, task=config["tasks"]) + expand(of_zoo, task=ZOO_PLAN.tasks)


def custom_modules():
    """The modules of the methods that are a user's."""
    entries = [config["method_settings"][method] for method in sorted(config["methods"])]
    targets = [entry["class"] for entry in entries if "class" in entry]
    return sorted({name for target in targets for name in modules_of(target)})


@cache
def to_publish():
    """What the folder is made from."""
    copies = {Path(path).relative_to(RESULTS).as_posix(): str(path) for path in exports()}
    libraries = {}
    for module in custom_modules():
        copies |= {f"methods/{name}": str(path) for name, path in users_files(module).items()}
        for name in packages_distributions().get(module.partition(".")[0], []):
            libraries[name] = version(name)
    start = tuning_plan.OVERLAY_START.encode()
    overlays = [
        str(path) for path in patches.config_files(workflow) if path.read_bytes().startswith(start)
    ]
    tasks = {
        task: {
            "has_rows": published.has_rows(PLAN, task),
            "has_images": PLAN.has_images(task),
            "predictions": list(map(str, predictions_of(task))),
            "zoo": ZOO_PLAN.predictions(task) if task in ZOO_PLAN.tasks else [],
        }
        for task in config["tasks"]
    }
    return {
        "config": published.public_config(config),
        "copies": copies,
        "overlays": overlays,
        "tasks": tasks,
        "kinds": {method: PLAN.kind(method) for method in config["methods"]},
        "models": published.without_absolute_paths(list(map(asdict, MODELS.values()))),
        "libraries": libraries,
    }


def published_inputs(wildcards):
    if PUBLISHED:
        sys.exit(f"Error: this run is rebuilt from {PUBLISHED['folder']}, which is published.")
    asked = to_publish()
    runs = [task[key] for task in asked["tasks"].values() for key in ("predictions", "zoo")]
    sources = expand([*rules.prepare.output, *rules.posterior.output], task=config["tasks"])
    return [*asked["copies"].values(), *flatten(runs), *sources]


def published_file(wildcards):
    name = wildcards.get("name", published.DECISIONS)
    if name == "posterior.safetensors":
        name = published.COMPRESSED_POSTERIOR
    return Path(PUBLISHED["folder"], wildcards.task, name)


def wanted_runs(wildcards):
    files = PLAN.methods("predictions")
    return {"methods": sorted(config["methods"]), "seeds": sorted(config["seeds"]), "files": files}
