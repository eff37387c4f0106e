"""The zoo's part of a config: its models, and the files and settings of their jobs."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ufate.package import ROOT
from ufate.pipeline.hashes import stamp
from ufate.pipeline.plan import Config, Plan
from ufate.pipeline.weights import WEIGHTS
from ufate.zoo.catalogue import LIBRARIES, Model, backbone_named, matches, select


class ZooPlan:
    """Models go by their slugs. Paths are text, since a thousand models make many of them."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._settings = plan.config["zoo"]
        results = Path(plan.config["results"])
        self.folder = results / "zoo"
        self.backbones: dict[str, Model] = {}  # by task
        if plan.published:
            self._scored_in = Path(plan.published["folder"])
            models = [Model(**fields) for fields in plan.published["models"]]
        else:
            self._scored_in = results
            models = select(self._settings, ROOT / "config")
            for task in plan.config["tasks"]:
                name = plan.task(task)["backbone"]
                if name:
                    self.backbones[task] = backbone_named(name, self._settings, ROOT / "config")
        self.models = {model.slug: model for model in models}  # those that are scored
        self.embedded = {model.slug: model for model in self.backbones.values()} | self.models
        self.downloaded = {slug for slug, model in self.embedded.items() if not model.path}

        self.tasks: list[str] = []  # on which the models are scored
        if self.models:
            self.tasks = [task for task in plan.config["tasks"] if plan.has_images(task)]
        if plan.published and not self.tasks:  # the rebuild takes only tasks without images
            self.models = {}
        if self.models and not self.tasks:
            raise ValueError("zoo has models, but none of the tasks has images.")
        self._sources = {task: plan.source_name(task) for task in plan.config["tasks"]}
        self._prompts: dict[str, dict[str, str]] = {}
        if any(self._is_zero_shot(slug) for slug in self.models):
            self._prompts = {self._prompt_unit(task): self._prompts_of(task) for task in self.tasks}

        self._on_leaderboard = set(self.models)
        if self._settings["finished_only"] or plan.published:
            self._on_leaderboard = {slug for slug in self.models if self._is_scored(slug)}

    def identity(self, slug: str) -> Config:
        """What decides a model's features. Its family and corpus do not."""
        model = self.embedded[slug]
        return {"library": model.library, "name": model.name, "path": model.path}

    def library_module(self, slug: str) -> str:
        return LIBRARIES[self.embedded[slug].library].module

    def checkpoint_stamp(self, slug: str) -> str | None:
        path = self.embedded[slug].path
        return stamp(Path(path)) if path else None

    def prompts(self, unit: str) -> dict[str, str] | None:
        return self._prompts.get(unit)

    def weights(self, slug: str) -> str:
        return f"{self.folder}/{WEIGHTS}/{slug}"

    def files(self, slug: str, task: str, suffix: str) -> list[str]:
        """The embed jobs' outputs that a task needs: of its images, and then of its prompts."""
        most_rows = self.rows_besides_test(slug, task)
        source = self._sources[task]
        units = [source if most_rows is None else f"{source}-{most_rows}"]
        if self._is_zero_shot(slug):
            units.append(self._prompt_unit(task))
        return [f"{self.folder}/{slug}/{unit}.{suffix}" for unit in units]

    def backbone_file(self, task: str) -> str:
        return f"{self.folder}/{self.backbones[task].slug}/{self._sources[task]}.safetensors"

    def tasks_of(self, slug: str) -> list[str]:
        """Those on which it is scored, or whose backbone it is."""
        tasks = {task for task, model in self.backbones.items() if model.slug == slug}
        if slug in self.models:
            tasks.update(self.tasks)
        return sorted(tasks)

    def probe(self, slug: str) -> Config | None:
        """The settings of its probe, or None if it is scored zero-shot alone."""
        if self._is_zero_shot(slug):
            patterns = self._settings["also_probe"]
            if not any(matches(self.models[slug], pattern) for pattern in patterns):
                return None
        return {"c": self._settings["probe_c"], "rows": self._settings["probe_rows"]}

    def rows_besides_test(self, slug: str, task: str) -> int | None:
        """The most rows that it embeds besides the test rows. None means the whole archive."""
        is_backbone_of_source = any(
            backbone.slug == slug and self._sources[backbone_task] == self._sources[task]
            for backbone_task, backbone in self.backbones.items()
        )
        has_curves = len(self._outputs()) > 1
        is_stored_embeddings = not self.library_module(slug)
        if is_backbone_of_source or has_curves or is_stored_embeddings:
            return None
        probe = self.probe(slug)
        return 0 if probe is None else probe["rows"]

    def preparations(self, source: str) -> list[Config]:
        return [
            self._plan.preparation(task) for task in self.tasks if self._sources[task] == source
        ]

    def splits(self, source: str) -> list[str]:
        """What decides the test rows of its tasks, so that other edits embed nothing again."""
        splits = set()
        for preparation in self.preparations(source):
            spec = preparation["spec"]
            # With a split of the dataset's own, and every row kept, no label plays a part.
            if "split_column" in spec and "groups" not in spec and "drop_missing" not in spec:
                preparation["spec"] = spec["split_column"]
            label_file = preparation["options"].get("labels")
            label_stamp = stamp(Path(label_file)) if label_file else None
            splits.add(json.dumps([preparation, label_stamp], sort_keys=True))
        return sorted(splits)

    def predictions(self, task: str) -> list[str]:
        if task not in self.tasks:
            raise ValueError(
                "This needs a task with images, and models in zoo.models or zoo.local."
            )
        paths: list[str] = []
        for slug in sorted(self._on_leaderboard):
            paths += self._scores(slug, task).values()
        return paths

    def entries(self, task: str) -> list[dict[str, Any]]:
        """For the leaderboard. A model that is left out as unfinished has no scores."""
        entries = []
        for slug, model in self.models.items():
            entry: dict[str, Any] = {
                "model": asdict(model),
                "retry": self.files(slug, task, "json"),
            }
            if slug in self._on_leaderboard:
                entry.update(self._scores(slug, task))
            entries.append(entry)
        return entries

    def _scores(self, slug: str, task: str) -> dict[str, str]:
        folder = f"{self._scored_in}/{task}/zoo/{slug}"
        return {name: f"{folder}/{name}.parquet" for name in self._outputs()}

    def _outputs(self) -> list[str]:
        names = ["predictions"]
        if self._settings["lambda_path"]["lambdas"]:
            names.append("lambda_path")
        if self._settings["tight_curve"]:
            names.append("tight_curve")
        return names

    def _is_scored(self, slug: str) -> bool:
        scores = (path for task in self.tasks for path in self._scores(slug, task).values())
        return all(Path(path).exists() for path in scores)

    def _is_zero_shot(self, slug: str) -> bool:
        return LIBRARIES[self.embedded[slug].library].scoring == "zero-shot"

    def _prompt_unit(self, task: str) -> str:
        target = self._plan.task(task)["target"]
        return f"prompts-{hashlib.sha256(target.encode()).hexdigest()[:8]}"

    def _prompts_of(self, task: str) -> dict[str, str]:
        target = self._plan.task(task)["target"]
        if target not in self._settings["prompts"]:
            raise ValueError(
                f"Zero-shot models need a prompt for each class: zoo.prompts.{target}."
            )
        return self._settings["prompts"][target]
