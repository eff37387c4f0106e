"""Phrases for captions and figures, on which rows, groups and settings the numbers cover."""

from collections.abc import Iterator
from dataclasses import replace

from ufate.metrics.scope import conditions, who_is_left_out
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
    scopes = list(study.scopes.values())
    if study.scored_on == "test":
        scopes = [replace(each, too_few=_of_test_rows(each.too_few)) for each in scopes]
    yield from who_is_left_out(scopes)
    yield from conditions(scopes[0])


def _of_test_rows(too_few: str) -> str:
    return too_few if "%" in too_few else too_few.replace("row", "test row")
