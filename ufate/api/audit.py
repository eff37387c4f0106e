"""The public audit."""

import json
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from ufate import storage
from ufate.api.fitting import fields_of, sorted_out, warn_of_left_out
from ufate.checks import check_lengths, listing, noted_warnings
from ufate.inputs.arrays import TASK_OPTIONS, table_of_arrays
from ufate.inputs.frames import check_aligned
from ufate.inputs.predictions import by_model
from ufate.report.page import page_of
from ufate.results import folder, stored
from ufate.results.against import inherited, model_of
from ufate.results.audit import AuditResult, AuditSettings, audit_table
from ufate.results.study import StudyResult


class Audit(AuditResult):
    """Models' scores, set against the limits. `ufate.audit` and `Study.with_models` make one.

    Attributes:
        tables: What the CSV files hold, by their names: "audit" and "groups", with outcomes also
            "curves" and "costs", and on new rows "changes".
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
    new_rows: Any = None,
    **options: Any,
) -> Audit:
    """Score models, and set them against the exact LST, or against a study.

    Args:
        predictions: A dict from each model's name to its labels or scores, or a table of them.
        sensitive_features: The groups. Several columns mean their intersection.
        y: The true labels or quantities. Without them there are the groups' rates, and no curve.
        against: A study of these very rows. It adds the DST, and the search for a fairer model,
            on its test rows. Its options hold.
        new_rows: If that study is of earlier rows, the features of these.

    Options:
        threshold: For scores: one of at least this means the positive class. With "median", one
            above the median does. Give a list to audit several.
        control: A column over whose values the rates are also standardised.
        sweep: Also try 19 thresholds across each column of scores.
        margin: How much utility a fairer model may lose, and still count as an alternative.

    The other options are those of `Study.fit`, as far as they need no features. With
    `utility="squared"` the predictions are numbers, and are compared at every cut-off.

    Example:
        >>> group = ["a"] * 50 + ["b"] * 50
        >>> hired = [1] * 25 + [0] * 25 + [1] * 10 + [0] * 40
        >>> found = audit({"mine": hired}, sensitive_features=group)
        >>> found.tables["groups"][["group", "selection_rate", "impact_ratio"]]
          group  selection_rate  impact_ratio
        0     a             0.5           1.0
        1     b             0.2           0.4
    """
    given, asked = sorted_out(options, (*TASK_OPTIONS, *AuditSettings._fields))
    settings = AuditSettings(**{n: given.pop(n) for n in AuditSettings._fields[:3] if n in given})
    models, features = by_model(predictions), None
    if against and y is None:
        raise ValueError("An audit against a study needs y, the true labels.")
    if against and new_rows is None:
        check_aligned({"y": y, "predictions": models}, against.task.source.get("indexes"))
    table, spec = table_of_arrays(y, sensitive_features, predictions=models, **given)
    with noted_warnings() as notes:
        if new_rows is not None:
            check_aligned({"y": y, "new_rows": new_rows})
            features = model_of(against).features(new_rows)
            check_lengths(y=table, new_rows=features)
        spec = inherited(spec, against, False) if against else spec
        result = audit_table(table, spec, asked, settings, against, new_rows=features)
    for row in result.tables["audit"].drop_duplicates("notion").to_dict("records"):
        warn_of_left_out(result.notions[row["notion"]], json.loads(row["groups_left_out"]))
    return audit_of(result, notes)


def audit_of(result: AuditResult, warnings: Sequence[str]) -> Audit:
    """With the warnings that it raised, for its report."""
    header = result.header | {"notes": [*result.header.get("notes", []), *warnings]}
    return Audit(**fields_of(replace(result, header=header)))
