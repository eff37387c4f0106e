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
PAPER_SIZES = {"seeds": 5, "epochs": 10, "rff_dim": 1000, "celeba": 112, "fairface": 224}
NOT_OPTIONS = {"base", "class", "lambdas", "protocol", "scored_by", "training"}
# The target and the sensitive columns of the paper's three tasks.
PAPER_TASKS = {
    "celeba": ["high_cheekbones", "male", "young"],
    "fairface": ["gender", "race"],
    "folktables": ["employed", "agep"],
}


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}s" if number > 1 else f"{number} {noun}"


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

    def setup(self, task: str) -> str:
        """What its limits and models were given, where that is less than all of its data."""
        settings = self.task(task)
        zoo = self.config["zoo"]
        phrases = []
        if "max_rows" in settings or "first_rows" in settings:
            phrases.append("a sample of the rows")
        if settings["backbone"]:
            phrases.append(f"the backbone {settings['backbone']} frozen")
        if self.has_images(task) and (zoo["models"] or zoo["local"]) and zoo["probe_rows"]:
            phrases.append(f"probes of pretrained models on at most {zoo['probe_rows']:,} rows")
        return ", ".join(phrases)

    def reductions(self, task: str) -> str | None:
        """How a run of one of the paper's tasks is smaller than the paper's."""
        if not self.paper_task(task):
            return None
        settings = self.task(task)
        setup = self.setup(task)
        phrases = [setup] if setup else []
        if self.fine_tunes(task) and settings["image_size"] < PAPER_SIZES[settings["dataset"]]:
            phrases.append(f"{settings['image_size']} px")
        networks = self.methods("network")
        if networks:
            n_seeds = len(self.config["seeds"])
            if n_seeds < PAPER_SIZES["seeds"]:
                phrases.append(_counted(n_seeds, "seed"))
            epochs = max(self._any_run(task, method)["training"]["epochs"] for method in networks)
            if epochs < PAPER_SIZES["epochs"]:
                phrases.append(_counted(epochs, "epoch"))
        rff_dim = self._rff_dim()
        if rff_dim is not None and rff_dim < PAPER_SIZES["rff_dim"]:
            phrases.append(f"D = {rff_dim}")
        return ", ".join(phrases)

    def paper_task(self, task: str) -> str | None:
        """The paper's task that it is, or for which it stands in."""
        settings = self.task(task)
        dataset = "folktables" if settings["dataset"] == "census" else settings["dataset"]
        sensitive = sorted(entry["column"].lower() for entry in settings["sensitive"])
        columns = [settings["target"].lower(), *sensitive]
        return dataset if columns == PAPER_TASKS.get(dataset) else None

    def departures(self, task: str) -> str:
        """How one of the paper's tasks differs from the paper's, besides in size."""
        settings = self.task(task)
        phrases = []
        state = "MA" if settings["dataset"] == "census" else settings.get("state", "WA").upper()
        if state != "WA":
            phrases.append(f"the state {state} in place of WA")
        padding = settings.get("padding", 1.25)
        if padding != 1.25:
            phrases.append(f"a padding of {padding}")
        if any("bins" in entry for entry in settings["sensitive"]):
            phrases.append("groups in bands")
        gap = self.scoring(task)["gap"]
        if gap != "std":
            phrases.append(f"the {gap} gap")
        return ", ".join(phrases)

    def claims(self) -> Config:
        """The tasks that can test the paper's claims, which are about accuracy with no budget."""
        tasks = {}
        for task in self.config["tasks"]:
            scoring = self.scoring(task)
            paper_task = self.paper_task(task)
            if paper_task and scoring["utility"] == "accuracy" and not scoring["max_selection"]:
                tasks[task] = {"of": paper_task, "departures": self.departures(task)}
        return tasks

    def table1(self) -> Config:
        """By task, whether the paper's printed figures are of it."""
        return {task: self.paper_task(task) == "fairface" for task in self.tasks_of("table1")}

    def table2(self) -> Config:
        return {
            task: {
                "dataset": self.task(task)["dataset"],
                "protocol": self._any_run(task, "ufate-dst")["protocol"],
                "rff_dim": self._rff_dim(),
                "reduced": self.reductions(task),
            }
            for task in self.tasks_of("table2")
        }

    def tasks_of(self, item: str) -> list[str]:
        """Those that one of the paper's items shows: all that it can, unless some are named."""
        possible = list(self.config["tasks"])
        if item in ("figure1", "figure4"):  # of the zoo
            possible = [task for task in possible if self.has_images(task)]
        asked = self.config["items"][item] or []
        named = [task for task in asked if task in possible]
        return named if named else possible

    def compared_with(self) -> str:
        """The method with which the table `comparison` compares the others."""
        reference = self.config["comparison"]["reference"]
        if reference:
            return reference
        methods = self.config["methods"]
        if "ufate-dst" in methods:
            return "ufate-dst"
        return methods[0] if methods else "dst"

    def _any_run(self, task: str, method: str) -> Config:
        """For the settings that all of a method's runs share."""
        return self.training(task, RunName(method, notion="dp", lam=0.0, seed=0))

    def _rff_dim(self) -> int | None:
        """U-FaTE's, if it is trained."""
        for method in ("ufate-dst", "ufate-lst"):
            if method in self.config["methods"]:
                return self.config["method_settings"][method]["rff_dim"]
        return None
