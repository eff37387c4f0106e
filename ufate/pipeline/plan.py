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
        given = self.config["task_settings"][name]
        return TASK_DEFAULTS | {key: value for key, value in given.items() if value is not None}

    def has_images(self, task: str) -> bool:
        return self.task(task)["dataset"] in IMAGE_DATASETS

    def fine_tunes(self, task: str) -> bool:
        """Whether its methods are trained on pixels, and not on a frozen backbone's features."""
        return self.has_images(task) and not self.task(task)["backbone"]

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
        spec = {key: value for key, value in own.items() if key not in others}
        if own["dataset"] in ("celeba", "fairface"):
            spec["split_column"] = "split"
        spec |= Options(**self.scoring(task)).implied
        sample = {"max_rows": own.get("max_rows"), "split": self.config["split"]}
        return source | sample | {"spec": spec}

    def scoring(self, task: str) -> Config:
        """The options of its study."""
        own = self.config["scoring"] | self.task(task)["scoring"]
        if not isinstance(own["utility"], str):
            own["utility"] = [
                [each[key] for key in ("truth", "decision", "payoff")] for each in own["utility"]
            ]
        return own | {"notions": sorted(self.config["notions"])}

    def base(self, method: str) -> str:
        """The method of which it is a variant, or else itself."""
        return self.config["method_settings"][method].get("base", method)

    def class_of(self, method: str) -> str:
        own = self.config["method_settings"][method]
        return own.get("class") or ":".join(METHODS[self.base(method)])

    def kind(self, method: str) -> str:
        """network, estimator or predictions."""
        own = self.config["method_settings"][method]
        if "predictions" in own:
            return "predictions"
        if "class" not in own:
            return "network"
        if self.published:  # a rebuild runs none of a stranger's code
            return self.published["kinds"][method]
        return "network" if is_network(load_class(own["class"])) else "estimator"

    def methods(self, kind: str) -> list[str]:
        return [method for method in sorted(self.config["methods"]) if self.kind(method) == kind]

    def trained_methods(self) -> list[str]:
        """All but the files of decisions."""
        return self.methods("network") + self.methods("estimator")

    def takes_features(self, task: str, method: str) -> bool:
        """Whether it starts from the features of the reference's run with its seed."""
        of_images = self.kind(method) == "estimator" and self.fine_tunes(task)
        return of_images or self.base(method) in ON_REFERENCE_FEATURES

    def reference(self, task: str, run: RunName) -> Config | None:
        """The settings of the run whose features it starts from, if it does."""
        if not self.takes_features(task, run.method):
            return None
        return self.training(task, RunName.of_reference(run.seed))

    def notions_of(self, method: str) -> list[str]:
        """Those that it is trained for. One that takes no notion is trained once, for all."""
        serves_all = self.base(method) == REFERENCE or (
            self.kind(method) == "estimator"
            and not taken(load_class(self.class_of(method)), notion="")
        )
        return [ANY_NOTION] if serves_all else sorted(self.config["notions"])

    def lambdas(self, task: str, method: str, notion: str) -> list[float]:
        """Those that the task has for it, as tuning writes them, or else the method's own."""
        placed = self.task(task)["lambdas"].get(method, {}).get(notion)
        return sorted(placed or self.config["method_settings"][method].get("lambdas", [0.0]))

    def runs(self, task: str) -> list[RunName]:
        """Those that are jobs of ours."""
        return [
            RunName(method, notion, lam, seed)
            for method in sorted(self.trained_methods())
            for notion in self.notions_of(method)
            for lam in self.lambdas(task, method, notion)
            for seed in sorted(self.config["seeds"])
        ]

    def given(self, method: str) -> Config:
        """Of a method that is a file of decisions."""
        defaults = {"protocol": "held-out", "sees_labels": False, "file_format": {}}
        own = self.config["method_settings"][method]
        return defaults | own | {"tasks": sorted(self.config["tasks"])}

    def probing(self, method: str) -> Config | None:
        """How a network's representation becomes decisions. An estimator makes its own."""
        if self.kind(method) == "estimator":
            return None
        scored_by = self.config["method_settings"][method].get("scored_by", "probe")
        probe = self.config["probe"] if scored_by == "probe" else None
        return {"scored_by": scored_by, "probe": probe}

    def network(self, task: str) -> Config:
        """The extractor, and its training unless a method has its own."""
        own = self.task(task)
        settings = {"training": self.config["training"] | own["training"]}
        if not self.fine_tunes(task):
            inputs = "embeddings" if own["backbone"] else "table"
            return settings | {"inputs": inputs, "extractor": self.config["extractor"]}
        extractor = self.config["image_extractor"]
        return settings | {"inputs": "images", "extractor": extractor, "size": own["image_size"]}

    def training(self, task: str, run: RunName) -> Config:
        given, settings = self.config["method_settings"][run.method], self.network(task)
        settings["training"] |= given.get("training", {})
        settings["training"]["learning_rate"] *= settings["training"].pop("rate_factor", 1)
        settings["protocol"] = given.get("protocol", self.config["protocol"])
        if reference := self.reference(task, run):
            # It must not fit on rows that the features under it were kept from, nor the reverse.
            settings = {key: reference[key] for key in ("training", "protocol")}
            settings |= {"inputs": "features", "extractor": None}
        own: Config = run._asdict() | {"options": options_of(given)}
        own["class"] = self.class_of(run.method)
        if self.kind(run.method) == "estimator":
            return own | {"protocol": settings["protocol"]}
        own["by_head"] = given.get("scored_by") == "head"
        return settings | own | {"sensitive_kernel": self.task(task)["sensitive_kernel"]}

    def setup(self, task: str) -> str:
        """What its limits and models were given, where that is less than all of its data."""
        own, zoo = self.task(task), self.config["zoo"]
        found = ["a sample of the rows"] if {"max_rows", "first_rows"} & set(own) else []
        if own["backbone"]:
            found.append(f"the backbone {own['backbone']} frozen")
        if self.has_images(task) and (zoo["models"] or zoo["local"]) and zoo["probe_rows"]:
            found.append(f"probes of pretrained models on at most {zoo['probe_rows']:,} rows")
        return ", ".join(found)

    def reductions(self, task: str) -> str | None:
        """How a run of one of the paper's tasks is smaller than the paper's."""
        if not self.paper_task(task):
            return None
        own, paper, found = self.task(task), PAPER_SIZES, [self.setup(task)]
        if self.fine_tunes(task) and own["image_size"] < paper[own["dataset"]]:
            found.append(f"{own['image_size']} px")
        if networks := self.methods("network"):
            runs = (self.training(task, RunName(method, "dp", 0.0, 0)) for method in networks)
            seeds, epochs = len(self.config["seeds"]), max(r["training"]["epochs"] for r in runs)
            found += [f"{seeds} seed{'s' * (seeds > 1)}"] * (seeds < paper["seeds"])
            found += [f"{epochs} epoch{'s' * (epochs > 1)}"] * (epochs < paper["epochs"])
        if (dim := self._rff_dim()) and dim < paper["rff_dim"]:
            found.append(f"D = {dim}")
        return ", ".join(filter(None, found))

    def paper_task(self, task: str) -> str | None:
        """The paper's task that it is, or for which it stands in."""
        own = self.task(task)
        dataset = "folktables" if own["dataset"] == "census" else own["dataset"]
        columns = [own["target"], *sorted(each["column"].lower() for each in own["sensitive"])]
        return dataset if list(map(str.lower, columns)) == PAPER_TASKS.get(dataset) else None

    def departures(self, task: str) -> str:
        """How one of the paper's tasks differs from the paper's, besides in size."""
        own, scoring = self.task(task), self.scoring(task)
        state = "MA" if own["dataset"] == "census" else own.get("state", "WA").upper()
        found = [f"the state {state} in place of WA"] * (state != "WA")
        found += [f"a padding of {own.get('padding')}"] * (own.get("padding", 1.25) != 1.25)
        found += ["groups in bands"] * any("bins" in each for each in own["sensitive"])
        found += [f"the {scoring['gap']} gap"] * (scoring["gap"] != "std")
        return ", ".join(found)

    def claims(self) -> Config:
        """The paper's claims are about accuracy, with no budget."""
        scored = {task: self.scoring(task) for task in self.config["tasks"]}
        return {
            task: {"of": self.paper_task(task), "departures": self.departures(task)}
            for task, own in scored.items()
            if self.paper_task(task) and own["utility"] == "accuracy" and not own["max_selection"]
        }

    def table1(self) -> Config:
        """By task, whether the paper's printed figures are of it."""
        return {task: self.paper_task(task) == "fairface" for task in self.tasks_of("table1")}

    def table2(self) -> Config:
        return {
            task: {
                "dataset": self.task(task)["dataset"],
                "protocol": self.training(task, RunName("ufate-dst", "dp", 0.0, 0))["protocol"],
                "rff_dim": self._rff_dim(),
                "reduced": self.reductions(task),
            }
            for task in self.tasks_of("table2")
        }

    def tasks_of(self, item: str) -> list[str]:
        """Those that one of the paper's items shows: all that it can, unless some are named."""
        of_zoo = item in ("figure1", "figure4")
        tasks = [task for task in self.config["tasks"] if self.has_images(task) or not of_zoo]
        return [task for task in self.config["items"][item] or [] if task in tasks] or tasks

    def compared_with(self) -> str:
        """The method with which the table `comparison` compares the others."""
        methods = self.config["methods"]
        default = "ufate-dst" if "ufate-dst" in methods else next(iter(methods), "dst")
        return self.config["comparison"]["reference"] or default

    def _rff_dim(self) -> int | None:
        """U-FaTE's, if it is trained."""
        trained = (name for name in ("ufate-dst", "ufate-lst") if name in self.config["methods"])
        return next((self.config["method_settings"][name]["rff_dim"] for name in trained), None)
