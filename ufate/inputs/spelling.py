"""Labels as people type them: what is one label, what only looks like two, and their mapping."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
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

# Punctuation that tells no two labels apart. Signs and comparisons do: "A+" and "A-", ">50K".
IGNORED_MARKS = re.compile(r"""[\s_!'"]|(?<!\d)[.,;:]|[.,;:](?!\d)|(?<=[^\W\d])-(?=[^\W\d])""")
# (negative, positive). 0 and 1 also match False and True; 1 and 2 could be either way round.
EVIDENT_PAIRS = [(0, 1), (-1, 1), ("0", "1"), ("no", "yes"), ("false", "true")]
FIX_MAP = "map one to the other with relabel (--map OLD=NEW)"
FIX_MISSING = "list it under missing (--missing)"


def text_of(label: Any) -> str:
    whole = isinstance(label, float | np.floating) and label.is_integer()
    return str(int(label) if whole else label)


def check_spelling(column: pd.Series, name: str) -> None:
    labels = [label for label in column.dropna().unique() if isinstance(label, str)]
    alike = defaultdict(list)
    for label in labels:
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
        alike[IGNORED_MARKS.sub("", visible).casefold()].append(label)
    twins = [" and ".join(map(repr, variants)) for variants in alike.values() if len(variants) > 1]
    if twins:
        raise ValueError(
            f"{name} has labels that differ only in punctuation: {'; '.join(twins[:4])}. "
            f"To make them one, {FIX_MAP}."
        )
    for label in labels:
        if label.casefold() in MISSING_MARKS:
            other_labels = tuple(other for other in labels if other != label)
            if positive_class(other_labels) is not None:
                raise ValueError(
                    f"{name} has {label!r} beside {listing(other_labels)}. If it marks a missing "
                    f"value, {FIX_MISSING}. If it is a label, give it a name with relabel (--map)."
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
    by_text = {text_of(label): label for label in labels}
    if text in by_text:
        return by_text[text]

    spellings = [_folded(text)]
    # YAML reads yes as True, and a config's keys come back as text.
    if text == "True":
        spellings.append("yes")
    elif text == "False":
        spellings.append("no")
    if re.fullmatch(NUMBER, text) and not any(isinstance(label, str) for label in labels):
        spellings.append(text_of(number_of(text)))

    by_folded_text = {_folded(spelling): label for spelling, label in by_text.items()}
    for spelling in spellings:
        if spelling in by_folded_text:
            return by_folded_text[spelling]
    return name


def _folded(label: str) -> str:
    """Without its letter case and its spaces, but for those between digits."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(label.split())).casefold()


def _merges(column: pd.Series) -> dict[str, str]:
    """Maps each label that differs from a commoner one only in letter case or spaces to it."""
    if column.dtype.kind != "O" or holds_vectors(column):
        return {}
    sizes = {
        label: size
        for label, size in column.value_counts().items()
        if size > 0 and isinstance(label, str)
    }
    commonest: dict[str, str] = {}
    merges = {}
    for label in sorted(sizes, key=lambda label: (-sizes[label], label)):
        merged = commonest.setdefault(_folded(label), label)
        if merged != label:
            merges[label] = merged

    if merges:
        pairs = [f"{old!r} as {new!r}" for old, new in merges.items()]
        shown = ", ".join(pairs[:4])
        if len(pairs) > 4:
            shown += " and so on"
        add_note(
            f"In the column {column.name!r}, labels that differ only in letter case or spaces were "
            f"merged, reading {shown}. To keep two apart, rename one (--map)."
        )
    return merges


def label_changes(
    table: pd.DataFrame, relabel: Mapping[str, Any], kinds: Sequence[Sequence[str]]
) -> dict[str, dict[str, str]]:
    """Each column's changes of label: the user's mapping, followed by our merges of spellings.

    Each of `kinds` lists columns that share their labels. A key of `relabel` is OLD, or COLUMN:OLD.
    """
    changes = requested_changes(table, relabel, kinds)
    for kind in kinds:
        if not kind:
            continue
        name = kind[0]  # the other columns are matched to its labels later
        requested = changes[name]
        merges = _merges(mapped(table[name], requested) if requested else table[name])
        changes[name] = merges | {old: merges.get(new, new) for old, new in requested.items()}
    return {name: mapping for name, mapping in changes.items() if mapping}


def requested_changes(
    table: pd.DataFrame, relabel: Mapping[str, Any], kinds: Sequence[Sequence[str]]
) -> dict[str, dict[str, str]]:
    """The user's mapping, for just the columns that it can have meant."""
    changes: dict[str, dict[str, str]] = {name: {} for kind in kinds for name in kind}
    for key, new in relabel.items():
        prefix, _, typed_label = key.partition(":")
        columns = [name for name in changes if name.casefold() == prefix.strip().casefold()]
        if not (columns and typed_label):  # the key names no column, so all of it is the label
            columns = list(changes)
            typed_label = key

        changed = []
        for name in columns:
            labels = table[name].dropna().unique().tolist()
            old = label_named(typed_label, labels)
            if old in labels:
                changes[name][text_of(old)] = text_of(new)
                changed.append(name)

        changed_kinds = [kind for kind in kinds if any(name in changed for name in kind)]
        if len(changed_kinds) > 1:
            raise ValueError(
                f"The mapping of {key!r} would change each of {listing(changed)}. Name the column "
                f"that you mean, as in {changed[0]}:{key}."
            )
        if not changed:
            add_note(f"No label is spelled {key!r}, so its mapping did nothing.")
    return changes


def mapped(column: pd.Series, changes: Mapping[str, str]) -> pd.Series:
    labels = column.dropna().unique().tolist()
    texts = column.map({label: changes.get(text_of(label), text_of(label)) for label in labels})
    return numbers_if_plain(texts, FileFormat())


def group_named(name: Any, groups: Collection[Any]) -> Any:
    """As `label_named`. An intersection may also be spelled as it is shown, or with commas."""
    label = label_named(name, groups)
    if label in list(groups):
        return label
    parts = name if isinstance(name, tuple | list) else re.split(r"\s*[×,]\s*", str(name))
    tuples = [group for group in groups if isinstance(group, tuple) and len(group) == len(parts)]
    if not tuples:
        return name
    labels_by_column = zip(*tuples, strict=True)
    wanted = tuple(
        label_named(part, labels) for part, labels in zip(parts, labels_by_column, strict=True)
    )
    return wanted if wanted in tuples or isinstance(name, tuple) else name
