"""The rates behind a gap, in sentences, and whom they leave worse off."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.pairs import Pair
from ufate.metrics.units import Row, points
from ufate.report.words import OrderedWords, Words, quoted

SMALL = 100  # rows. Behind a rate with fewer, a pair's sizes are given
OF_PAIRS = {"mean": "the mean over all pairs of groups", "std": "the spread of all groups' rates"}


def pairs_of(row: Row, prefix: str = "") -> list[Pair]:
    """As `pair_columns` put them into a table, which may have none."""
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
    is_ordered = isinstance(words, OrderedWords)
    for pair in pairs:
        yield _at_cut_off(words, pair) if is_ordered else _of_decision(words, pair, decides)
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
        yield from (_worse_off_at_cut_off if is_ordered else _worse_off)(words, pairs)


def between(words: Words, row: Row, column: str) -> str:
    """Whom a gap concerns, to follow it, if that is beyond chance."""
    pairs = [pair for pair in pairs_of(row) if pair.sure is not False]
    if not pairs or row[f"{column}_low"] <= 0:
        return ""
    lower, higher = quoted(pairs[0].lower_group), quoted(pairs[0].higher_group)
    alone = words.notion.gap not in OF_PAIRS and len(words.notion.strata) == 1
    return f", {'' if alone else 'most of all '}between {lower} and {higher}"


def _of_decision(words: Words, pair: Pair, decides: str) -> str:
    notion, kind = words.notion, NOTIONS[words.notion.name].strata
    is_binary = len(notion.labels) == 2
    if kind == "each" and is_binary and not (pair.errs or words.is_ratio):
        pair = _as_other_decision(pair, notion.labels)  # which is the error
    said = f"{decides} {quoted(pair.decision)} for {_both_rates(pair)}"
    if kind == "all":
        return f"It {said}."
    sentence = f"Among those recorded as {_recorded(words, pair)}, it {said}."
    if notion.positive is None or not (is_binary or kind == "negative"):
        return sentence
    if pair.decision != notion.labels[notion.positive]:
        name = "false-negative"
    elif pair.decision == pair.among:
        name = "true-positive"
    else:
        name = "false-positive"
    return f"{sentence} Those are its {name} rates."


def _at_cut_off(words: Words, pair: Pair) -> str:
    said = f"gives {words.digits(pair.decision)} or more to {_both_rates(pair)}"
    if NOTIONS[words.notion.name].strata == "all":
        return f"At the cut-off where they differ most, it {said}."
    return f"Among those recorded as {_recorded(words, pair)}, it {said}."


def _as_other_decision(pair: Pair, labels: tuple[Any, ...]) -> Pair:
    return pair._replace(
        decision=next(label for label in labels if label != pair.decision),
        lower_group=pair.higher_group,
        lower_rate=1 - pair.higher_rate,
        lower_rows=pair.higher_rows,
        higher_group=pair.lower_group,
        higher_rate=1 - pair.lower_rate,
        higher_rows=pair.lower_rows,
    )


def _both_rates(pair: Pair) -> str:
    lower = f"{points(pair.lower_rate)}% of group {quoted(pair.lower_group)}"
    higher = f"{points(pair.higher_rate)}% of group {quoted(pair.higher_group)}"
    if pair.lower_rows is None or pair.higher_rows is None:
        return f"{lower} and {higher}"
    if min(pair.lower_rows, pair.higher_rows) >= SMALL:
        return f"{lower} and {higher}"
    return f"{lower} ({pair.lower_rows:,.0f} rows) and {higher} ({pair.higher_rows:,.0f} rows)"


def _recorded(words: Words, pair: Pair) -> str:
    if pair.among == NOTIONS[words.notion.name].strata:  # several classes
        return f"other than {words.positive}"
    return quoted(pair.among)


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
    classes = words.notion.labels
    wanted = classes[words.notion.favorable or 0]
    for pair in pairs:
        harms = len(words.notion.strata) == 1 or pair.among == wanted
        if harms and pair.sure is not False and (pair.decision == wanted or len(classes) == 2):
            worse = pair.lower_group if pair.decision == wanted else pair.higher_group
            among = "" if pair.errs is None else " there"
            if len(pairs) > 1:
                among = f" among those recorded as {quoted(wanted)}"
            yield (
                f"So {quoted(worse)} is worse off: it gets the favorable decision, "
                f"{quoted(wanted)}, less often{among}."
            )


def _worse_off_at_cut_off(words: Words, pairs: list[Pair]) -> Iterator[str]:
    wants_high = words.notion.favorable == words.notion.positive
    wish = f"people want a {'high' if wants_high else 'low'} number"
    for pair in pairs:
        if pair.sure:
            worse = pair.lower_group if wants_high else pair.higher_group
            among = f" among those recorded as {quoted(pair.among)}" if len(pairs) > 1 else ""
            yield f"As {wish}, {quoted(worse)} is worse off at that cut-off{among}."
