"""The groups that are compared: the intersection of the sensitive columns, or each column's own.

A task codes each row by its subgroup, which is its value in every sensitive column. A group is a
set of subgroups, and an attribute is a set of groups that share no row.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ufate.metrics.labels import group_name

Mask = NDArray[np.bool_]

UNKNOWN = "(unknown)"  # in place of a sensitive column's missing value


class Attribute(NamedTuple):
    title: str  # its column, or its columns joined by ×
    names: list[Any]  # of its groups, the unknown ones too
    members: Mask  # [group, subgroup]
    reference: Any  # the name of the group that each other is compared with, or None

    @property
    def known(self) -> Mask:
        parts_of_names = [name if isinstance(name, tuple) else (name,) for name in self.names]
        return np.array([UNKNOWN not in parts for parts in parts_of_names])


@dataclass(frozen=True, eq=False)
class Groups:
    subgroups: tuple[Any, ...]  # with several columns, each name is a tuple
    columns: tuple[str, ...] = ("group",)
    references: tuple[Any, ...] = (None,)  # for each column
    separately: bool = False

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Each column alone if there are several, and last their intersection."""
        identity = np.eye(len(self.subgroups), dtype=bool)
        if len(self.columns) == 1:
            return [Attribute(self.columns[0], list(self.subgroups), identity, self.references[0])]
        attributes = []
        for place, (column, reference) in enumerate(
            zip(self.columns, self.references, strict=True)
        ):
            values = [subgroup[place] for subgroup in self.subgroups]
            names = sorted(dict.fromkeys(values), key=lambda name: name == UNKNOWN)  # that last
            members = np.array([[value == name for value in values] for name in names])
            attributes.append(Attribute(column, names, members, reference))
        intersection = Attribute(
            title=group_name(self.columns),
            names=list(self.subgroups),
            members=identity,
            reference=self.references if self.references in self.subgroups else None,
        )
        return [*attributes, intersection]

    @cached_property
    def compared(self) -> list[Attribute]:
        if self.separately and len(self.columns) > 1:
            return self.attributes[:-1]
        return self.attributes[-1:]

    # The rest have an entry for each known group of the compared attributes, in that order.

    @cached_property
    def names(self) -> list[Any]:
        if len(self.compared) > 1:
            return [f"{attribute.title} = {name}" for attribute, name in self._known]
        return [name for _, name in self._known]

    @cached_property
    def members(self) -> Mask:
        return np.concatenate([attribute.members[attribute.known] for attribute in self.compared])

    @cached_property
    def attribute_of(self) -> np.ndarray:
        n_groups = [attribute.known.sum() for attribute in self.compared]
        return np.repeat(range(len(self.compared)), n_groups)

    @cached_property
    def is_reference(self) -> Mask:
        return np.array([name == attribute.reference for attribute, name in self._known])

    @cached_property
    def _known(self) -> list[tuple[Attribute, Any]]:
        return [
            (attribute, attribute.names[index])
            for attribute in self.compared
            for index in np.flatnonzero(attribute.known)
        ]
