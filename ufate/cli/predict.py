"""`ufate predict`: a classifier's decisions of new rows or images."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import typer

from ufate.cli import options as shared
from ufate.cli.decisions import DRIFT, check_replaceable, print_summary, write_decisions
from ufate.cli.export import Cautious, Notion, classifier_of_study, warn_of_traits
from ufate.cli.options import option, with_options
from ufate.frontier.classifier import (
    REASONS,
    FittedClassifier,
    ImageClassifier,
    ScorecardClassifier,
    load_classifier,
)
from ufate.frontier.predictors import ScorecardPredictor
from ufate.frontier.scorecard import ScorecardSpec
from ufate.inputs import reader
from ufate.inputs.backbone import image_files
from ufate.inputs.columns import column_named
from ufate.inputs.features import FeatureParser
from ufate.inputs.labels import label_column
from ufate.inputs.values import FileFormat
from ufate.notes import logged_notes
from ufate.results.stored import read_study

FILE = "file"  # the column of the images' names


class _Added(NamedTuple):
    """What a table's lines get beside their decisions."""

    id_column: str | None
    n_reasons: int  # from a scorecard


@with_options(written=shared.file_options, scorecard=shared.model_options)
def predict(
    data: Annotated[
        Path, typer.Argument(exists=True, help=f"{shared.FORMATS} Or a folder of images.")
    ],
    source: Annotated[
        Path, option("The --out of `ufate export` or of `ufate tradeoff`.", name="--from")
    ],
    out: Annotated[Path, option("The CSV file for the decisions.", value="FILE")],
    written: dict[str, Any],
    scorecard: ScorecardSpec | None,
    max_unfairness: Annotated[
        float | None, typer.Option(min=0, max=1, help="The tolerance, if it is from a study.")
    ] = None,
    notion: Notion = None,
    cautious: Cautious = None,
    reasons: Annotated[
        int | None,
        typer.Option(min=1, max=99, help=f"How many a scorecard gives. By default, {REASONS}."),
    ] = None,
    id_column: Annotated[str | None, option("Copy this column.", value="COL", name="--id")] = None,
    lots_by: Annotated[
        str | None, option("Break near ties by a hash of this key.", value="COL")
    ] = None,
    embeddings: Annotated[Path | None, option("The new rows', if the study had them.")] = None,
    backbone: Annotated[
        Path | None, option("For images: the backbone's checkpoint, if local.", value="DIR")
    ] = None,
    allow_drift: shared.AllowDrift = False,
) -> None:
    """Decide new rows or images with a classifier. A row always gets the same decision."""
    check_replaceable(out, data)
    with logged_notes():
        classifier = _classifier(source, notion, max_unfairness, scorecard, cautious, lots_by)
        if reasons and not isinstance(classifier, ScorecardClassifier):
            raise ValueError(
                "Only a scorecard can give true reasons. Export one with --model scorecard."
            )
        if isinstance(classifier, ImageClassifier):
            if embeddings or id_column or lots_by not in (None, FILE):
                raise ValueError(
                    f"Images have only their names, which always come out. Leave out --embeddings "
                    f"and --id. For lots, give --lots-by {FILE}."
                )
            batches = _of_images(classifier, data, backbone, bool(lots_by), allow_drift)
        elif data.is_dir() or backbone:
            raise ValueError(f"{source} is of a table, so it takes no images and no --backbone.")
        else:
            form = FileFormat(**written)
            added = _Added(id_column, reasons or REASONS)
            batches = _of_table(classifier, data, form, embeddings, lots_by, added, allow_drift)
        tally = write_decisions(out, batches, marked=allow_drift)
        warn_of_traits(classifier)
    print_summary(classifier.description, tally, out)


def _classifier(
    source: Path,
    notion: Any,
    level: float | None,
    scorecard: ScorecardSpec | None,
    cautious: bool | None,
    lots_by: str | None,
) -> FittedClassifier:
    """From a study's folder, or from an exported file."""
    if not source.exists():
        raise ValueError(f"--from takes a study or an exported file, and {source} does not exist.")
    if not source.is_file():
        study = read_study(source)
        return classifier_of_study(study, notion, level, scorecard, cautious, not lots_by)
    if level is not None or notion is not None or cautious is not None or scorecard:
        raise ValueError(
            f"{source} has its own notion and tolerance, and its own model. Export another."
        )
    classifier = load_classifier(source)
    if lots_by and classifier.predictor.deterministic:
        raise ValueError(f"{source} is deterministic, so --lots-by needs the study.")
    if not lots_by and not classifier.predictor.deterministic:
        raise ValueError(f"{source} is randomised, so it needs --lots-by.")
    return classifier


