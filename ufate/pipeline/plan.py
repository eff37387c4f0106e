"""From a checked config to the settings of each job: just those that decide its result."""

import hashlib
import json
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from ufate.core import NOTIONS
from ufate.data import DATASETS, IMAGE_DATASETS
from ufate.methods import ANY_NOTION, ON_REFERENCE_FEATURES, REFERENCE

Config = dict[str, Any]

TASK_DEFAULTS = {
    "sensitive_kernel": "categorical",
    "image_size": 112,
    "training": {},
    "scoring": {},
}
SOURCE_KEYS = ("dataset", "path", "first_rows")
PAPER_SIZES = {"seeds": 5, "epochs": 10, "rff_dim": 1000, "celeba": 112, "fairface": 224}


class RunName(NamedTuple):
    method: str
    notion: str
    lam: float
    seed: int


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config

    def task(self, name: str) -> Config:
        given = self.config["task_settings"][name]
        return TASK_DEFAULTS | {key: value for key, value in given.items() if value is not None}

    def has_images(self, task: str) -> bool:
        return self.task(task)["dataset"] in IMAGE_DATASETS

    def source(self, task: str) -> Config:
        """What is read. Tasks that differ in their target or groups alone have one source."""
        own = self.task(task)
        options = {key: own[key] for key in DATASETS[own["dataset"]][1] if key in own}
        return {key: own.get(key) for key in SOURCE_KEYS} | {"options": options}

    def source_name(self, task: str) -> str:
        source = self.source(task)
        digest = hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()
        return f"{source['dataset']}-{digest[:8]}"

    def download_name(self, task: str) -> str:
        source = self.source(task)
        return "-".join(map(str, [source["dataset"], *source["options"].values()]))

    def preparation(self, task: str) -> Config:
        own, source = self.task(task), self.source(task)
        others = {*TASK_DEFAULTS, *source, *source["options"], "max_rows"}
        recipe = {key: value for key, value in own.items() if key not in others}
        if own["dataset"] in ("celeba", "fairface"):
            recipe["split_column"] = "split"
        sample = {"max_rows": own.get("max_rows"), "split": self.config["split"]}
        return source | sample | {"recipe": recipe}

    def scoring(self, task: str) -> Config:
        """The options of its study."""
        own = self.config["scoring"] | self.task(task)["scoring"]
        if not isinstance(own["utility"], str):
            own["utility"] = [
                [each[key] for key in ("truth", "decision", "payoff")] for each in own["utility"]
            ]
        return own | {"notions": sorted(self.config["notions"])}

    def runs(self, task: str) -> list[RunName]:
        seeds, names = sorted(self.config["seeds"]), []
        for method in sorted(self.config["methods"]):
            notions, lambdas = [ANY_NOTION], [0.0]
            if method != REFERENCE:
                notions = sorted(self.config["notions"])
                lambdas = sorted(self.config["method_settings"][method]["lambdas"])
            names += [RunName(method, *rest) for rest in product(notions, lambdas, seeds)]
        return names

    def network(self, task: str) -> Config:
        """The extractor, and its training unless a method has its own."""
        own = self.task(task)
        settings = {"training": self.config["training"] | own["training"]}
        if not self.has_images(task):
            return settings | {"inputs": "table", "extractor": self.config["extractor"]}
        extractor = self.config["image_extractor"]
        return settings | {"inputs": "images", "extractor": extractor, "size": own["image_size"]}

    def training(self, task: str, run: RunName) -> Config:
        options = dict(self.config["method_settings"][run.method])
        options.pop("lambdas", None)
        settings = self.network(task)
        if run.method in ON_REFERENCE_FEATURES:
            # It must not fit on rows that the features under it were kept from, nor the reverse.
            reference = self.training(task, run._replace(method=REFERENCE))
            settings = {key: reference[key] for key in ("training", "protocol")}
            settings["inputs"] = "features"
        else:
            settings["training"] |= options.pop("training", {})
            settings["protocol"] = options.pop("protocol", self.config["protocol"])
        kernel = self.task(task)["sensitive_kernel"]
        strata = NOTIONS[run.notion].strata if run.notion in NOTIONS else None
        own = {"strata": strata, "sensitive_kernel": kernel, "options": options}
        return settings | run._asdict() | own

    def reductions(self, task: str) -> str:
        """How a run on one of the paper's datasets is smaller than the paper's."""
        own, paper = self.task(task), PAPER_SIZES
        found = ["a sample of the rows"] if {"max_rows", "first_rows"} & set(own) else []
        if own["dataset"] in ("table", "images"):
            return ", ".join(found)
        if own["dataset"] in paper and own["image_size"] < paper[own["dataset"]]:
            found.append(f"{own['image_size']} px")
        if self.config["methods"]:
            settings = self._ufate(task)
            seeds, epochs = len(self.config["seeds"]), settings["training"]["epochs"]
            dim = settings["options"]["rff_dim"]
            found += [f"{seeds} seed{'s' * (seeds > 1)}"] * (seeds < paper["seeds"])
            found += [f"{epochs} epoch{'s' * (epochs > 1)}"] * (epochs < paper["epochs"])
            found += [f"D = {dim}"] * (dim < paper["rff_dim"])
        return ", ".join(found)

    def table1(self) -> Config:
        def as_published(own: Config) -> bool:
            names = [own["dataset"], own["target"], *(each["column"] for each in own["sensitive"])]
            return list(map(str.lower, names)) == ["fairface", "gender", "race"]

        return {"as_published": {t: as_published(self.task(t)) for t in self.tasks_of("table1")}}

    def table2(self) -> Config:
        tasks = {
            task: {
                "dataset": self.task(task)["dataset"],
                "protocol": self._ufate(task)["protocol"],
                "rff_dim": self._ufate(task)["options"]["rff_dim"],
                "reduced": self.reductions(task),
            }
            for task in self.tasks_of("table2")
        }
        return {"tasks": tasks}

    def tasks_of(self, item: str) -> list[str]:
        """Those that one of the paper's items shows: all that it can, unless some are named."""
        of_zoo = item in ("figure1", "figure4")
        tasks = [task for task in self.config["tasks"] if self.has_images(task) or not of_zoo]
        return [task for task in self.config["items"][item] or [] if task in tasks] or tasks

    def _ufate(self, task: str) -> Config:
        return self.training(task, RunName("ufate-dst", "dp", 0.0, 0))
