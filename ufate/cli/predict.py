"""`ufate export` and `ufate predict`: a study's classifier as one file, and its decisions."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from ufate import storage
from ufate.checks import check_choice, listing, readable
from ufate.cli import options as shared
from ufate.cli.options import option, with_options
from ufate.frontier.classifier import RuleClassifier, load_classifier
from ufate.inputs import drift, reader
from ufate.inputs.columns import column_named
from ufate.inputs.features import FeatureParser
from ufate.inputs.labels import label_column
from ufate.inputs.values import FileFormat
from ufate.notes import add_note, logged_notes
from ufate.results.stored import read_study

HEADERS = ([b"row", b"decision"], [b"row", b"score"])  # how a file of our decisions starts

Notion = Annotated[shared.NotionName | None, option("Needed if the study has several.")]
Cautious = Annotated[
    bool | None,
    option(
        "Keep the tolerance with 95% confidence (the default), or only aim at it.",
        name="--cautious/--no-cautious",
    ),
]


def export(
    source: Annotated[Path, option("The --out of `ufate tradeoff`.", value="DIR", name="--from")],
    max_unfairness: Annotated[float, typer.Option(min=0, max=1, help="The tolerance.")],
    out: Annotated[Path, option("The file, such as model.safetensors.", value="FILE")],
    notion: Notion = None,
    cautious: Cautious = None,
) -> None:
    """Save one of a study's classifiers as a file that holds no row, and describe it."""
    with logged_notes():
        classifier = _of_study(source, notion, max_unfairness, cautious, deterministic=True)
        _warn_of_traits(classifier)
    classifier.save(out)
    print(f"{classifier.description}\nThe classifier is in {readable(out)}")


@with_options(written=shared.file_options)
def predict(
    data: shared.Data,
    source: Annotated[
        Path, option("The --out of `ufate export` or of `ufate tradeoff`.", name="--from")
    ],
    out: Annotated[Path, option("The CSV file for the decisions.", value="FILE")],
    written: dict[str, Any],
    max_unfairness: Annotated[
        float | None, typer.Option(min=0, max=1, help="The tolerance, if it is from a study.")
    ] = None,
    notion: Notion = None,
    cautious: Cautious = None,
    id_column: Annotated[str | None, option("Copy this column.", value="COL", name="--id")] = None,
    lots_by: Annotated[
        str | None, option("Break near ties by a hash of this key.", value="COL")
    ] = None,
    embeddings: Annotated[Path | None, option("The new rows', if the study had them.")] = None,
    allow_drift: Annotated[
        bool, option("Go on if a column is in other units, or missing.", name="--allow-drift")
    ] = False,
) -> None:
    """Decide new rows with a classifier. A row always gets the same decision."""
    _check_replaceable(out, data)
    with logged_notes():
        classifier = _classifier(source, notion, max_unfairness, cautious, lots_by)
        matrix = reader.read_embeddings(embeddings) if embeddings else None
        named = [] if embeddings else classifier.model.table_parser.kinds
        decided: Counter[Any] = Counter()
        with (
            reader.streamed(data, FileFormat(**written), named) as (form, batches),
            storage.atomic_write(out) as partial,
            partial.open("w", encoding="utf-8") as file,
        ):
            if matrix is not None:
                batches = _with_embeddings(batches, matrix, classifier.model.table_parser)
            for batch, features in _checked(classifier, batches, form, allow_drift):
                table = _decisions(classifier, batch, features, lots_by, id_column)
                file.write(storage.as_csv(table, header=not decided))
                decided.update(table.iloc[:, 1].value_counts().to_dict())
        _warn_of_traits(classifier)
    _print_summary(classifier, decided, out)


def _classifier(
    source: Path, notion: Any, level: float | None, cautious: bool | None, lots_by: str | None
) -> RuleClassifier:
    """From a study's folder, or from an exported file."""
    if not source.is_file():
        return _of_study(source, notion, level, cautious, deterministic=not lots_by)
    if level is not None or notion is not None or cautious is not None:
        raise ValueError(f"{source} has its own notion and tolerance. Export another for others.")
    classifier = load_classifier(source)
    if lots_by and classifier.policy.deterministic:
        raise ValueError(f"{source} is deterministic, so --lots-by needs the study.")
    if not lots_by and not classifier.policy.deterministic:
        raise ValueError(f"{source} is randomised, so it needs --lots-by.")
    return classifier


