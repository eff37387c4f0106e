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
from ufate.core.checks import check_positive, recorded_warnings
from ufate.core.labels import Codes
from ufate.core.split import PARTS
from ufate.core.task import Task
from ufate.core.threads import one_thread
from ufate.limits.data_space import FairRules
from ufate.limits.label_space import Oracles
from ufate.limits.options import MIN_GROUP, Options
from ufate.limits.placement import Plane
from ufate.limits.posterior.model import Posterior
from ufate.limits.tradeoff import Tradeoff
from ufate.study import audit, scenarios, stored, tables
from ufate.study.representative import PointRule
from ufate.study.runs import Run
from ufate.study.trained import trained_tables
from ufate.tables.arrays import task_of_arrays
from ufate.tables.diagnostics import proxies
from ufate.tables.predictions import decisions_of

FIGURES = ["tradeoff.png", "tradeoff.pdf"]
AUDIT_FILES = ["audit.csv", "curves.csv", "costs.csv", "groups.csv", "report.html"]
STUDY_FILES = [*stored.FILES, *FIGURES, *AUDIT_FILES[1:], "scenarios.csv", "proxies.csv"]
STUDY_FILES += ["points.csv", "distances.csv", "table1.csv", "rows.csv"]
STUDY_FILES += ["comparison.csv", "comparison_pairs.csv"]

