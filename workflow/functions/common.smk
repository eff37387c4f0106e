# Checks the config, and holds what every stage shares.

import hashlib
import json
import os
import re
import shlex
import sys

ROOT = Path(workflow.basedir)
sys.path.insert(0, str(ROOT))

from ufate.data import CENSUS_FILE, DATASETS, DOWNLOADED
from ufate.methods import ANY_NOTION, REFERENCE
from ufate.pipeline import PACKAGE, outdated, tuning
from ufate.pipeline.config import checked
from ufate.pipeline.fingerprint import fingerprint, stamp
from ufate.pipeline.own_code import own_code_hash
from ufate.pipeline.plan import Plan, RunName
from ufate.pipeline.resources import (
    EMBED_MEMORY,
    EMBED_MINUTES,
    EMBED_THREADS,
    EVIDENCE_MEMORY,
    EVIDENCE_MINUTES,
    TRAIN_MEMORY,
    TRAIN_MINUTES,
    Amount,
)
from ufate.pipeline.zoo_plan import ZooPlan
from ufate.zoo import weights

try:
    config.update(checked(config))
    PLAN = Plan(config)
    ZOO_PLAN, TUNING = ZooPlan(PLAN), tuning.plan_of(config)
except ValueError as error:
    sys.exit(f"Error: {error}")

RESULTS, DOWNLOADS = Path(config["results"]), Path(config["downloads"])
TASK = RESULTS / "{task}"
RUN = TASK / "runs/{method}/{notion}/lam-{lam}/seed-{seed}"
SOURCE = RESULTS / "datasets/{source}"
ZOO, MODELS = ZOO_PLAN.folder, ZOO_PLAN.models
SUMMARIES = "summarise leaderboard plot page table1 table2 figure1 figure3 figure4 claims".split()

# Steps use the Python that runs Snakemake, activated or not, unless conda puts its own first.
os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
shell.prefix(f"set -euo pipefail; export PYTHONPATH={shlex.quote(str(PACKAGE.parent))}; ")
ENVIRONMENT, IMAGE_ENVIRONMENT = (str(ROOT / f"envs/{name}.yaml") for name in ("ufate", "images"))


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
    unit="[a-z]+-[0-9a-f]+",


def one_of(names):
    """As a wildcard's constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def none_of(names):
    return f"(?!(?:{one_of(names)})/)[^/]+"


def step_settings(step, settings):
    """A function, because Snakemake would take the braces of plain JSON for wildcards."""
    return lambda wildcards: fingerprint(settings, f"ufate.pipeline.{step}")


def by_inputs(amount):
    """A resource that follows the megabytes of the job's inputs, and grows with each attempt."""

    def megabytes(paths):
        return sum(os.stat(path).st_size for path in flatten([paths])) / 2**20

    return lambda wildcards, input, attempt: attempt * amount.at(
        **{name: megabytes(input[name]) for name in amount.rates}
    )


def growing(base, **per_megabyte):
    return by_inputs(Amount(base, per_megabyte))
