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

HEADERS = ([b"row", b"decision"], [b"row", b"score"])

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
        if not source.is_file():
            classifier = _of_study(source, notion, max_unfairness, cautious, not lots_by)
        elif (max_unfairness, notion, cautious) != (None, None, None):
            raise ValueError(
                f"{source} has its own notion and tolerance. Export another for others."
            )
        elif (classifier := load_classifier(source)).policy.deterministic == bool(lots_by):
            fix = "--lots-by needs the study" if lots_by else "it needs --lots-by"
            raise ValueError(
                f"{source} is {'deterministic' if lots_by else 'randomised'}, so {fix}."
            )
        decided, matrix = Counter[Any](), embeddings and reader.read_embeddings(embeddings)
        is_number = classifier.description.units.is_error
        named = [] if embeddings else classifier.model.table_parser.kinds
        with (
            reader.streamed(data, FileFormat(**written), named) as (form, batches),
            storage.atomic_write(out) as partial,
            partial.open("w", encoding="utf-8") as file,
        ):
            if isinstance(matrix, pd.DataFrame):
                batches = _with_embeddings(batches, matrix, classifier.model.table_parser)
            for batch, features in _checked(classifier, batches, form, allow_drift):
                keys = batch[column_named(batch, lots_by, "--lots-by")] if lots_by else None
                proba = classifier.policy.of_features(features, classifier.model)
                decisions = classifier.decisions(proba, keys)
                table = pd.DataFrame({"row": batch.index + 1}, batch.index)
                table["score" if is_number else "decision"] = decisions
                if id_column:
                    name = column_named(batch, id_column, "--id")
                    table.insert(2, name, label_column(batch[name]), allow_duplicates=True)
                file.write(storage.as_csv(table, header=not decided))
                decided.update(table.iloc[:, 1].value_counts().to_dict())
        _warn_of_traits(classifier)
    counts = ", ".join(f"“{label}” for {times:,}" for label, times in decided.most_common())
    print(textwrap.fill(" ".join(classifier.description.sentences()), 100))
    if is_number:
        low, high = (classifier.description.units.digits(end(decided)) for end in (min, max))
        print(
            f"Its {decided.total():,} scores run from {low} to {high}, and are in {readable(out)}"
        )
    else:
        print(f"It decided {counts}. The decisions are in {readable(out)}")


def _of_study(
    source: Path, notion: Any, level: float | None, cautious: bool | None, deterministic: bool
) -> RuleClassifier:
    study = read_study(source)
    if level is None:
        raise ValueError("A study has a classifier for each tolerance. Give --max-unfairness.")
    notions = study.options.notions
    chosen = str(notion) if notion else notions[0] if len(notions) == 1 else None
    check_choice("--notion", chosen, notions)
    curve = study.curves[str(chosen)]["dst"]
    return curve.classifiers.at(level, seed=0, deterministic=deterministic, cautious=cautious)


def _with_embeddings(
    batches: Iterable[pd.DataFrame], matrix: pd.DataFrame, parser: FeatureParser
) -> Iterator[pd.DataFrame]:
    if parser.n_columns != matrix.shape[1]:
        had = parser.n_columns or "none"
        raise ValueError(
            f"The embeddings have {matrix.shape[1]} columns, and the study's had {had}."
        )
    done, matrix = 0, matrix.rename(columns=str)
    for batch in batches:
        if len(own := matrix[done : (done := done + len(batch))]) == len(batch):
            others = batch.drop(columns=matrix.columns, errors="ignore")
            yield others.join(own.set_axis(batch.index))
    if done != len(matrix):
        raise ValueError(f"The embeddings have {len(matrix):,} rows, and the table has {done:,}.")


def _checked(
    classifier: RuleClassifier, batches: Iterable[pd.DataFrame], form: FileFormat, allow_drift: bool
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each batch and its features. Drift is judged at the end, on rows from the whole file."""
    # A file's columns always have names, and those that the fit lacked are ignored.
    parser = replace(classifier.model.table_parser.read_as(form), n_columns=None)
    unseen: dict[str, Counter[Any]] = defaultdict(Counter)
    generator, rows, some = np.random.default_rng(0), 0, None
    for batch in batches:
        if not rows:
            parser.check_unambiguous(batch, form)
        features, rows = parser(batch), rows + len(batch)
        for name, values in classifier.model.encoder.tokens.unseen(features).items():
            unseen[name].update(values.astype(object).value_counts().to_dict())
        drawn = features.set_axis(generator.random(len(features)))
        some = pd.concat([some, drawn]).sort_index().iloc[: drift.MAX_ROWS - 1]
        yield batch, features
    assert some is not None
    drift.check_drift(classifier.fitted, some, allow_drift)
    for name, times in unseen.items():
        add_note(
            f"In {times.total():,} of {rows:,} rows, {name!r} holds a category that the study saw "
            f"too seldom to learn, or never: {listing(times, 4)}."
        )


def _warn_of_traits(classifier: RuleClassifier) -> None:
    if seen := [each.name for each in classifier.description.columns if each.sensitive]:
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
    if out.exists():
        with out.open("rb") as file:
            if out.samefile(data) or file.readline(100).strip().split(b",")[:2] not in HEADERS:
                raise ValueError(f"{out} is not a file of earlier decisions. Choose another --out.")
