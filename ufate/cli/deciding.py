"""New rows → a decision for each, from a stored study."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ufate.core import storage
from ufate.core.checks import check_choice, listing, readable, recorded_warnings
from ufate.report.words import Words
from ufate.study import Study
from ufate.study.scenarios import group_columns
from ufate.tables import reader
from ufate.tables.spelling import label_column

log = logging.getLogger("ufate")


def predict(
    data: Path,
    study_folder: Path,
    out: Path,
    *,
    notion: str | None,
    level: float,
    cautious: bool,
    id_column: str | None,
    key_column: str | None,
    file_options: dict[str, Any],
) -> str:
    """Returns what to tell the user. A file option that is not given is the fitted table's."""
    study = Study.load(study_folder)
    notion = notion or (study.options.notions[0] if len(study.options.notions) == 1 else None)
    check_choice("--notion", notion, study.options.notions)
    _check_replaceable(out, data, ["row", "decision"])
    posterior, curve = study.posterior, study.dst[str(notion)]
    with recorded_warnings():
        classifier = curve.classifier(level, deterministic=not key_column, cautious=cautious)
    if not (posterior and posterior.columns):
        raise ValueError(f"The study in {study_folder} is of images, and decides no table's rows.")
    fitted: dict[str, Any] = {
        "decimal": posterior.columns.decimal,
        "missing": posterior.columns.missing,
    }
    form = reader.FileFormat(**fitted | file_options)
    classifier.posterior = replace(posterior, columns=(columns := posterior.columns.read_as(form)))

    decided: Counter[Any] = Counter()
    unseen: dict[str, Counter[Any]] = defaultdict(Counter)
    with storage.atomic_write(out) as partial, partial.open("w", encoding="utf-8") as file:
        for batch in reader.batches(data, form):
            for name, values in posterior.coder.tokens.unseen(columns(batch)).items():
                unseen[name].update(values.astype(object).value_counts().to_dict())
            if key_column:
                key = batch[reader.column_named(batch, key_column, "--lots-by")]
                decisions = classifier.predict_by_key(batch, key)
            else:
                decisions = classifier.predict(batch)
            table = pd.DataFrame({"row": batch.index + 1, "decision": decisions}, batch.index)
            if id_column:
                name = reader.column_named(batch, id_column, "--id")
                table.insert(2, name, label_column(batch[name]), allow_duplicates=True)
            file.write(storage.as_csv(table, header=not decided))
            decided.update(table["decision"].value_counts().to_dict())

    for name, times in unseen.items():
        log.warning(
            "Warning: in %s of %s rows, %r holds a category that the study never saw: %s.",
            *(f"{times.total():,}", f"{decided.total():,}", name, listing(times, 4)),
        )
    if seen := list(group_columns(study.tables["proxies"])["feature"].unique()):
        log.warning(
            "Warning: this classifier reads the sensitive column, as %s. Where the law forbids "
            "that, fit the study again without it.",
            listing(seen),
        )
    if classifier.split_share:
        log.warning(
            "Warning: to be this fair it must split near ties. About %s of the rows are decided "
            "by a hash of their values, so a small change in one can turn its decision.",
            f"{max(classifier.split_share, 0.01):.0%}",
        )
    scores = Words(curve.notion, curve.utility).scores(classifier.estimate._asdict())
    counts = ", ".join(f"“{label}” for {times:,}" for label, times in decided.most_common())
    return (
        f"On the study's rows this classifier {scores}.\n"
        f"It decided {counts}. The decisions are in {readable(out)}"
    )


def _check_replaceable(out: Path, data: Path, header: list[str]) -> None:
    if out.is_dir():
        raise ValueError(f"--out must be a file, but {out} is a folder.")
    if out.exists():
        with out.open("rb") as file:
            if out.samefile(data) or not file.readline(100).startswith(",".join(header).encode()):
                raise ValueError(f"{out} is not a file of earlier decisions. Choose another --out.")
