"""The public audit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from ufate import storage
from ufate.api.fitting import warn_of_left_out
from ufate.checks import check_lengths, listing
from ufate.frontier.options import Payoffs
from ufate.frontier.scorecard import ENSEMBLE, scorecard_spec
from ufate.inputs.arrays import table_of_arrays
from ufate.inputs.frames import check_aligned
from ufate.inputs.predictions import by_model
from ufate.notes import recorded_notes
from ufate.report.answer_file import answer_of, answer_text
from ufate.report.page import page_of
from ufate.results import folder, stored
from ufate.results.against import inherited
from ufate.results.audit import AuditResult, AuditSettings, Threshold
from ufate.results.audit_table import audit_options, audit_table
from ufate.results.later import NewRows, model_of
from ufate.results.study import StudyResult


class AnyStudy(Protocol):
    """A `Study`, whose own module imports this one."""

    @property
    def result(self) -> StudyResult: ...


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Models' scores, set against the limits. `ufate.audit` and `Study.with_models` make one."""

    result: AuditResult

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From what `save` or `ufate audit` wrote."""
        return cls(stored.read_audit(Path(path)))

    def __repr__(self) -> str:
        models = listing(self.tables["audit"]["model"].unique())
        return f"<Audit of {models} under {', '.join(self.result.options.notions)}>"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """What the CSV files hold, by their names.

        Those are "audit", "groups" and "group_gaps", with outcomes also "curves" and "costs", and
        on new rows "changes". With a fairer alternative there is "alternatives", and after a
        search among scorecards, "scorecards".
        """
        return self.result.tables

    @property
    def answer(self) -> dict[str, Any]:
        """What answer.json holds: the verdicts, each with whom it covers, and the notes."""
        return answer_of(self.result)

    def report(self, path: str | PathLike[str], title: str | None = None) -> None:
        """Write the report: one HTML file that opens offline."""
        storage.write_text(Path(path), page_of(self.result, title))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the audit, its tables and its report.

        The folder changes whole or not at all, and files that we did not write are never replaced.
        """
        with folder.replacing(Path(path)) as new:
            self.report(new / stored.PAGE)
            storage.write_text(new / stored.ANSWER, answer_text(self.result))
            stored.write_audit(new, self.result)
            stored.write_record(new, self.result, lists_files=True)


def audit(
    predictions: Any,
    *,
    sensitive_features: Any = None,
    group_probabilities: Any = None,
    count: Any = None,
    y: Any = None,
    against: AnyStudy | None = None,
    new_rows: Any = None,
    allow_drift: bool = False,
    threshold: Threshold | None = None,
    sweep: bool = False,
    margin: float = 0,
    model: str = ENSEMBLE,
    monotone: Mapping[Any, int] | None = None,
    control: Any = None,
    max_unfairness: float | None = None,
    notions: str | Sequence[str] | None = None,
    gap: str | None = None,
    utility: str | Payoffs | None = None,
    max_selection: float | None = None,
    reference: Any = None,
    min_group: float | None = None,
    favorable: Any = None,
    separately: bool | None = None,
    pos_label: Any = None,
    groups: Sequence[Any] | None = None,
    sample_weight: Any = None,
    clusters: Any = None,
) -> Audit:
    """Score models, and set them against the exact LST, or against a study.

    Args:
        predictions: A dict from each model's name to its labels or scores, or a table of them.
        sensitive_features: The groups. Several columns mean their intersection.
        group_probabilities: In place of those, each row's probability of each group, by column.
        count: How many people each row stands for.
        y: The true labels or quantities. Without them there are the groups' rates, and no curve.
        against: A study of these very rows. It adds the DST, and the search for a fairer model.
            Its options hold.
        new_rows: If that study is of earlier rows, the features of these. They need no `y`.
        allow_drift: Only warn of new rows that are plainly unlike the study's.
        threshold: For scores: one of at least this means the positive class. With "median", one
            above the median does. Give a list to audit several.
        control: A column or a table, for which the figures are also adjusted. Numbers that are
            codes need the dtype category.
        max_unfairness: A limit, which each verdict of the audit's `answer` then passes or fails.
        sweep: Also try 19 thresholds across each column of scores.
        margin: How much utility a fairer model may lose, and still count as an alternative.
        model, monotone: What kind an alternative must be, as for `Tradeoff.classifier`.

    The other arguments are as for `Study.fit`. None means the value of the study that it is
    against, or else the default. With `utility="squared"` the predictions are numbers, and are
    compared at every cut-off.

    Example:
        >>> group = ["a"] * 50 + ["b"] * 50
        >>> hired = [1] * 25 + [0] * 25 + [1] * 10 + [0] * 40
        >>> found = audit({"mine": hired}, sensitive_features=group)
        >>> found.tables["groups"][["group", "selection_rate", "impact_ratio"]]
          group  selection_rate  impact_ratio
        0     a             0.5           1.0
        1     b             0.2           0.4
    """
    models, study = by_model(predictions), None if against is None else against.result
    if sensitive_features is None and group_probabilities is None:
        raise ValueError("Give the groups: sensitive_features, or group_probabilities.")
    if study and y is None and new_rows is None:
        raise ValueError("An audit against a study needs y, the true labels.")
    if study and new_rows is None:
        check_aligned({"y": y, "predictions": models}, study.task.origin.indexes)
    table, spec = table_of_arrays(
        y,
        sensitive_features,
        predictions=models,
        control=control,
        count=count,
        group_probabilities=group_probabilities,
        pos_label=pos_label,
        groups=groups,
        sample_weight=sample_weight,
        clusters=clusters,
    )
    given = {
        "notions": notions,
        "gap": gap,
        "utility": utility,
        "max_selection": max_selection,
        "reference": reference,
        "min_group": min_group,
        "favorable": favorable,
        "separately": separately,
    }
    options = audit_options(given, spec, study)
    scorecard = scorecard_spec(model, monotone)
    settings = AuditSettings(threshold, sweep, margin, max_unfairness, scorecard=scorecard)
    with recorded_notes() as notes:
        later = None
        if new_rows is not None:
            check_aligned({"y": y, "new_rows": new_rows})
            features = model_of(study).reader.of_arrays(new_rows)
            check_lengths(y=table, new_rows=features)
            later = NewRows(features, allow_drift)
        if study:
            # A caller's arrays have none of the study's columns, and its labels as they are meant.
            spec = replace(inherited(spec, study, new_rows=False), target=spec.target, relabel={})
        result = audit_table(table, spec, options, settings, study, new_rows=later)
    for row in result.tables["audit"].drop_duplicates("notion").to_dict("records"):
        warn_of_left_out(result.notions[row["notion"]], json.loads(row["groups_left_out"]))
    return Audit(result.with_notes(notes))
