"""The one result type: a task, its limits, their classifiers and the models set against them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ufate.core import DEFAULT_NOTIONS, folder, storage
from ufate.core.checks import recorded_warnings
from ufate.core.labels import Codes
from ufate.core.split import PARTS
from ufate.core.task import Task
from ufate.limits.data_space import Rules
from ufate.limits.label_space import Oracles
from ufate.limits.placement import place
from ufate.limits.posterior.model import Posterior
from ufate.limits.tradeoff import Tradeoff
from ufate.study import stored, tables
from ufate.study.options import Options
from ufate.study.trained import Run, trained_tables
from ufate.tables.predictions import decisions_of
from ufate.tables.recipe import task_of_arrays

FIGURES = ["tradeoff.png", "tradeoff.pdf"]
AUDIT_FILES = ["audit.csv", "curves.csv", "costs.csv", "groups.csv", "report.html"]
STUDY_FILES = [*stored.FILES, *FIGURES, *AUDIT_FILES[1:]]
STUDY_FILES += ["points.csv", "distances.csv", "table1.csv", "rows.csv"]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What fairness costs on one task. Make one with `fit` or `load`.

    Attributes:
        dst, lst: The two limits, each a `Tradeoff` by notion.
        tables: What the CSV files hold, by their names.
    """

    task: Task
    options: Options
    curves: Mapping[str, Mapping[str, Tradeoff]]  # by notion and method
    max_unfairness: Mapping[str, float]  # the unconstrained classifier's, which scales distances
    models: Mapping[str, pd.DataFrame]  # the tables of its models' scores
    provenance: storage.Header
    posterior: Posterior | None = None
    notes: Sequence[str] = field(default_factory=list)

    @classmethod
    def fit(
        cls,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        notions: Sequence[str] = DEFAULT_NOTIONS,
        gap: str = "max",
        seed: int = 0,
        pos_label: Any = None,
        test_rows: Any = 0.3,
        n_jobs: int = -1,
    ) -> Self:
        """Find both limits. The arguments are those of `data_space_tradeoffs`.

        X's columns are read and cleaned as `ufate tradeoff` reads a file's, and the classifiers
        treat new rows in the same way.
        """
        options = Options([notions] if isinstance(notions, str) else list(notions), gap)
        task = task_of_arrays(X, y, sensitive_features, pos_label, test_rows, seed)
        options.notions_of(task)
        return cls.of(task, Posterior.fit(task, seed=seed, n_jobs=n_jobs), options)

    @classmethod
    def of(
        cls,
        task: Task,
        posterior: Posterior,
        options: Options,
        runs: Sequence[Run] = (),
        provenance: storage.Header | None = None,
    ) -> Self:
        """The limits follow from the posterior alone. Trained runs are set against them."""
        curves, scales, parts = {}, {}, []
        with recorded_warnings():  # the tables have what these warnings say
            for notion in options.notions_of(task):
                rules = Rules.fit(task, posterior, notion)
                exact = Oracles(task.counts(task.y.codes, "test"), notion)
                limits = {"dst": rules.tradeoff(), "lst": exact.tradeoff()}
                scales[notion.name] = notion.unfairness(rules.counts(1, "test"))
                curves[notion.name], own = trained_tables(
                    rules, limits, runs, scales[notion.name], options.distance_weight
                )
                parts.append(own)
        models = {n: pd.concat([own[n] for own in parts], ignore_index=True) for n in parts[0]}
        models["groups"] = tables.groups(task, {"unconstrained": rules.counts(1, "test")})
        provenance = provenance or storage.provenance(asdict(options))
        return cls(task, options, curves, scales, models, provenance, posterior)

    @classmethod
    def of_labels(cls, task: Task, options: Options) -> Self:
        """Without features there is only the LST."""
        perfect = task.counts(task.y.codes, "test")
        with recorded_warnings():
            curves = {
                n.name: {"lst": Oracles(perfect, n).tradeoff()} for n in options.notions_of(task)
            }
        return cls(task, options, curves, {}, {}, storage.provenance(asdict(options)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From what `save`, `ufate tradeoff` or the workflow wrote, in any format so far."""
        return cls(**stored.read(Path(path)))

    def __repr__(self) -> str:
        return f"<Study of {len(self.task.y):,} rows under {', '.join(self.options.notions)}>"

    @property
    def dst(self) -> dict[str, Tradeoff]:
        return {notion: own["dst"] for notion, own in self.curves.items() if "dst" in own}

    @property
    def lst(self) -> dict[str, Tradeoff]:
        return {notion: own["lst"] for notion, own in self.curves.items()}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = tables.limits(self.task, self.curves, self.max_unfairness) | dict(self.models)
        if (reduced := self.provenance["settings"].get("reduced")) is not None:
            found = {name: table.assign(reduced=reduced) for name, table in found.items()}
        if (n_rows := self.task.source.get("n_rows")) and "audit" not in found:
            # In the file's order, so that a user's model can keep off the test rows.
            parts = np.full(n_rows, "left out", dtype=object)
            parts[self.task.features.index] = np.take(PARTS, self.task.parts)
            found["rows"] = pd.DataFrame({"row": np.arange(1, n_rows + 1), "part": parts})
        return found

    def audit(self, predictions: Mapping[Any, Any], threshold: float | None = None) -> pd.DataFrame:
        """Each model's scores and place under each notion, with the columns of audit.csv.

        Args:
            predictions: By model, a prediction for each row of X, or for each test row. Only the
                test rows are scored.
            threshold: For scores: one of at least this means the positive class.
        """
        return self.with_models(predictions, threshold).tables["audit"]

    def with_models(self, predictions: Mapping[Any, Any], threshold: float | None = None) -> Self:
        """This study with those models in place of its own, for its `report`."""
        decisions = decisions_of(predictions, self.task, threshold)
        counts = {name: self.task.counts(own, "test") for name, own in decisions.items()}
        scores = self.placed(decisions)
        scores = scores[[name for name in tables.AUDIT_COLUMNS if name in scores]]
        return replace(self, models={"audit": scores, "groups": tables.groups(self.task, counts)})

    def with_tables(self, models: Mapping[str, pd.DataFrame]) -> Self:
        """With further tables of models, such as a zoo's leaderboard."""
        return replace(self, models={**self.models, **models})

    def placed(self, decisions: Mapping[str, Codes]) -> pd.DataFrame:
        """A row for each notion and model, from its class codes for all of the task's rows."""
        counts = {name: self.task.counts(own, "test") for name, own in decisions.items()}
        rows = []
        for name, curves in self.curves.items():
            notion, scale = curves["lst"].notion, self.max_unfairness.get(name, 0)
            for model, own in counts.items():
                score = notion.score(own)
                where = place(score, curves, scale, self.options.distance_weight)
                rows.append(
                    {"model": model, "notion": name, "gap": notion.gap, **score._asdict(), **where}
                )
        return pd.DataFrame(rows)

    def report(self, path: str | PathLike[str], title: str | None = None) -> None:
        """Write the report: one HTML file that opens offline."""
        from ufate.report.page import page_of

        storage.write_text(Path(path), page_of(self, title or self.task.source.get("title", "")))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the study, its tables, its figure and its report. An audit is not a study of its
        own, so it leaves just its tables and report.

        The folder changes whole or not at all, and files that we did not write are never replaced.
        """
        with folder.replacing(Path(path)) as new:
            self.report(new / "report.html")
            if "audit" not in self.models:
                from ufate.report.figure import draw_tradeoffs, drawing

                self.task.save(new / stored.TASK)
                if self.posterior:
                    self.posterior.save(new / stored.POSTERIOR, self.provenance)
                with drawing([new / name for name in FIGURES], dpi=200) as figure:
                    draw_tradeoffs(figure, {self.task.source.get("title", ""): self}, runs=True)
            self.write_results(new, listed=True)

    def write_results(self, out: Path, *, listed: bool = False) -> None:
        """What follows from the task and the posterior, which are in this folder already."""
        if "audit" not in self.models:
            stored.write(out, self)
        for name, table in self.tables.items():
            storage.write_csv(out / f"{name}.csv", table)
        files = {"files": sorted(path.name for path in out.iterdir())} if listed else {}
        record = self.provenance | {"task": self.task.header} | files
        storage.write_header(out / folder.RECORD, record)
