"""A user's mapping of labels, applied only to the columns that it can have meant."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ufate.checks import listing
from ufate.data.spelling import label_named, text_of


def relabelled(
    table: pd.DataFrame, relabel: Mapping[str, Any], kinds: Sequence[Sequence[str]]
) -> pd.DataFrame:
    """Each of `kinds` lists columns that share their labels. A key is OLD, or COLUMN:OLD."""
    changes: dict[str, dict[Any, str]] = {name: {} for kind in kinds for name in kind}
    for key, new in relabel.items():
        scope, _, rest = key.partition(":")
        scoped = [name for name in changes if name.casefold() == scope.strip().casefold() and rest]
        hit = []
        for name in scoped or changes:
            labels = table[name].dropna().unique().tolist()
            if (old := label_named(rest if scoped else key, labels)) in labels:
                changes[name][old] = text_of(new)
                hit.append(name)
        if sum(not set(kind).isdisjoint(hit) for kind in kinds) > 1:
            raise ValueError(
                f"The mapping of {key!r} would change each of {listing(hit)}. Name the column "
                f"that you mean, as in {hit[0]}:{key}."
            )
        if not hit:
            warnings.warn(f"No label is spelled {key!r}, so its mapping did nothing.", stacklevel=2)
    return table.assign(**{name: _mapped(table[name], own) for name, own in changes.items() if own})


def _mapped(column: pd.Series, changes: Mapping[Any, str]) -> pd.Series:
    labels = column.dropna().unique().tolist()
    texts = column.map({label: changes.get(label, text_of(label)) for label in labels})
    numbers = pd.to_numeric(texts.astype(object), errors="coerce")
    return numbers if numbers.count() == texts.count() else texts
