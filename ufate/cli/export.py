"""`ufate export`: one of a study's classifiers, as a file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ufate.checks import check_choice, listing, readable
from ufate.cli import options as shared
from ufate.cli.options import option
from ufate.frontier.classifier import FittedClassifier
from ufate.notes import add_note, logged_notes
from ufate.results.stored import read_study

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
        classifier = classifier_of_study(
            source, notion, max_unfairness, cautious, deterministic=True
        )
        warn_of_traits(classifier)
    classifier.save(out)
    print(f"{classifier.description}\nThe classifier is in {readable(out)}")


def classifier_of_study(
    source: Path, notion: Any, level: float | None, cautious: bool | None, deterministic: bool
) -> FittedClassifier:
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


def warn_of_traits(classifier: FittedClassifier) -> None:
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
