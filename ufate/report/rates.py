"""The rates behind a gap, in sentences, and whom they leave worse off."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.pairs import Pair
from ufate.metrics.units import Row, points
from ufate.report.words import Words, quoted

SMALL = 100  # rows. Behind a rate with fewer, a pair's sizes are given
OF_PAIRS = {"mean": "the mean over all pairs of groups", "std": "the spread of all groups' rates"}


def pairs_of(row: Row, prefix: str = "") -> list[Pair]:
    """As `pair_columns` put them into a table. A study of format 1 has none."""
    names = (f"{prefix}{which}_" for which in ("pair", "second_pair"))
    found = ([row.get(name + field) for field in Pair._fields] for name in names)
    pairs = (Pair(*(None if pd.isna(value) else value for value in own)) for own in found)  # type: ignore[arg-type]
    return [pair for pair in pairs if pair.decision is not None]


def about_gap(
    words: Words, row: Row, column: str, decides: str, prefix: str = "", brief: bool = False
) -> Iterator[str]:
    """`decides` leads up to a decision's label, as in `predicts repaid =`.

    If `brief`, it leaves out how the gap is made of the rates, and that it may be chance.
    """
    notion, pairs = words.notion, pairs_of(row, prefix)
    if row[column] == 0 and all(pair.lower_rate == pair.higher_rate for pair in pairs):
        yield "Every group that is compared gets the same rates on these rows."
        return
    pairs.sort(key=lambda pair: not pair.errs)  # false positives first
    yield from (_rates(words, pair, decides) for pair in pairs)
    if row[column] == 0:
        yield f"No group fares worse than {words.references}, which is all that this ratio counts."
        return
    if pairs and not brief and (how := _how_it_combines(words, len(pairs))):
        yield how
    if row[f"{column}_low"] <= 0:
        fair = "that ratio from 1" if words.is_ratio else "that gap from zero"
        yield from [f"These rows cannot tell {fair}, nor rule out the rest of its range."] * (
            not brief
        )
    elif notion.favorable is not None:
        yield from _worse_off(words, pairs)


def between(words: Words, row: Row, column: str) -> str:
    """Whom a gap concerns, to follow it, if that is beyond chance."""
    pairs = [pair for pair in pairs_of(row) if pair.sure is not False]
    if not pairs or row[f"{column}_low"] <= 0:
        return ""
    lower, higher = quoted(pairs[0].lower_group), quoted(pairs[0].higher_group)
    alone = words.notion.gap not in OF_PAIRS and len(words.notion.strata) == 1
    return f", {'' if alone else 'most of all '}between {lower} and {higher}"


def _rates(words: Words, pair: Pair, decides: str) -> str:
    notion, kind = words.notion, NOTIONS[words.notion.name].strata
    ends: list[tuple[Any, float, Any]] = [
        (pair.lower_group, pair.lower_rate, pair.lower_rows),
        (pair.higher_group, pair.higher_rate, pair.higher_rows),
    ]
    decision, binary = pair.decision, len(notion.classes) == 2
    if kind == "each" and binary and not (pair.errs or words.is_ratio or notion.ordered):
        # As the other error.
        decision = next(label for label in notion.classes if label != pair.decision)
        ends = [(group, 1 - rate, rows) for group, rate, rows in reversed(ends)]
    sized = pair.lower_rows is not None and min(rows for *_, rows in ends) < SMALL
    lower, higher = (
        f"{points(rate)}% of group {quoted(group)}" + (f" ({int(rows):,} rows)" if sized else "")
        for group, rate, rows in ends
    )
    said = f"{decides} {quoted(decision)} for {lower} and {higher}"
    if notion.ordered:
        said = f"gives {words.digits(decision)} or more to {lower} and {higher}"
    if kind == "all":
        return f"{'At the cut-off where they differ most, it' if notion.ordered else 'It'} {said}."
    recorded = f"other than {words.positive}" if pair.among == kind else quoted(pair.among)
    name = ""
    if notion.positive is not None and not notion.ordered and (binary or kind == "negative"):
        positive = decision == notion.classes[notion.positive]
        name = "true-positive" if decision == pair.among else "false-positive"
        name = f" Those are its {name if positive else 'false-negative'} rates."
    return f"Among those recorded as {recorded}, it {said}.{name}"


def _how_it_combines(words: Words, n_pairs: int) -> str:
    """Unless the gap is plainly that between the two rates."""
    notion, parts = words.notion, []
    if notion.gap in OF_PAIRS and (notion.gap == "std" or notion.kept.sum(axis=1).max() > 2):
        others = OF_PAIRS[notion.gap]
        if words.references:
            others = f"taken over every group's difference from {words.references}"
        parts.append(f"Those groups are the furthest apart, and the gap is {others}.")
    if len(notion.strata) > 1 and words.is_ratio:
        parts.append(f"The ratio is the lower of the {'two' if n_pairs > 1 else 'classes'}.")
    elif len(notion.strata) > 1:
        over = "of those two differences" if n_pairs > 1 and not parts else "over the classes"
        parts.append(f"{'It is then' if parts else 'The gap is'} the mean {over}.")
    return " ".join(parts)


def _worse_off(words: Words, pairs: list[Pair]) -> Iterator[str]:
    """Of the two errors, the one that harms denies the favorable decision to its own class."""
    classes = words.notion.classes
    wanted = classes[words.notion.favorable or 0]
    for pair in pairs:
        if words.notion.ordered and pair.sure:
            high = words.notion.favorable == words.notion.positive
            worse = pair.lower_group if high else pair.higher_group
            among = f" among those recorded as {quoted(pair.among)}" * (len(pairs) > 1)
            wish = f"people want a {'high' if high else 'low'} number"
            yield f"As {wish}, {quoted(worse)} is worse off at that cut-off{among}."
        harms = not words.notion.ordered and (len(words.notion.strata) == 1 or pair.among == wanted)
        if harms and pair.sure is not False and (pair.decision == wanted or len(classes) == 2):
            worse = pair.lower_group if pair.decision == wanted else pair.higher_group
            among = "" if pair.errs is None else " there"
            if len(pairs) > 1:
                among = f" among those recorded as {quoted(wanted)}"
            yield (
                f"So {quoted(worse)} is worse off: it gets the favorable decision, "
                f"{quoted(wanted)}, less often{among}."
            )
