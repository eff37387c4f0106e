"""Which column of a table plays which part in a task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Self

import pandas as pd

from ufate.checks import ErrorCollector, listing
from ufate.inputs.columns import FIX_HEADER, columns_named, folded
from ufate.inputs.kinds import without_identifiers
from ufate.inputs.spelling import label_changes, label_named, positive_class
from ufate.notes import add_note

NO_FEATURE = "No feature column is left to predict from, and there is no score."


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """The fields are the keys of a task in the config, which docs/config.md explains."""

    target: str | None  # only an audit may have none
    sensitive: Sequence[Mapping[str, Any]]  # {column, bins} entries, or one {column, continuous}
    positive: Any = None
    features: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    sensitive_as_input: bool = False
    split_column: str | None = None
    relabel: Mapping[str, Any] = field(default_factory=dict)
    drop_missing: bool = False
    groups: Sequence[Any] = ()  # to study; by default all
    weight: str | None = None
    clusters: Sequence[str] = ()
    scores: Sequence[str] = ()
    predictions: Sequence[str] = ()  # only in an audit, as are the next four
    control: Sequence[str] = ()
    count: str | None = None  # the column that says how many people each row stands for
    group_probabilities: Mapping[str, str] = field(default_factory=dict)  # each group's column
    thresholded: bool = False  # whether some predictions may be scores
    unknown_labels: Sequence[str] = ("unknown",)  # of no group, as a blank is. In lower case
    # The options imply these two.
    unknown_groups: bool = False  # keep the rows that lack a group, outside every comparison
    numeric: bool = False  # predictions are numbers. The target is a quantity or has two classes

    def resolved(self, table: pd.DataFrame, errors: ErrorCollector) -> Self:
        """With each column spelled as the table has it. One that is not there is an error.

        So that further errors can be found, a missing target or sensitive column keeps its name,
        and any other missing column is left out.
        """
        if not self.sensitive and not self.group_probabilities:
            raise ValueError("Name the column of groups (--sensitive).")
        if self.group_probabilities and (self.sensitive or self.groups or self.control):
            raise ValueError(
                "Groups that are known by their probabilities cannot be combined with --sensitive, "
                "--group or --control."
            )
        self._check_header(table)

        def columns(names: Iterable[str], role: str) -> list[str]:
            return columns_named(table, [name for name in names if name], role, errors)

        def column(name: str | None, role: str) -> str | None:
            matches = columns(_listed(name), role)
            return matches[0] if matches else None

        target = column(self.target, "The target column") or self.target
        sensitive = [
            {**entry, "column": column(entry["column"], "A sensitive column") or entry["column"]}
            for entry in self.sensitive
        ]
        features = self.features
        if features:  # None means every free column, and an empty list means none
            features = columns(features, "A feature column")
        return replace(
            self,
            target=target,
            sensitive=sensitive,
            features=features,
            exclude=columns(self.exclude, "An excluded column"),
            categorical=columns(self.categorical, "A categorical column"),
            split_column=column(self.split_column, "The split column"),
            weight=column(self.weight, "The weight column"),
            clusters=columns(self.clusters, "A cluster column"),
            scores=columns(self.scores, "A column of scores"),
            predictions=columns(self.predictions, "A prediction column"),
            control=columns(self.control, "A control column"),
            count=column(self.count, "The count column"),
            group_probabilities={
                group: found
                for group, name in self.group_probabilities.items()
                if (found := column(name, "A column of probabilities"))
            },
        )

    @property
    def roles(self) -> dict[str, list[str]]:
        return {
            "target": _listed(self.target),
            "sensitive": [entry["column"] for entry in self.sensitive],
            "split": _listed(self.split_column),
            "weight": _listed(self.weight),
            "cluster": list(self.clusters),
            "score": list(self.scores),
            "prediction": list(self.predictions),
            "control": list(self.control),
            "count": _listed(self.count),
            "probability": list(self.group_probabilities.values()),
            "excluded": list(self.exclude),
        }

    @property
    def named(self) -> list[str]:
        """The columns that have a role."""
        return [name for names in self.roles.values() for name in names]

    @property
    def label_columns(self) -> list[str]:
        return self.roles["target"] + self.roles["sensitive"] + self.roles["probability"]

    def label_changes(self, table: pd.DataFrame) -> dict[str, dict[str, str]]:
        roles = self.roles
        kinds = [roles["target"] + roles["prediction"]]  # these share their labels
        kinds += [[name] for name in roles["sensitive"]]
        present = [[name for name in kind if name in table] for kind in kinds]
        return label_changes(table, self.relabel, present)

    def complete_rows(self, column: pd.Series, role: str) -> pd.Series:
        """Rows with a missing value are dropped only if the user asked for that."""
        if n_missing := column.isna().sum():
            problem = f"{role} is missing in {n_missing:,} of {len(column):,} rows."
            if not self.drop_missing:
                raise ValueError(
                    f"{problem} Remove those rows, or for a file set drop_missing (--drop-missing)."
                )
            add_note(f"{problem} They are left out.")
        return column.dropna()

    def positive_code(self, labels: tuple[Any, ...]) -> int | None:
        named = None if self.positive is None else label_named(self.positive, labels)
        return positive_class(labels, named)

    def _check_header(self, table: pd.DataFrame) -> None:
        """Refuses a wrong header at once, since every other error would follow from it."""
        wanted = self.label_columns
        present = [folded(name) for name in table]
        # In a first row of data, a column's number may well be among the values.
        words = [folded(name) for name in wanted if not name.isdigit()]
        has_near_match = any(get_close_matches(word, present, cutoff=0.75) for word in words)
        has_all = all(folded(name) in present for name in wanted)
        if not (has_near_match or has_all):
            raise ValueError(
                f"The columns are {listing(table)}, and not {listing(wanted)}. {FIX_HEADER}"
            )

    def feature_names(self, table: pd.DataFrame) -> list[str]:
        roles = self.roles
        chosen = self.features
        if chosen is None:
            taken = {name for role, names in roles.items() if role != "score" for name in names}
            free = table[[name for name in table if name not in taken]]
            chosen = without_identifiers(free, [*self.scores, *self.categorical])
        wanted = {*chosen, *self.scores}
        if clash := wanted & {self.target, self.split_column}:
            raise ValueError(
                f"{listing(clash)} cannot be a feature: it is the target or the split."
            )
        if self.sensitive_as_input:
            wanted.update(roles["sensitive"])
        wanted -= set(self.exclude)
        feature_names = [name for name in table.columns if name in wanted]
        if not feature_names:
            raise ValueError(NO_FEATURE)
        return feature_names


def _listed(name: str | None) -> list[str]:
    return [name] if name else []
