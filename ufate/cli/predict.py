"""`ufate predict`: a decision for each new row, from a stored study."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from ufate import storage
from ufate.checks import check_choice, listing, readable, recorded_warnings
from ufate.cli import options as shared
from ufate.cli.options import option, with_options
from ufate.inputs import reader
from ufate.inputs.diagnostics import group_columns
from ufate.inputs.labels import label_column
from ufate.inputs.values import FileFormat
from ufate.report.words import words_of
from ufate.results.stored import read_study

log = logging.getLogger("ufate")


@with_options(written=shared.file_options)
def predict(
    data: shared.Data,
    source: Annotated[Path, option("The --out of `ufate tradeoff`.", value="DIR", name="--from")],
    max_unfairness: Annotated[float, typer.Option(min=0, max=1, help="The tolerance.")],
    out: Annotated[Path, option("The CSV file for the decisions.", value="FILE")],
    written: dict[str, Any],
    notion: Annotated[shared.NotionName | None, option("Needed if the study has several.")] = None,
    cautious: Annotated[
        bool, option("Leave a margin, to meet the tolerance 95% of the time.", name="--cautious")
    ] = False,
    id_column: Annotated[str | None, option("Copy this column.", value="COL", name="--id")] = None,
    lots_by: Annotated[
        str | None, option("Break near ties by a hash of this key.", value="COL")
    ] = None,
) -> None:
    """Decide new rows with one of a study's classifiers. A row always gets the same decision."""
    study = read_study(source)
    notions = study.options.notions
    chosen = str(notion) if notion else notions[0] if len(notions) == 1 else None
    check_choice("--notion", chosen, notions)
    _check_replaceable(out, data, ["row", "decision"])
    curve = study.curves[str(chosen)]["dst"]
    with recorded_warnings():
        classifier = curve.classifier(max_unfairness, deterministic=not lots_by, cautious=cautious)
    if not (fitted := classifier.model.parser):
        raise ValueError(f"The study in {source} is of images, and decides no table's rows.")
    decided: Counter[Any] = Counter()
    unseen: dict[str, Counter[Any]] = defaultdict(Counter)
    with (
        reader.streamed(data, FileFormat(**written), fitted.kinds) as (form, batches),
        storage.atomic_write(out) as partial,
        partial.open("w", encoding="utf-8") as file,
    ):
        # A file's columns always have names, and those that the fit lacked are ignored.
        parser = replace(fitted.read_as(form), n_columns=None)
        classifier.model = replace(classifier.model, parser=parser)
        for batch in batches:
            if not decided:
                parser.check_unambiguous(batch, form)
            for name, values in classifier.model.encoder.tokens.unseen(parser(batch)).items():
                unseen[name].update(values.astype(object).value_counts().to_dict())
            if lots_by:
                key = batch[reader.column_named(batch, lots_by, "--lots-by")]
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
            "by a hash of their values, so a small change in one can change its decision.",
            f"{max(classifier.split_share, 0.01):.0%}",
        )
    scores = words_of(curve).scores(classifier.estimate._asdict())
    counts = ", ".join(f"“{label}” for {times:,}" for label, times in decided.most_common())
    print(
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
