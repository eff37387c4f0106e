"""From a checked config to the settings of each job: just those that decide its result."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ufate.data.registry import DATASETS, IMAGE_DATASETS
from ufate.frontier.options import Options
from ufate.methods.custom import is_network, load_class, taken
from ufate.methods.registry import METHODS, ON_REFERENCE_FEATURES, REFERENCE
from ufate.metrics.definitions import ANY_NOTION

Config = dict[str, Any]

TASK_DEFAULTS = {
    "sensitive_kernel": "categorical",
    "image_size": 112,
    "backbone": None,
    "training": {},
    "scoring": {},
    "lambdas": {},
}
SOURCE_KEYS = ("dataset", "path", "first_rows")
NOT_OPTIONS = {"base", "class", "lambdas", "protocol", "scored_by", "training"}


def options_of(settings: Config) -> Config:
    """Those of a method's settings that its class is given."""
    return {key: value for key, value in settings.items() if key not in NOT_OPTIONS}


class RunName(NamedTuple):
    method: str
    notion: str
    lam: float
    seed: int

    @classmethod
    def of_reference(cls, seed: int) -> Self:
        return cls(REFERENCE, ANY_NOTION, 0.0, seed)


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config

    @property
    def published(self) -> Config | None:
        """The record of the published folder from which the tables are rebuilt, if they are."""
        return self.config.get("published")

    def task(self, name: str) -> Config:
        settings = self.config["task_settings"][name]
        return TASK_DEFAULTS | {key: value for key, value in settings.items() if value is not None}

    def has_images(self, task: str) -> bool:
        return self.task(task)["dataset"] in IMAGE_DATASETS

    def fine_tunes(self, task: str) -> bool:
        """Whether its methods are trained on pixels, and not on a frozen backbone's features."""
        return self.has_images(task) and not self.task(task)["backbone"]

    def source(self, task: str) -> Config:
        """What is read. Tasks that differ in their target or groups alone have one source."""
        settings = self.task(task)
        _, loader_keys = DATASETS[settings["dataset"]]
        source = {key: settings.get(key) for key in SOURCE_KEYS}
        source["options"] = {key: settings[key] for key in loader_keys if key in settings}
        return source

    def source_name(self, task: str) -> str:
        source = self.source(task)
        digest = hashlib.sha256(json.dumps(source, sort_keys=True).encode()).hexdigest()
        return f"{source['dataset']}-{digest[:8]}"

    def download_name(self, task: str) -> str:
        source = self.source(task)
        return "-".join(map(str, [source["dataset"], *source["options"].values()]))

    def preparation(self, task: str) -> Config:
        """The settings of its `prepare` job."""
        settings = self.task(task)
        source = self.source(task)
        not_of_spec = {*TASK_DEFAULTS, *source, *source["options"], "max_rows"}
        spec = {key: value for key, value in settings.items() if key not in not_of_spec}
        if settings["dataset"] in ("celeba", "fairface"):
            spec["split_column"] = "split"
        spec |= Options(**self.scoring(task)).implied
        return source | {
            "max_rows": settings.get("max_rows"),
            "split": self.config["split"],
            "spec": spec,
        }

    def scoring(self, task: str) -> Config:
        """The options of its study."""
        scoring = self.config["scoring"] | self.task(task)["scoring"]
        if not isinstance(scoring["utility"], str):
            scoring["utility"] = [
                [entry["truth"], entry["decision"], entry["payoff"]] for entry in scoring["utility"]
            ]
        return scoring | {"notions": sorted(self.config["notions"])}

    def base(self, method: str) -> str:
        """The method of which it is a variant, or else itself."""
        return self.config["method_settings"][method].get("base", method)

    def class_of(self, method: str) -> str:
        """As "package.module:Name"."""
        users_class = self.config["method_settings"][method].get("class")
        if users_class:
            return users_class
        module, name = METHODS[self.base(method)]
        return f"{module}:{name}"

    def kind(self, method: str) -> str:
        """network, estimator or predictions."""
        settings = self.config["method_settings"][method]
        if "predictions" in settings:
            return "predictions"
        if "class" not in settings:
            return "network"
        if self.published:  # a rebuild runs none of a stranger's code
            return self.published["kinds"][method]
        return "network" if is_network(load_class(settings["class"])) else "estimator"

    def methods(self, kind: str) -> list[str]:
        return [method for method in sorted(self.config["methods"]) if self.kind(method) == kind]

    def trained_methods(self) -> list[str]:
        """All but the files of decisions."""
        return self.methods("network") + self.methods("estimator")

    def takes_features(self, task: str, method: str) -> bool:
        """Whether it starts from the features of the reference's run with its seed."""
        needs_image_features = self.kind(method) == "estimator" and self.fine_tunes(task)
        return needs_image_features or self.base(method) in ON_REFERENCE_FEATURES

    def reference(self, task: str, run: RunName) -> Config | None:
        """The settings of the run whose features it starts from, if it does."""
        if not self.takes_features(task, run.method):
            return None
        return self.training(task, RunName.of_reference(run.seed))

    def notions_of(self, method: str) -> list[str]:
        """Those that it is trained for. One that takes no notion is trained once, for all."""
        if self.base(method) == REFERENCE:
            return [ANY_NOTION]
        if self.kind(method) == "estimator":
            estimator_class = load_class(self.class_of(method))
            if not taken(estimator_class, notion=""):
                return [ANY_NOTION]
        return sorted(self.config["notions"])

    def lambdas(self, task: str, method: str, notion: str) -> list[float]:
        """Those that the task has for it, as tuning writes them, or else the method's own."""
        of_task = self.task(task)["lambdas"].get(method, {}).get(notion)
        if of_task:
            return sorted(of_task)
        return sorted(self.config["method_settings"][method].get("lambdas", [0.0]))

    def runs(self, task: str) -> list[RunName]:
        """Every run that the workflow trains for the task."""
        return [
            RunName(method, notion, lam, seed)
            for method in sorted(self.trained_methods())
            for notion in self.notions_of(method)
            for lam in self.lambdas(task, method, notion)
            for seed in sorted(self.config["seeds"])
        ]

    def given(self, method: str) -> Config:
        """The settings of a method that is a file of decisions."""
        defaults = {"protocol": "held-out", "sees_labels": False, "file_format": {}}
        settings = self.config["method_settings"][method]
        return defaults | settings | {"tasks": sorted(self.config["tasks"])}

    def probing(self, method: str) -> Config | None:
        """How a network's representation becomes decisions. An estimator makes its own."""
        if self.kind(method) == "estimator":
            return None
        scored_by = self.config["method_settings"][method].get("scored_by", "probe")
        probe = self.config["probe"] if scored_by == "probe" else None
        return {"scored_by": scored_by, "probe": probe}

    def network(self, task: str) -> Config:
        """The extractor, and its training unless a method has its own."""
        settings = self.task(task)
        training = self.config["training"] | settings["training"]
        if self.fine_tunes(task):
            return {
                "training": training,
                "inputs": "images",
                "extractor": self.config["image_extractor"],
                "size": settings["image_size"],
            }
        return {
            "training": training,
            "inputs": "embeddings" if settings["backbone"] else "table",
            "extractor": self.config["extractor"],
        }

    def training(self, task: str, run: RunName) -> Config:
        """The settings of one run."""
        method_settings = self.config["method_settings"][run.method]
        fitting = self._fitting(task, run)
        of_run: Config = run._asdict()
        of_run["options"] = options_of(method_settings)
        of_run["class"] = self.class_of(run.method)
        if self.kind(run.method) == "estimator":
            return of_run | {"protocol": fitting["protocol"]}
        of_run["by_head"] = method_settings.get("scored_by") == "head"
        of_run["sensitive_kernel"] = self.task(task)["sensitive_kernel"]
        return fitting | of_run

    def _fitting(self, task: str, run: RunName) -> Config:
        """A run's inputs, extractor, training and protocol."""
        reference = self.reference(task, run)
        if reference:
            # It must fit on the same rows as the reference whose features it takes.
            return {
                "training": reference["training"],
                "protocol": reference["protocol"],
                "inputs": "features",
                "extractor": None,
            }
        method_settings = self.config["method_settings"][run.method]
        settings = self.network(task)
        training = settings["training"] | method_settings.get("training", {})
        training["learning_rate"] *= training.pop("rate_factor", 1)
        protocol = method_settings.get("protocol", self.config["protocol"])
        return settings | {"training": training, "protocol": protocol}
