"""`ufate export`: one of a study's classifiers, as a file."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from ufate import storage
from ufate.checks import check_choice, listing, readable
from ufate.cli import options as shared
from ufate.cli.options import option, with_options
from ufate.frontier.classifier import FittedClassifier, ScorecardClassifier, check_replaceable
from ufate.frontier.scorecard import ScorecardSpec
from ufate.notes import add_note, logged_notes
from ufate.report.validation_page import is_page_of, page_beside, stability, validation_page
from ufate.results.stored import read_study
from ufate.results.study import StudyResult
from ufate.results.validation import Validation

Notion = Annotated[shared.NotionName | None, option("Needed if the study has several.")]
Cautious = Annotated[
    bool | None,
    option(
        "Keep the tolerance with 95% confidence (the default), or only aim at it.",
        name="--cautious/--no-cautious",
    ),
]


@with_options(scorecard=shared.model_options)
def export(
    source: Annotated[Path, option("The --out of `ufate tradeoff`.", value="DIR", name="--from")],
    max_unfairness: Annotated[float, typer.Option(min=0, max=1, help="The tolerance.")],
    out: Annotated[Path, option("The file, such as model.safetensors.", value="FILE")],
    scorecard: ScorecardSpec | None,
    notion: Notion = None,
    cautious: Cautious = None,
) -> None:
    """Save one of a study's classifiers as a file that holds no row, and describe it."""
    check_replaceable(out)
    page = page_beside(out)
    has_our_page = is_page_of(page, out)
    if scorecard and page.exists() and not has_our_page:
        raise ValueError(f"A scorecard's page would replace {page}. Choose another --out.")
    validation = None
    with logged_notes():
        study = read_study(source)
        classifier = classifier_of_study(study, notion, max_unfairness, scorecard, cautious)
        warn_of_traits(classifier)
        if scorecard and isinstance(classifier, ScorecardClassifier):
            validation = Validation.of(study, classifier, scorecard, cautious is not False)
    classifier.save(out)
    if has_our_page:  # it is of the file that was just replaced
        page.unlink()
    print(f"{classifier.description}\nThe classifier is in {readable(out)}")
    if validation:
        text = validation_page(validation, readable(out.name), storage.sha256(out))
        storage.write_text(page, text)
        print(textwrap.fill(stability(validation.changes), 100))
        print(f"The page for its validator is {readable(page)}")


def classifier_of_study(
    study: StudyResult,
    notion: Any,
    level: float | None,
    scorecard: ScorecardSpec | None,
    cautious: bool | None,
    deterministic: bool = True,
) -> FittedClassifier:
    if level is None:
        raise ValueError("A study has a classifier for each tolerance. Give --max-unfairness.")
    notions = study.options.notions
    chosen = None
    if notion:
        chosen = str(notion)
    elif len(notions) == 1:
        chosen = notions[0]
    check_choice("--notion", chosen, notions)
    return study.curves[str(chosen)]["dst"].classifiers.of_model(
        level, scorecard, seed=0, deterministic=deterministic, cautious=cautious
    )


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
