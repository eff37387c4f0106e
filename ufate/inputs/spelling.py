"""Labels as people type them: what is one label, what only looks like two, and their mapping."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from ufate.checks import listing, warn
from ufate.inputs.labels import positive_class
from ufate.inputs.values import MISSING_MARKS, FileFormat, numbers_if_plain

# Never signs or comparisons, which do tell "A+" from "A-" and ">50K" from "<=50K".
IGNORED_MARKS = re.compile(r"""[\s_!'"]|(?<!\d)[.,;:]|[.,;:](?!\d)|(?<=[^\W\d])-(?=[^\W\d])""")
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
            f"{name} has labels that differ only in case or punctuation: {'; '.join(twins[:4])}. "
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
            warn(f"{name} has the label {label!r}. If that marks a missing value, {FIX_MISSING}.")


def label_named(name: Any, labels: Collection[Any]) -> Any:
    """The label that a user means by this text or number, or else `name` as it is."""
    text = text_of(name).strip()
    exact = {text_of(label): label for label in labels}
    folded = {spelling.casefold(): label for spelling, label in exact.items()}
    # YAML reads yes as True, and a config's keys come back as text.
    spellings = [text.casefold(), *{"True": ["yes"], "False": ["no"]}.get(text, [])]
    return exact.get(text, next((folded[each] for each in spellings if each in folded), name))


def label_changes(
    table: pd.DataFrame, relabel: Mapping[str, Any], kinds: Sequence[Sequence[str]]
) -> dict[str, dict[str, str]]:
    """A user's mapping, for just the columns that it can have meant.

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
            warn(f"No label is spelled {key!r}, so its mapping did nothing.")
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
    wanted = [text_of(part).casefold() for part in parts]
    tuples = (group for group in groups if isinstance(group, tuple))
    return next((g for g in tuples if [text_of(p).casefold() for p in g] == wanted), name)
