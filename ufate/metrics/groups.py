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
        return np.array([UNKNOWN not in (n if isinstance(n, tuple) else (n,)) for n in self.names])


@dataclass(frozen=True, eq=False)
class Groups:
    subgroups: tuple[Any, ...]  # with several columns, each name is a tuple
    columns: tuple[str, ...] = ("group",)
    references: tuple[Any, ...] = (None,)  # for each column
    separately: bool = False

    @cached_property
    def attributes(self) -> list[Attribute]:
        """Each column alone if there are several, and last their intersection."""
        whole = np.eye(len(self.subgroups), dtype=bool)
        if len(self.columns) == 1:
            return [Attribute(self.columns[0], list(self.subgroups), whole, self.references[0])]
        found = []
        for place, (column, reference) in enumerate(
            zip(self.columns, self.references, strict=True)
        ):
            values = [subgroup[place] for subgroup in self.subgroups]
            names = sorted(dict.fromkeys(values), key=lambda name: name == UNKNOWN)
            members = np.array([[value == name for value in values] for name in names])
            found.append(Attribute(column, names, members, reference))
        joint = self.references if self.references in self.subgroups else None
        return [*found, Attribute(group_name(self.columns), list(self.subgroups), whole, joint)]

    @cached_property
    def compared(self) -> list[Attribute]:
        alone = self.separately and len(self.columns) > 1
        return self.attributes[:-1] if alone else self.attributes[-1:]

    # What follows is of the compared attributes' known groups, one attribute after another.

    @cached_property
    def names(self) -> list[Any]:
        several = len(self.compared) > 1
        return [f"{own.title} = {name}" if several else name for own, name in self._known]

    @cached_property
    def members(self) -> Mask:
        return np.concatenate([own.members[own.known] for own in self.compared])

    @cached_property
    def attribute_of(self) -> np.ndarray:
        return np.repeat(range(len(self.compared)), [own.known.sum() for own in self.compared])

    @cached_property
    def is_reference(self) -> Mask:
        return np.array([name == own.reference for own, name in self._known])

    @cached_property
    def _known(self) -> list[tuple[Attribute, Any]]:
        return [(own, own.names[i]) for own in self.compared for i in np.flatnonzero(own.known)]
