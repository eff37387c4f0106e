"""The rates behind a gap, in sentences, and whom they leave worse off."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ufate.metrics.definitions import NOTIONS
from ufate.metrics.labels import quoted
from ufate.metrics.pairs import Pair
from ufate.metrics.units import Row, points
from ufate.report.words import OrderedWords, Words

SMALL = 100  # if either rate is of fewer rows, a sentence gives both counts
OF_PAIRS = {"mean": "the mean over all pairs of groups", "std": "the spread of all groups' rates"}


def pairs_of(row: Row, prefix: str = "") -> list[Pair]:
    """The pairs that `pair_columns` put into a table's row. It may have none."""
    pairs = []
    for name in ("pair", "second_pair"):
        fields: dict[str, Any] = {}
        for field in Pair._fields:
            value = row.get(f"{prefix}{name}_{field}")
            fields[field] = None if pd.isna(value) else value
        if fields["decision"] is not None:
            pairs.append(Pair(**fields))
    return pairs


def about_gap(
    words: Words, row: Row, column: str, decides: str, prefix: str = "", brief: bool = False
) -> Iterator[str]:
    """`decides` is the phrase before a decision's label, such as `predicts repaid =`.

    If `brief`, it leaves out how the gap is made of the rates, and that it may be chance.
    """
    pairs = pairs_of(row, prefix)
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
    if pairs and not brief:
        explanation = _how_it_combines(words, len(pairs))
        if explanation:
            yield explanation
    if row[f"{column}_low"] <= 0:
        if not brief:
            from_parity = "that ratio from 1" if words.is_ratio else "that gap from zero"
            yield f"These rows cannot tell {from_parity}, nor rule out the rest of its range."
    elif words.notion.favorable is not None:
        if is_ordered:
            yield from _worse_off_at_cut_off(words, pairs)
        else:
            yield from _worse_off(words, pairs)


def between(words: Words, row: Row, column: str, prefix: str = "") -> str:
    """A clause that names the two groups behind a gap. It is empty if the gap may be chance."""
    pairs = [pair for pair in pairs_of(row, prefix) if pair.sure is not False]
    if not pairs or row[f"{column}_low"] <= 0:
        return ""
    lower = _with_size(pairs[0].lower_group, pairs[0].lower_rows)
    higher = _with_size(pairs[0].higher_group, pairs[0].higher_rows)
    is_of_one_pair = words.notion.gap not in OF_PAIRS and len(words.notion.strata) == 1
    if is_of_one_pair:
        return f", between {lower} and {higher}"
    return f", most of all between {lower} and {higher}"


def n_rows(count: float) -> str:
    return "1 row" if round(count) == 1 else f"{count:,.0f} rows"


def _with_size(group: Any, rows: int | None) -> str:
    if rows is None or rows >= SMALL:
        return quoted(group)
    return f"{quoted(group)} ({n_rows(rows)})"


def _of_decision(words: Words, pair: Pair, decides: str) -> str:
    notion = words.notion
    strata = NOTIONS[notion.name].strata
    is_binary = len(notion.labels) == 2
    if strata == "each" and is_binary and not (pair.errs or words.is_ratio):
        pair = _as_other_decision(pair, notion.labels)  # so that the rates are of errors
    said = f"{decides} {quoted(pair.decision)} for {_both_rates(pair)}"
    if strata == "all":
        return f"It {said}."
    if is_binary and notion.favorable is not None and pair.decision != pair.among:
        said = f"wrongly {_error(words, pair)} {_both_rates(pair)}, as {quoted(pair.decision)}"
    sentence = f"Among those recorded as {_recorded(words, pair)}, it {said}."
    if notion.positive is None or not (is_binary or strata == "negative"):
        return sentence
    if pair.decision != notion.labels[notion.positive]:
        name = "false-negative"
    elif pair.decision == pair.among:
        name = "true-positive"
    else:
        name = "false-positive"
    return f"{sentence} Those are its {name} rates."


def _error(words: Words, pair: Pair) -> str:
    """What a wrong decision does to people."""
    notion = words.notion
    is_favorable = notion.labels.index(pair.decision) == notion.favorable
    if notion.positive in (None, notion.favorable):
        return "accepts" if is_favorable else "rejects"
    return "clears" if is_favorable else "flags"


def _at_cut_off(words: Words, pair: Pair) -> str:
    cut_off = f"{pair.decision:,.10g}".replace("-", "−")  # rounded, it would take in other rows
    said = f"gives {cut_off} or more to {_both_rates(pair)}"
    if NOTIONS[words.notion.name].strata == "all":
        return f"At the cut-off where they differ most, it {said}."
    return f"Among those recorded as {_recorded(words, pair)}, it {said}."


def _as_other_decision(pair: Pair, labels: tuple[Any, ...]) -> Pair:
    """With two classes, the rates of the other decision. The groups swap places."""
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
    return f"{lower} ({n_rows(pair.lower_rows)}) and {higher} ({n_rows(pair.higher_rows)})"


def _recorded(words: Words, pair: Pair) -> str:
    if pair.among == NOTIONS[words.notion.name].strata:  # several classes
        return f"other than {words.positive}"
    return quoted(pair.among)


def _how_it_combines(words: Words, n_pairs: int) -> str:
    """How the rates make the gap. It is empty if the gap is simply that between two rates."""
    notion = words.notion
    sentences = []
    if notion.gap == "std" or (notion.gap == "mean" and notion.kept.sum(axis=1).max() > 2):
        over_groups = OF_PAIRS[notion.gap]
        if words.references:
            over_groups = f"taken over every group's difference from {words.references}"
        sentences.append(f"Those groups are the furthest apart, and the gap is {over_groups}.")
    if len(notion.strata) > 1:
        if words.is_ratio:
            which = "two" if n_pairs > 1 else "classes"
            sentences.append(f"The ratio is the lower of the {which}.")
        elif sentences:
            sentences.append("It is then the mean over the classes.")
        elif n_pairs > 1:
            sentences.append("The gap is the mean of those two differences.")
        else:
            sentences.append("The gap is the mean over the classes.")
    return " ".join(sentences)


def _worse_off(words: Words, pairs: list[Pair]) -> Iterator[str]:
    """Of the two errors, the harmful one denies the favorable decision to rows of that class."""
    notion = words.notion
    assert notion.favorable is not None
    favorable = notion.labels[notion.favorable]
    for pair in pairs:
        can_harm = len(notion.strata) == 1 or pair.among == favorable
        if not can_harm or pair.sure is False:
            continue
        if pair.decision == favorable:
            worse = pair.lower_group
        elif len(notion.labels) == 2:
            worse = pair.higher_group
        else:
            continue
        if len(pairs) > 1:
            among = f" among those recorded as {quoted(favorable)}"
        elif pair.errs is None:
            among = ""
        else:
            among = " there"
        yield (
            f"So {quoted(worse)} is worse off: it gets the favorable decision, "
            f"{quoted(favorable)}, less often{among}."
        )


def _worse_off_at_cut_off(words: Words, pairs: list[Pair]) -> Iterator[str]:
    wants_high = words.notion.favorable == words.notion.positive
    wish = f"people want a {'high' if wants_high else 'low'} number"
    for pair in pairs:
        if pair.sure:
            worse = pair.lower_group if wants_high else pair.higher_group
            among = f" among those recorded as {quoted(pair.among)}" if len(pairs) > 1 else ""
            yield f"As {wish}, {quoted(worse)} is worse off at that cut-off{among}."
