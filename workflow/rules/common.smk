# Checks the config, and says which part of it and which code each step depends on.

import os
import shlex
import sys

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT))

from ufate.data import DATASETS
from ufate.methods import METHODS
from ufate.steps.config import checked
from ufate.steps.fingerprint import fingerprint

try:
    config.update(checked(config, ROOT / "workflow/config.schema.yaml"))
except ValueError as error:
    sys.exit(f"Error: {error}")

RESULTS = Path(config["results"])
TASK = RESULTS / "{task}"
RUN = TASK / "runs/{method}/{notion}/lam-{lam}/seed-{seed}"

# Steps use the Python that runs Snakemake, activated or not, unless conda puts its own first.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(ROOT))}; ")
ENVIRONMENT = str(ROOT / "envs/ufate.yaml")


wildcard_constraints:
    task="[^/]+",
    method="[^/]+",
    notion="[^/]+",
    lam="[0-9.e-]+",
    seed="[0-9]+",


def task_settings(wildcards):
    defaults = {"positive": None, "sensitive_kernel": "categorical", "max_rows": None}
    return defaults | config["task_settings"][wildcards.task]


def dataset_file(wildcards):
    return ROOT / "ufate/data" / DATASETS[task_settings(wildcards)["dataset"]][1]


def prepare_settings(wildcards):
    settings = task_settings(wildcards) | {"split": config["split"]}
    del settings["sensitive_kernel"]
    return fingerprint(settings, "ufate.steps.prepare", DATASETS[settings["dataset"]][0])


def train_settings(wildcards):
    options = dict(config["method_settings"][wildcards.method])
    del options["lambdas"]
    settings = {
        "method": wildcards.method,
        "notion": wildcards.notion,
        "lam": float(wildcards.lam),
        "seed": int(wildcards.seed),
        "sensitive_kernel": task_settings(wildcards)["sensitive_kernel"],
        "extractor": config["extractor"],
        "protocol": options.pop("protocol", config["protocol"]),
        "training": config["training"] | options.pop("training", {}),
        "options": options,
    }
    return fingerprint(settings, "ufate.steps.train", METHODS[wildcards.method][0])


def all_predictions(wildcards):
    return [
        path
        for method in sorted(config["methods"])
        for path in expand(
            rules.probe.output.predictions,
            task=wildcards.task,
            method=method,
            notion=sorted(config["notions"]),
            lam=sorted(config["method_settings"][method]["lambdas"]),
            seed=sorted(config["seeds"]),
        )
    ]


def step_settings(step, settings):
    """A function, because Snakemake would take the braces of plain JSON for wildcards."""
    return lambda wildcards: fingerprint(settings, f"ufate.steps.{step}")