Curves = Mapping[str, Mapping[str, Tradeoff]]  # by notion and method


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What fairness costs on one task. Make one with `fit` or `load`.

    Attributes:
        dst, lst: The two limits, each a `Tradeoff` by notion. They are drawn from every row, or
            from the test rows if the study has models. Their costs always use every row.
        tables: What the CSV files hold, by their names.
    """

    task: Task
    options: Options
    on_test_rows: Curves
    on_all_rows: Curves
    max_unfairness: Mapping[str, float]  # the unconstrained classifier's, which scales distances
    findings: Mapping[str, pd.DataFrame]  # the tables that don't follow from the curves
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
        sample_weight: Any = None,
        clusters: Any = None,
        scores: Any = None,
        groups: Sequence[Any] | None = None,
        min_group: int = MIN_GROUP,
        thorough: bool = False,
        **options: Any,
    ) -> Self:
        """Find both limits. The arguments and options are those of `data_space_tradeoffs`.

        With `groups`, only the rows of those groups are studied. X's columns are read and cleaned
        as `ufate tradeoff` reads a file's, and the classifiers treat new rows in the same way.
        """
        asked = Options.of(notions, gap, min_group=min_group, **options)
        given = {"pos_label": pos_label, "sample_weight": sample_weight, "clusters": clusters}
        task = task_of_arrays(
            X, y, sensitive_features, test_rows, seed, groups, scores=scores, **given
        )
        asked.check_for_dst(task)
        posterior = scenarios.fit_posterior(task, seed=seed, n_jobs=n_jobs, thorough=thorough)
        return cls.of(task, posterior, asked)

    @classmethod
    def of(
        cls,
        task: Task,
        posterior: Posterior,
        options: Options,
        runs: Sequence[Run] = (),
        provenance: storage.Header | None = None,
        rule: PointRule | None = None,
    ) -> Self:
        """The limits follow from the posterior alone. Trained runs are set against them."""
        on_test, on_all, scales, parts = {}, {}, {}, []
        utility, telling = options.utility_of(task), proxies(task)
        with recorded_warnings(show=False), one_thread():  # the tables have what warnings say
            for notion in options.notions_of(task):
                rules = FairRules.fit(task, posterior, notion, utility)
                dst, lst = rules.tradeoff("all"), Oracles(task, "all", notion, utility).tradeoff()
                on_all[notion.name] = {"dst": dst, "lst": lst}
                exact = Oracles(task, "test", notion, utility)
                limits = {
                    "dst": rules.tradeoff("test", dst.costs),
                    "lst": exact.tradeoff(lst.costs),
                }
                scale = scales[notion.name] = notion.unfairness(rules.counts(1, "test"))
                on_test[notion.name], own = trained_tables(
                    rules, limits, runs, scale, options.distance_weight, rule or PointRule()
                )
                others = scenarios.scenario_rows(
                    rules.ladder, posterior, scenarios.sees_groups(telling)
                )
                parts.append(own | {"scenarios": pd.DataFrame(others)})
        findings = {n: pd.concat([own[n] for own in parts], ignore_index=True) for n in parts[0]}
        free = {"unconstrained": rules.ladder.rules[1].chances(posterior.rows)}
        findings |= {"groups": tables.groups(task, "all", notion, free), "proxies": telling}
        provenance = provenance or storage.provenance(asdict(options))
        return cls(task, options, on_test, on_all, scales, findings, provenance, posterior)

    @classmethod
    def of_labels(cls, task: Task, options: Options) -> Self:
        """Without features there is only the LST."""
        utility = options.utility_of(task)
        with recorded_warnings(show=False):
            exact = (
                Oracles(task, "test", each, utility).tradeoff() for each in options.notions_of(task)
            )
            curves = {lst.notion.name: {"lst": lst} for lst in exact}
        return cls(task, options, curves, {}, {}, {}, storage.provenance(asdict(options)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From what `save`, `ufate tradeoff` or the workflow wrote, in any format so far."""
        return cls(**stored.read(Path(path)))

    def __repr__(self) -> str:
        return f"<Study of {len(self.task.y):,} rows under {', '.join(self.options.notions)}>"

    @property
    def scored_on(self) -> str:
        """The rows that its curves are drawn from: all, or test."""
        has_models = any(
            len(self.findings.get(n, ())) for n in ("distances", "audit", "leaderboard")
        )
        return "test" if has_models or not self.on_all_rows else "all"

    @property
    def curves(self) -> Curves:
        return self.on_all_rows if self.scored_on == "all" else self.on_test_rows

    @property
    def dst(self) -> dict[str, Tradeoff]:
        return {notion: own["dst"] for notion, own in self.curves.items() if "dst" in own}

    @property
    def lst(self) -> dict[str, Tradeoff]:
        return {notion: own["lst"] for notion, own in self.curves.items()}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        found = tables.limits(self.task, self.curves, self.max_unfairness, self.scored_on)
        found |= self.findings
        if (reduced := self.provenance["settings"].get("reduced")) is not None:
            found = {name: table.assign(reduced=reduced) for name, table in found.items()}
        if (n_rows := self.task.source.get("n_rows")) and "audit" not in found:
            # In the file's order, so that a user's model can keep off the test rows.
            parts = np.full(n_rows, len(PARTS), np.int8)
            parts[self.task.features.index] = self.task.parts
            named = pd.Series([*PARTS, "left out"]).array.take(parts)
            found["rows"] = pd.DataFrame({"row": np.arange(1, n_rows + 1), "part": named})
        return found

    def audit(
        self,
        predictions: Mapping[Any, Any],
        threshold: float | Sequence[float] | None = None,
        *,
        sweep: bool = False,
        margin: float = 0,
    ) -> pd.DataFrame:
        """Each model's scores and place under each notion, with the columns of audit.csv.

        Args:
            predictions: By model, a prediction for each row of X, or for each test row. Only the
                test rows are scored.
            threshold: For scores: one of at least this means the positive class. Give a list to
                audit several.
            sweep: Also try 19 thresholds across each column of scores.
            margin: How much utility a fairer model may lose, and still count as an alternative.
        """
        return self.with_models(predictions, threshold, sweep=sweep, margin=margin).tables["audit"]

    def with_models(
        self,
        predictions: Mapping[Any, Any],
        threshold: float | Sequence[float] | None = None,
        *,
        sweep: bool = False,
        margin: float = 0,
    ) -> Self:
        """This study with those models in place of its own, for its `report`."""
        if margin != 0:
            check_positive(margin=margin)
        models = decisions_of(predictions, self.task, threshold, sweep)
        decisions = {model.name: model.codes for model in models}
        scores = {model.name: model.chances for model in models if model.chances is not None}
        notion = next(iter(self.lst.values())).notion
        findings = {
            name: self.findings[name] for name in ("scenarios", "proxies") if name in self.findings
        }
        findings["audit"] = audit.audit_table(self._planes(), models, float(margin))
        findings["groups"] = tables.groups(self.task, "test", notion, decisions, scores)
        return replace(self, findings=findings)

    def with_tables(self, findings: Mapping[str, pd.DataFrame]) -> Self:
        """With further tables, such as a zoo's leaderboard."""
        return replace(self, findings={**self.findings, **findings})

    def placed(self, decisions: Mapping[str, Codes]) -> pd.DataFrame:
        """A row for each notion and model, from its class codes for all of the task's rows."""
        return audit.placed(self._planes(), decisions)

    def _planes(self) -> dict[str, Plane]:
        return {
            name: Plane(
                self.task, own, self.max_unfairness.get(name, 0), self.options.distance_weight
            )
            for name, own in self.on_test_rows.items()
        }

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
            if "audit" not in self.findings:
                from ufate.report.figure import draw_tradeoffs, drawing

                self.task.save(new / stored.TASK)
                if self.posterior:
                    self.posterior.save(new / stored.POSTERIOR, self.provenance)
                with drawing([new / name for name in FIGURES], dpi=200) as figure:
                    draw_tradeoffs(figure, {self.task.source.get("title", ""): self}, runs=True)
            self.write_results(new, listed=True)

    def write_results(self, out: Path, *, listed: bool = False) -> None:
        """What follows from the task and the posterior, which are in this folder already."""
        if "audit" not in self.findings:
            stored.write(out, self)
        for name, table in self.tables.items():
            if "audit" not in self.findings or f"{name}.csv" in AUDIT_FILES:
                storage.write_csv(out / f"{name}.csv", table)
        files = {"files": sorted(path.name for path in out.iterdir())} if listed else {}
        record = self.provenance | {"task": self.task.header} | files
        storage.write_header(out / folder.RECORD, record)
