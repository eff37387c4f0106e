"""Labels as people type them: what is one label, and what only looks like two."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import pandas as pd

from ufate.checks import listing
from ufate.data.labels import positive_class
from ufate.data.reader import MISSING_NUMBERS

# Never signs or comparisons, which do tell "A+" from "A-" and ">50K" from "<=50K".
IDLE_MARKS = re.compile(r"""[\s_!'"]|(?<!\d)[.,;:]|[.,;:](?!\d)|(?<=[^\W\d])-(?=[^\W\d])""")
MEND_MAP = "map one to the other with relabel (--map OLD=NEW)"
MEND_MISSING = "list it under missing (--missing)"


def text_of(label: Any) -> str:
    whole = isinstance(label, float) and label.is_integer()
    return str(int(label) if whole else label)


def label_column(column: pd.Series, relabel: Mapping[str, Any]) -> pd.Series:
    """With the user's mapping applied, and whole numbers as integers."""
    labels = column.dropna().unique().tolist()
    if any(text_of(label) in relabel for label in labels):
        mapped = {label: text_of(relabel.get(text_of(label), label)) for label in labels}
        column = column.map(mapped).astype(object)
        numbers = pd.to_numeric(column, errors="coerce")
        column = numbers if numbers.count() == column.count() else column
    whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if whole else column


def check_spelling(column: pd.Series, name: str) -> None:
    labels = [label for label in column.dropna().unique() if isinstance(label, str)]
    alike = defaultdict(list)
    for label in labels:
        visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label)))
        alike[IDLE_MARKS.sub("", visible).casefold()].append(label)
    if twins := [" and ".join(map(repr, each)) for each in alike.values() if len(each) > 1]:
        raise ValueError(
            f"{name} has labels that differ only in case or punctuation: {'; '.join(twins[:4])}. "
            f"To make them one, {MEND_MAP}."
        )
    for label in labels:
        if label.casefold() in MISSING_NUMBERS:
            others = tuple(other for other in labels if other != label)
            if positive_class(others) is not None:
                raise ValueError(
                    f"{name} has {label!r} beside {listing(others)}. If it marks a missing value, "
                    f"{MEND_MISSING}. If it is a label, give it a name with relabel (--map)."
                )
            warnings.warn(
                f"{name} has the label {label!r}. If that marks a missing value, {MEND_MISSING}.",
                stacklevel=2,
            )


def label_named(name: Any, labels: Iterable[Any]) -> Any:
    """The label that a user means by this text or number, or else `name` as it is."""
    spellings = {text_of(label).casefold(): label for label in labels}
    if isinstance(name, bool):  # YAML reads yes and true alike
        texts = ("true", "yes") if name else ("false", "no")
        return next((spellings[text] for text in texts if text in spellings), name)
    if isinstance(name, str | Real):
        return spellings.get(text_of(name).strip().casefold(), name)
    return name
