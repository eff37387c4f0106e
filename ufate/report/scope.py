"""Phrases for captions and figures, on which rows, groups and settings the numbers cover."""

from collections.abc import Iterator

from ufate.metrics.definitions import NOTIONS
from ufate.report.notes import about_unknown_groups, listed_groups
from ufate.report.words import words_of_result
from ufate.results.about import Setup
from ufate.results.study import StudyResult


def setup(of_run: Setup) -> str:
    """A run counts as reduced only if it is of one of the paper's tasks."""
    if of_run.reduced:
        return f"Reduced run: {of_run.reduced}"
    return f"Run with {of_run.summary}" if of_run.summary else ""


def scored_rows(study: StudyResult) -> str:
    kind = "test rows" if study.scored_on == "test" else "rows"
    return f"{study.tables['costs']['scored_rows'].iloc[0]:,} {kind}"


def coverage(study: StudyResult) -> Iterator[str]:
    """A sentence for each way in which its gaps are not between all of its groups."""
    words = words_of_result(study)
    too_few = words.notion.too_few
    is_share = "%" in too_few  # as opposed to a count of rows
    if study.scored_on == "test" and not is_share:
        too_few = too_few.replace("row", "test row")
    costs = study.tables["costs"].drop_duplicates("notion")
    for listed in listed_groups(costs, "groups_left_out"):
        where = "" if is_share else listed.where
        yield f"Left out of the gap under {listed.notions}, with {too_few}{where}: {listed.groups}."
    for name, notion in study.notions.items():
        if notion.relaxed:
            yield (
                f"Under {NOTIONS[name].title.lower()} the gap is mostly noise, since it counts "
                f"groups with {too_few}."
            )
    if study.options.separately:
        yield "Each sensitive column's groups are compared on their own."
    if words.references:
        yield f"Groups are compared with {words.references} alone."
    yield from about_unknown_groups(study)
