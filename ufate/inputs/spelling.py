"""Labels as people type them: what is one label, what only looks like two, and their mapping."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from ufate.checks import listing
from ufate.inputs.values import (
    MISSING_MARKS,
    NUMBER,
    FileFormat,
    holds_vectors,
    number_of,
    numbers_if_plain,
)
from ufate.notes import add_note

# Never signs or comparisons, which do tell "A+" from "A-" and ">50K" from "<=50K".
IGNORED_MARKS = re.compile(r"""[\s_!'"]|(?<!\d)[.,;:]|[.,;:](?!\d)|(?<=[^\W\d])-(?=[^\W\d])""")
# (negative, positive). 0 and 1 also match False and True; 1 and 2 could be either way round.
EVIDENT_PAIRS = [(0, 1), (-1, 1), ("0", "1"), ("no", "yes"), ("false", "true")]
FIX_MAP = "map one to the other with relabel (--map OLD=NEW)"
FIX_MISSING = "list it under missing (--missing)"


def text_of(label: Any) -> str:
    whole = isinstance(label, float) and label.is_integer()
    return str(int(label) if whole else label)


def check_spelling(column: pd.Series, name: str) -> None:
    labels = [label for label in column.dropna().unique() if isinstance(label, str)]
    alike = defaultdict(list)
    for label in labels:
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
        alike[IGNORED_MARKS.sub("", visible).casefold()].append(label)
    if twins := [" and ".join(map(repr, each)) for each in alike.values() if len(each) > 1]:
        raise ValueError(
            f"{name} has labels that differ only in punctuation: {'; '.join(twins[:4])}. "
            f"To make them one, {FIX_MAP}."
        )
    for label in labels:
        if label.casefold() in MISSING_MARKS:
            others = tuple(other for other in labels if other != label)
            if positive_class(others) is not None:
                raise ValueError(
                    f"{name} has {label!r} beside {listing(others)}. If it marks a missing value, "
                    f"{FIX_MISSING}. If it is a label, give it a name with relabel (--map)."
                )
            add_note(
                f"{name} has the label {label!r}. If that marks a missing value, {FIX_MISSING}."
            )


def positive_class(classes: tuple[Any, ...], pos_label: Any = None) -> int | None:
    """The code of the positive class, or None where it is neither named nor evident."""
    if pos_label is not None:
        if pos_label not in classes:
            raise ValueError(
                f"The positive class {pos_label!r} is not among the classes {listing(classes)}."
            )
        return classes.index(pos_label)
    spelled = [label.lower() if isinstance(label, str) else label for label in classes]
    for pair in EVIDENT_PAIRS:
        if len(spelled) == 2 and set(spelled) == set(pair):
            return spelled.index(pair[1])
    return None


def label_named(name: Any, labels: Collection[Any]) -> Any:
    """The label that a user means by this text or number, or else `name` as it is."""
    text = text_of(name).strip()
    if text in (exact := {text_of(label): label for label in labels}):
        return exact[text]
    folded = {_folded(spelling): label for spelling, label in exact.items()}
    # YAML reads yes as True, and a config's keys come back as text.
    spellings = [_folded(text), *{"True": ["yes"], "False": ["no"]}.get(text, [])]
    if re.fullmatch(NUMBER, text) and not any(isinstance(label, str) for label in labels):
        spellings.append(text_of(number_of(text)))
    return next((folded[each] for each in spellings if each in folded), name)


def _folded(label: str) -> str:
    """Without its letter case and its spaces, but for those between digits."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(label.split())).casefold()


def _merges(column: pd.Series) -> dict[str, str]:
    """From labels that differ from a commoner one only in letter case or spaces, to that one."""
    if column.dtype.kind != "O" or holds_vectors(column):
        return {}
    sizes = column.value_counts()
    ranked = sorted(
        (-size, label) for label, size in sizes.items() if size and isinstance(label, str)
    )
    commonest = {_folded(label): label for _, label in reversed(ranked)}
    merges = {old: new for _, old in ranked if (new := commonest[_folded(old)]) != old}
    if pairs := [f"{old!r} as {new!r}" for old, new in merges.items()]:
        add_note(
            f"In the column {column.name!r}, labels that differ only in letter case or spaces were "
            f"merged, reading {', '.join(pairs[:4])}{' and so on' * (len(pairs) > 4)}. To keep two "
            "apart, rename one (--map)."
        )
    return merges


def label_changes(
    table: pd.DataFrame, relabel: Mapping[str, Any], kinds: Sequence[Sequence[str]]
) -> dict[str, dict[str, str]]:
    """A user's mapping, for just the columns that it can have meant, and then our own merges.

    Each of `kinds` lists columns that share their labels. A key is OLD, or COLUMN:OLD.
    """
    changes: dict[str, dict[str, str]] = {name: {} for kind in kinds for name in kind}
    for key, new in relabel.items():
        scope, _, rest = key.partition(":")
        scoped = [name for name in changes if name.casefold() == scope.strip().casefold() and rest]
        hit = []
        for name in scoped or changes:
            labels = table[name].dropna().unique().tolist()
            if (old := label_named(rest if scoped else key, labels)) in labels:
                changes[name][text_of(old)] = text_of(new)
                hit.append(name)
        if sum(not set(kind).isdisjoint(hit) for kind in kinds) > 1:
            raise ValueError(
                f"The mapping of {key!r} would change each of {listing(hit)}. Name the column "
                f"that you mean, as in {hit[0]}:{key}."
            )
        if not hit:
            add_note(f"No label is spelled {key!r}, so its mapping did nothing.")
    for name in (kind[0] for kind in kinds if kind):  # the others are matched to its labels
        own = changes[name]
        merges = _merges(mapped(table[name], own) if own else table[name])
        changes[name] = merges | {old: merges.get(new, new) for old, new in own.items()}
    return {name: own for name, own in changes.items() if own}


def mapped(column: pd.Series, changes: Mapping[str, str]) -> pd.Series:
    labels = column.dropna().unique().tolist()
    texts = column.map({label: changes.get(text_of(label), text_of(label)) for label in labels})
    return numbers_if_plain(texts, FileFormat())


def group_named(name: Any, groups: Collection[Any]) -> Any:
    """As `label_named`. An intersection may also be spelled as it is shown, or with commas."""
    if (found := label_named(name, groups)) in list(groups):
        return found
    parts = name if isinstance(name, tuple | list) else re.split(r"\s*[×,]\s*", str(name))
    tuples = [group for group in groups if isinstance(group, tuple) and len(group) == len(parts)]
    wanted = tuple(map(label_named, parts, zip(*tuples, strict=True)))
    return wanted if wanted in tuples else name