def _of_study(
    source: Path, notion: Any, level: float | None, cautious: bool | None, deterministic: bool
) -> RuleClassifier:
    study = read_study(source)
    if level is None:
        raise ValueError("A study has a classifier for each tolerance. Give --max-unfairness.")
    notions = study.options.notions
    chosen = None
    if notion:
        chosen = str(notion)
    elif len(notions) == 1:
        chosen = notions[0]
    check_choice("--notion", chosen, notions)
    curve = study.curves[str(chosen)]["dst"]
    return curve.classifiers.at(level, seed=0, deterministic=deterministic, cautious=cautious)


def _decisions(
    classifier: RuleClassifier,
    batch: pd.DataFrame,
    features: pd.DataFrame,
    lots_by: str | None,
    id_column: str | None,
) -> pd.DataFrame:
    """One batch's lines of the output: the row's number, its decision, and perhaps its ID."""
    keys = batch[column_named(batch, lots_by, "--lots-by")] if lots_by else None
    proba = classifier.policy.of_features(features, classifier.model)
    heading = "score" if classifier.description.units.is_error else "decision"
    table = pd.DataFrame({"row": batch.index + 1}, batch.index)
    table[heading] = classifier.decisions(proba, keys)
    if id_column:
        name = column_named(batch, id_column, "--id")
        table.insert(2, name, label_column(batch[name]), allow_duplicates=True)
    return table


def _print_summary(classifier: RuleClassifier, decided: Counter[Any], out: Path) -> None:
    print(textwrap.fill(" ".join(classifier.description.sentences()), 100))
    units = classifier.description.units
    if units.is_error:
        low = units.digits(min(decided))
        high = units.digits(max(decided))
        print(
            f"Its {decided.total():,} scores run from {low} to {high}, and are in {readable(out)}"
        )
    else:
        counts = ", ".join(f"“{label}” for {times:,}" for label, times in decided.most_common())
        print(f"It decided {counts}. The decisions are in {readable(out)}")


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


def _checked(
    classifier: RuleClassifier, batches: Iterable[pd.DataFrame], form: FileFormat, allow_drift: bool
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each batch and its features. Drift is judged at the end, on rows from the whole file."""
    # A file's columns always have names, and those that the fit lacked are ignored.
    parser = replace(classifier.model.table_parser.read_as(form), n_columns=None)
    unseen: dict[str, Counter[Any]] = defaultdict(Counter)
    generator = np.random.default_rng(0)
    sample = None
    n_rows = 0
    for batch in batches:
        if n_rows == 0:
            parser.check_unambiguous(batch, form)
        features = parser(batch)
        n_rows += len(batch)
        for name, values in classifier.model.encoder.tokens.unseen(features).items():
            unseen[name].update(values.astype(object).value_counts().to_dict())
        # Reservoir sampling: each row gets a random key, and those with the smallest are kept.
        keyed = features.set_axis(generator.random(len(features)))
        sample = pd.concat([sample, keyed]).sort_index().iloc[: drift.MAX_ROWS - 1]
        yield batch, features
    assert sample is not None
    drift.check_drift(classifier.fitted, sample, allow_drift)
    for name, times in unseen.items():
        add_note(
            f"In {times.total():,} of {n_rows:,} rows, {name!r} holds a category that the study "
            f"saw too seldom to learn, or never: {listing(times, 4)}."
        )


def _warn_of_traits(classifier: RuleClassifier) -> None:
    seen = [column.name for column in classifier.description.columns if column.sensitive]
    if seen:
        add_note(
            f"This classifier reads the sensitive column, as {listing(seen)}. Where the law "
            "forbids that, fit the study again without it."
        )
    if share := classifier.split_share:
        add_note(
            f"To be this fair it must split near ties. About {max(share, 0.01):.0%} "
            "of the rows are decided by a hash of their values, so a small change in one can "
            "change its decision."
        )


def _check_replaceable(out: Path, data: Path) -> None:
    if out.is_dir():
        raise ValueError(f"--out must be a file, but {out} is a folder.")
    if out.exists() and (out.samefile(data) or not _holds_decisions(out)):
        raise ValueError(f"{out} is not a file of earlier decisions. Choose another --out.")


def _holds_decisions(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).strip().split(b",")[:2] in HEADERS
