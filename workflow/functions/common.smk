# Checks the config, and holds what every stage shares.

import hashlib
import json
import os
import re
import shlex
import sys
from functools import cache

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT))

from ufate import storage
from ufate.data.image_set import read_labels
from ufate.data.registry import CENSUS_FILE, DATASETS, DOWNLOADED
from ufate.methods.custom import load_class
from ufate.methods.registry import METHODS, REFERENCE
from ufate.pipeline import patches, preloading, progress, published, tuning_plan, weights
from ufate.pipeline.config import checked
from ufate.pipeline.hashes import code_hash, stamp, stamp_within
from ufate.package import PACKAGE
from ufate.pipeline.paper_plan import PaperPlan
from ufate.pipeline.plan import Plan, RunName
from ufate.pipeline.workload import (
    EMBED_MEMORY,
    EMBED_MINUTES,
    EMBED_THREADS,
    EVIDENCE_MEMORY,
    EVIDENCE_MINUTES,
    TRAIN_MEMORY,
    TRAIN_MINUTES,
    Amount,
    Workload,
)
from ufate.pipeline.zoo_plan import ZooPlan

try:
    PUBLISHED = published.record_of(config, patches.config_files(workflow))
    config.update(checked(config | {"published": PUBLISHED}))
    PLAN = Plan(config)
    PAPER_PLAN = PaperPlan(PLAN)
    ZOO_PLAN = ZooPlan(PLAN)
    TUNING = tuning_plan.plan_of(config)
except ValueError as error:
    sys.exit(f"Error: {error}")

RESULTS = Path(config["results"])
DOWNLOADS = Path(config["downloads"])
TASK = RESULTS / "{task}"
RUN = TASK / "runs/{method}/{notion}/lam-{lam}/seed-{seed}"
SOURCE = RESULTS / "datasets/{source}"
ZOO = ZOO_PLAN.folder
MODELS = ZOO_PLAN.models
SUMMARIES = ["summarise", "leaderboard", "plot", "page", "table1", "table2", "comparison", "claims"]
SUMMARIES += ["figure1", "figure3", "figure4"]

# Steps use the Python that runs Snakemake, activated or not, unless conda puts its own first.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
# In each command, since Snakemake drops the variable as it enters a conda environment.
JOB_PYTHONPATH = shlex.quote(preloading.job_python_path())
shell.prefix("set -euo pipefail; export PYTHONPATH={JOB_PYTHONPATH}; ")
ENVIRONMENT = str(ROOT / "envs/ufate.yaml")
IMAGE_ENVIRONMENT = str(ROOT / "envs/images.yaml")


wildcard_constraints:
    task="|".join(map(re.escape, config["tasks"])),
    method="[^/]+",
    notion="[^/]+",
    lam="[0-9.e-]+",
    seed="[0-9]+",
    source="[a-z]+-[0-9a-f]+",
    download="[A-Za-z0-9.-]+",
    size="[0-9]+|whole",
    model="[A-Za-z0-9_-]+",
    unit="[a-z]+-[0-9a-f]+(-[0-9]+)?",


def one_of(names):
    """As a wildcard's constraint."""
    if not names:
        return "(?!)"  # matches nothing
    return "|".join(map(re.escape, names))


def none_of(names):
    return f"(?!(?:{one_of(names)})/)[^/]+"


def param(value, key=None):
    """A value of the config as a param: text as it is, and anything else as canonical JSON.

    `value` may be a function of the wildcards, and `key` picks one entry of it. The result is a
    function too, since Snakemake would take the braces of plain JSON for wildcards.
    """

    def text(wildcards):
        setting = value(wildcards) if callable(value) else value
        if key is not None:
            setting = setting[key]
        if isinstance(setting, str):
            return setting
        return json.dumps(setting, sort_keys=True)

    return text


def code_of(step, others=lambda wildcards: []):
    """The hash of a step's code, and of any other modules that it will import by name."""
    return lambda wildcards: code_hash(f"ufate.pipeline.steps.{step}", *others(wildcards))


def by_inputs(amount):
    """A resource that follows the megabytes of the job's inputs, and grows with each attempt."""

    def megabytes(paths):
        return sum(os.stat(path).st_size for path in flatten([paths])) / 2**20

    def requested(wildcards, input, attempt):
        sizes = {name: megabytes(input[name]) for name in amount.rates}
        return attempt * amount.at(**sizes)

    return requested


def growing(base, **per_megabyte):
    return by_inputs(Amount(base, per_megabyte))
