"""Whether a verdict passes, and the groups that fail it, in sentences."""

from collections.abc import Iterator, Sequence

from ufate.metrics.group_gaps import GroupGap
from ufate.metrics.labels import quoted
from ufate.metrics.scope import named, titles
from ufate.metrics.verdict import Verdict, exceeds
from ufate.report.rates import SMALL, n_rows
from ufate.report.words import Words


def about_failing(verdict: Verdict, words: Words) -> Iterator[str]:
    standard = verdict.standard
    if standard is None:
        return
    beyond = "under four fifths" if verdict.limit is None else "beyond the limit"
    if verdict.scope.control:  # only the groups that count are adjusted
        beyond = f"unadjusted and {beyond}"
    gaps = verdict.failing
    counted = [gap for gap in gaps if gap.counted and not gap.intersection]
    if counted and len(verdict.scope.groups) != 2:  # of two, the rates have just been given
        yield f"The groups that fail: {_listed(counted, words, standard)}."
    if small := [gap for gap in gaps if not gap.counted and not gap.intersection]:
        yield (
            f"Too small to count in that figure, but {beyond} by more than chance: "
            f"{_listed(small, words, standard)}."
        )
    if intersections := [gap for gap in gaps if gap.intersection]:
        yield f"Intersections that are {beyond}: {_listed(intersections, words, standard)}."
    if verdict.limit is not None:
        outcome = "passes" if verdict.passes else "fails"
        within = " within each column" if len(verdict.scope.attributes) > 1 else ""
        yield f"It {outcome} the gate, which asks for {words.tolerance(verdict.limit)}{within}."


def about_many(verdicts: Sequence[Verdict], words: Words) -> Iterator[str]:
    failing = dict.fromkeys(gap.group for verdict in verdicts for gap in verdict.failing)
    if failing:
        yield f"The groups that fail under some model: {named(list(failing))}."
    if (limit := verdicts[0].limit) is not None:
        n_passing = sum(bool(verdict.passes) for verdict in verdicts)
        tolerance = words.tolerance(limit)
        verb = "passes" if n_passing == 1 else "pass"
        yield f"{n_passing} of the models {verb} the gate, which asks for {tolerance}."


def gate_lines(verdict: Verdict) -> Iterator[str]:
    """Why it fails its limit, for a log."""
    assert verdict.limit is not None
    name = f"{verdict.model}, {titles([verdict.scope.notion])}"
    if verdict.void:
        yield f"{name}: it {verdict.void}"
        return
    if exceeds(verdict.unfairness, verdict.limit):
        adjusted = ", adjusted" if verdict.scope.control else ""
        yield f"{name}: {_beyond(verdict.unfairness, verdict.limit)}{adjusted}"
    if verdict.by_weighting is not None and exceeds(verdict.by_weighting, verdict.limit):
        yield f"{name}: {_beyond(verdict.by_weighting, verdict.limit)}, by weighting"
    if verdict.not_adjusted:
        yield f"{name}: the controls leave nobody to compare with {named(verdict.not_adjusted)}"
    for gap in verdict.failing:
        if not gap.counted and not gap.intersection:
            least = _beyond(gap.unfairness_low, verdict.limit)
            yield f"{name}: at least {least} for {quoted(gap.group)}, of {n_rows(gap.rows)}"


def _beyond(gap: float, limit: float) -> str:
    """With enough digits to show that it is."""
    return f"{gap:.4f}" if round(gap, 4) > limit else f"{gap:.12g}"


def _listed(gaps: Sequence[GroupGap], words: Words, standard: float) -> str:
    def phrase(gap: GroupGap) -> str:
        size = f" ({n_rows(gap.rows)})" if gap.rows < SMALL or gap.intersection else ""
        number = words.gap_number(gap.unfairness, standard)
        apart = f"a ratio of {number} to" if words.is_ratio else f"a gap of {number} points from"
        return f"{quoted(gap.group)}{size}, with {apart} {quoted(gap.versus)}"

    return "; ".join(map(phrase, gaps))
