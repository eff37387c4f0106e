"""The public study."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ufate import storage
from ufate.api.audit import Audit
from ufate.api.fitting import fit_arrays
from ufate.api.tradeoff import Tradeoff
from ufate.frontier.options import Options, Payoffs
from ufate.frontier.scorecard import ENSEMBLE, scorecard_spec
from ufate.inputs.frames import check_aligned
from ufate.inputs.predictions import by_model
from ufate.inputs.split import TEST_SHARE
from ufate.notes import recorded_notes
from ufate.paper.trained import with_runs
from ufate.posterior.crossfit import SCENARIOS, FitSettings
from ufate.report.answer_file import answer_of, answer_text
from ufate.report.page import page_of
from ufate.results import folder, stored
from ufate.results.audit import AuditSettings, Threshold, audit_models
from ufate.results.study import StudyResult, study_of


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What fairness costs on one task. Make one with `fit` or `load`.

    Example:
        >>> import numpy as np
        >>> rng = np.random.default_rng(0)
        >>> group = rng.integers(2, size=2000)
        >>> skill = rng.normal(size=2000) + group
        >>> X = {"test": skill + rng.normal(0, 0.5, 2000), "noise": rng.random(2000)}
        >>> study = Study.fit(X, skill > 0.5, sensitive_features=group, notions=["dp"])
        >>> study.dst["dp"].cost_at(0).low > 0
        True
        >>> study.with_models({"mine": X["noise"] + X["test"] > 2})
        <Audit of 'mine' under dp>
    """

    result: StudyResult

    @classmethod
    def fit(
        cls,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any,
        notions: str | Sequence[str] | None = None,
        gap: str = Options.gap,
        utility: str | Payoffs = "accuracy",
        max_selection: float | None = None,
        reference: Any = None,
        min_group: float = Options.min_group,
        favorable: Any = None,
        separately: bool = False,
        pos_label: Any = None,
        groups: Sequence[Any] | None = None,
        sample_weight: Any = None,
        clusters: Any = None,
        scores: Any = None,
        test_rows: Any = TEST_SHARE,
        seed: int = FitSettings.seed,
        n_jobs: int = FitSettings.n_jobs,
        thorough: bool = False,
    ) -> Self:
        """Find both limits.

        Args:
            X: A table of any library, with any mix of columns and missing values, or a matrix.
                It is read as `ufate tradeoff` reads a file, and holds the sensitive columns only
                if you put them there. With `scores` it may be None.
            y, sensitive_features: As for `unfairness`.
            notions: By default "dp", "eo" and "eoo".
            gap, pos_label, favorable, separately, reference, min_group, groups, sample_weight: As
                for `unfairness`.
            utility: "accuracy" (the default), "balanced", a dict from (true class, decision) to
                a payoff, or "squared" to predict a quantity or a probability. Groups are then
                compared at every cut-off, by default under "dp" alone.
            max_selection: At most this share of the rows gets the positive decision.
            clusters: Rows that belong together, such as one person's. Several columns make a key.
            scores: The scores of a model of your own, to use beside the features.
            test_rows: The share of the rows that no classifier is fitted to, by default 0.3, or a
                boolean for each row. They serve to audit a model that was trained on the others.
                With 0, our classifiers learn from every row.
            seed: Fixes the split and the models. By default 0.
            n_jobs: The number of threads, by default all cores. It does not change the result.
            thorough: Fit every base learner, on five folds of all the rows. It takes two or three
                times as long, and seldom gains much.
        """
        options = Options.of(
            notions=notions,
            gap=gap,
            utility=utility,
            max_selection=max_selection,
            reference=reference,
            min_group=min_group,
            favorable=favorable,
            separately=separately,
        )
        frontier = fit_arrays(
            X,
            y,
            sensitive_features,
            options,
            FitSettings(seed, n_jobs, thorough),
            SCENARIOS,
            pos_label=pos_label,
            groups=groups,
            sample_weight=sample_weight,
            clusters=clusters,
            scores=scores,
            test_rows=test_rows,
        )
        return cls(with_runs(study_of(frontier, storage.provenance(asdict(options)))))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From what `save`, `ufate tradeoff` or the workflow wrote, in any format so far."""
        return cls(stored.read_study(Path(path)))

    def __repr__(self) -> str:
        notions = ", ".join(self.result.options.notions)
        return f"<Study of {len(self.result.task):,} rows under {notions}>"

    @property
    def dst(self) -> dict[str, Tradeoff]:
        """The data-space trade-off under each notion, from every row."""
        return self._limit("dst")

    @property
    def lst(self) -> dict[str, Tradeoff]:
        """The label-space trade-off under each notion, from every row."""
        return self._limit("lst")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """What the CSV files hold, by their names."""
        return self.result.tables

    def with_models(
        self,
        predictions: Any,
        threshold: Threshold | None = None,
        *,
        sweep: bool = False,
        margin: float = 0,
        model: str = ENSEMBLE,
        monotone: Mapping[Any, int] | None = None,
        control: Any = None,
        max_unfairness: float | None = None,
    ) -> Audit:
        """An audit of these models against the curves. The study stays as it is.

        Args:
            predictions: By model, a prediction for each row of X, or for each test row.

        The other arguments are as for `ufate.audit`.
        """
        check_aligned({"control": control}, self.result.task.origin.indexes)
        scorecard = scorecard_spec(model, monotone)
        settings = AuditSettings(threshold, sweep, margin, max_unfairness, scorecard=scorecard)
        with recorded_notes() as notes:
            audit = audit_models(self.result.limits, by_model(predictions), settings, control)
        return Audit(audit.against(self.result).with_notes(notes))

    def audit(
        self,
        predictions: Any,
        threshold: Threshold | None = None,
        *,
        sweep: bool = False,
        margin: float = 0,
        control: Any = None,
    ) -> pd.DataFrame:
        """Just the table "audit" of `with_models`."""
        audit = self.with_models(
            predictions, threshold, sweep=sweep, margin=margin, control=control
        )
        return audit.tables["audit"]

    @property
    def answer(self) -> dict[str, Any]:
        """What answer.json holds: the verdicts, each with whom it covers, and the notes."""
        return answer_of(self.result)

    def report(self, path: str | PathLike[str], title: str | None = None) -> None:
        """Write the report: one HTML file that opens offline."""
        storage.write_text(Path(path), page_of(self.result, title))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the study, its tables, its figure and its report.

        The folder changes whole or not at all, and files that we did not write are never replaced.
        """
        from ufate.report.figure import draw_tradeoffs  # matplotlib is slow to import
        from ufate.report.layout import Look, drawing

        study = self.result
        with folder.replacing(Path(path)) as new:
            self.report(new / stored.PAGE)
            storage.write_text(new / stored.ANSWER, answer_text(self.result))
            study.task.save(new / stored.TASK)
            if study.posterior:
                stored.write_posterior(new, study.posterior, study.provenance)
            with drawing([new / name for name in stored.FIGURES], Look()) as figure:
                draw_tradeoffs(figure, {study.task.origin.title: study}, Look())
            stored.write_study(new, study)
            stored.write_record(new, study, lists_files=True)

    def _limit(self, method: str) -> dict[str, Tradeoff]:
        curves = self.result.on_all_rows or self.result.on_test_rows
        return {notion: Tradeoff(by_method[method]) for notion, by_method in curves.items()}
