"""What a caption or a figure must say of whom and what its numbers cover."""

from collections.abc import Iterator

from ufate.metrics.definitions import NOTIONS
from ufate.report.notes import about_unknown_groups, grouped
from ufate.report.words import words_of_result
from ufate.results.about import Setup
from ufate.results.study import StudyResult


def setup(of_run: Setup) -> str:
    """Only a run of one of the paper's tasks can be smaller than the paper's."""
    if of_run.reduced:
        return f"Reduced run: {of_run.reduced}"
    return f"Run with {of_run.summary}" if of_run.summary else ""


def scored_rows(study: StudyResult) -> str:
    kind = "test rows" if study.scored_on == "test" else "rows"
    return f"{study.tables['costs']['scored_rows'].iloc[0]:,} {kind}"


def coverage(study: StudyResult) -> Iterator[str]:
    """A sentence for each way in which its gaps are not between all of its groups."""
    words, lack = words_of_result(study), next(iter(study.notions.values())).too_few
    if study.scored_on == "test" and "%" not in lack:
        lack = lack.replace("row", "test row")
    costs = study.tables["costs"].drop_duplicates("notion")
    for titles, where, names in grouped(costs, "groups_left_out"):
        where = "" if "%" in lack else where
        yield f"Left out of the gap under {titles}, with {lack}{where}: {names}."
    for name, notion in study.notions.items():
        if notion.relaxed:
            yield (
                f"Under {NOTIONS[name].title.lower()} the gap is mostly noise, since it counts "
                f"groups with {lack}."
            )
    if study.options.separately:
        yield "Each sensitive column's groups are compared on their own."
    if words.references:
        yield f"Groups are compared with {words.references} alone."
    yield from about_unknown_groups(study)
