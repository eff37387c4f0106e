"""The public audit."""

import json
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ufate import storage
from ufate.api.fitting import fields_of, sorted_out, warn_of_left_out
from ufate.checks import listing, noted_warnings
from ufate.inputs.arrays import TASK_OPTIONS, table_of_arrays
from ufate.inputs.frames import check_aligned
from ufate.inputs.predictions import by_model
from ufate.report.page import page_of
from ufate.results import folder, stored
from ufate.results.audit import AuditResult, AuditSettings, audit_table
from ufate.results.study import StudyResult


class Audit(AuditResult):
    """Models' scores, set against the limits. `ufate.audit` and `Study.with_models` make one.

    Attributes:
        tables: What the CSV files hold, by their names: "audit", "groups", "curves" and "costs".
    """

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """From what `save` or `ufate audit` wrote."""
        return cls(**fields_of(stored.read_audit(Path(path))))

    def __repr__(self) -> str:
        models = listing(self.tables["audit"]["model"].unique())
        return f"<Audit of {models} under {', '.join(self.options.notions)}>"

    def report(self, path: str | PathLike[str], title: str | None = None) -> None:
        """Write the report: one HTML file that opens offline."""
        storage.write_text(Path(path), page_of(self, title))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the audit, its tables and its report.

        The folder changes whole or not at all, and files that we did not write are never replaced.
        """
        with folder.replacing(Path(path)) as new:
            self.report(new / stored.PAGE)
            stored.write_audit(new, self)
            stored.write_record(new, self, lists_files=True)


def audit(
    predictions: Any,
    *,
    sensitive_features: Any,
    y: Any = None,
    against: StudyResult | None = None,
    **options: Any,
) -> Audit:
    """Score models, and set them against the exact LST, or against a study.

    Args:
        predictions: A dict from each model's name to its labels or scores, or a table of them.
        sensitive_features: The groups. Several columns mean their intersection.
        y: The true labels.
        against: A study of these very rows. It adds the DST, and the search for a fairer model.
            Models are then scored on its test rows, and its options hold.

    Options:
        threshold: For scores: one of at least this means the positive class. Give a list to audit
            several.
        sweep: Also try 19 thresholds across each column of scores.
        margin: How much utility a fairer model may lose, and still count as an alternative.

    The other options are those of `Study.fit`, as far as they need no features.

    Example:
        >>> group = ["a"] * 50 + ["b"] * 50
        >>> hired = [1] * 25 + [0] * 25 + [1] * 10 + [0] * 40
        >>> found = audit({"mine": hired}, sensitive_features=group, y=[0, 1] * 50, notions=["dp"])
        >>> found.tables["groups"][["group", "selection_rate", "impact_ratio"]]
          group  selection_rate  impact_ratio
        0     a             0.5           1.0
        1     b             0.2           0.4
    """
    if y is None:
        raise ValueError("An audit needs y, the true labels.")
    given, asked = sorted_out(options, (*TASK_OPTIONS, *AuditSettings._fields))
    settings = AuditSettings(**{n: given.pop(n) for n in AuditSettings._fields if n in given})
    models = by_model(predictions)
    if against:
        check_aligned({"y": y, "predictions": models}, against.task.source.get("indexes"))
    table, spec = table_of_arrays(y, sensitive_features, predictions=models, **given)
    with noted_warnings() as notes:
        result = audit_table(table, spec, asked, settings, against)
    for row in result.tables["costs"].drop_duplicates("notion").to_dict("records"):
        notion = result.curves[row["notion"]]["lst"].notion
        warn_of_left_out(notion, json.loads(row["groups_left_out"]))
    return audit_of(result, notes)


def audit_of(result: AuditResult, warnings: Sequence[str]) -> Audit:
    """With the warnings that it raised, for its report."""
    header = result.header | {"notes": [*result.header.get("notes", []), *warnings]}
    return Audit(**fields_of(replace(result, header=header)))