def _of_table(
    classifier: FittedClassifier,
    data: Path,
    form: FileFormat,
    embeddings: Path | None,
    lots_by: str | None,
    added: _Added,
    allow_drift: bool,
) -> Iterator[pd.DataFrame]:
    """Each batch's lines of the output. The rows are refused only once all have been seen."""
    predictor, check = classifier.predictor, classifier.drift_check()
    parser = predictor.reader.parser
    if ".xlsx" in map(str.lower, data.suffixes) and parser.decimal == "," and not form.thousands:
        form = replace(form, decimal=form.decimal or ",")  # with which its typed cells are spelled
    with reader.streamed(data, form, [] if embeddings else parser.kinds) as (form, batches):
        if embeddings:
            batches = _with_embeddings(batches, reader.read_embeddings(embeddings), parser)
        for number, batch in enumerate(batches):
            if number == 0:
                if parser.n_columns and not set(parser.kinds) <= set(batch.columns):
                    raise ValueError(
                        "The study was of embeddings. Give the new rows' (--embeddings)."
                    )
                parser.read_as(form).check_unambiguous(batch, form)
            features = predictor.reader.of_file(batch, form)
            keys = batch[column_named(batch, lots_by, "--lots-by")] if lots_by else None
            decisions = classifier.decisions(predictor.proba(features), keys)
            lines = _lines(classifier, batch.index, decisions, check.add(features))
            if isinstance(predictor, ScorecardPredictor):
                reasons = predictor.card.reasons(features, added.n_reasons)
                lines = lines.assign(score=predictor.card.scores(features)).join(reasons)
                lines[DRIFT] = lines.pop(DRIFT)  # it stays last
            if added.id_column:
                name = column_named(batch, added.id_column, "--id")
                if name in lines.columns[2:-1]:  # a reader would take the copy for the scorecard's
                    raise ValueError(
                        f"A scorecard writes a column “{name}” of its own. Rename yours for --id."
                    )
                lines.insert(2, name, label_column(batch[name]), allow_duplicates=True)
            yield lines
    check.finish(allow_drift, classifier.changed_share)


def _of_images(
    classifier: ImageClassifier,
    data: Path,
    checkpoint: Path | None,
    draws_lots: bool,
    allow_drift: bool,
) -> Iterator[pd.DataFrame]:
    files = image_files(data)
    features = classifier.embedded(files, checkpoint)
    check = classifier.drift_check()
    marks = check.add(features)
    check.finish(allow_drift)
    names = pd.Series(list(files))
    proba = classifier.proba(files, features)
    decisions = classifier.decisions(proba, names if draws_lots else None)
    lines = _lines(classifier, names.index, decisions, np.where(marks == "", "", "image"))
    lines.insert(2, FILE, names)
    yield lines


def _lines(
    classifier: FittedClassifier, rows: pd.Index, decisions: np.ndarray, marks: np.ndarray
) -> pd.DataFrame:
    heading = "score" if classifier.description.units.is_error else "decision"
    return pd.DataFrame({"row": rows + 1, heading: decisions, DRIFT: marks}, rows)


def _with_embeddings(
    batches: Iterable[pd.DataFrame], matrix: pd.DataFrame, parser: FeatureParser
) -> Iterator[pd.DataFrame]:
    if parser.n_columns != matrix.shape[1]:
        had = parser.n_columns or "none"
        raise ValueError(
            f"The embeddings have {matrix.shape[1]} columns, and the study's had {had}."
        )
    matrix = matrix.rename(columns=str)
    n_rows = 0
    for batch in batches:
        embedded = matrix[n_rows : n_rows + len(batch)]
        n_rows += len(batch)
        if len(embedded) == len(batch):  # or else the rows are only counted, for the error below
            other_columns = batch.drop(columns=matrix.columns, errors="ignore")
            yield other_columns.join(embedded.set_axis(batch.index))
    if n_rows != len(matrix):
        raise ValueError(f"The embeddings have {len(matrix):,} rows, and the table has {n_rows:,}.")
