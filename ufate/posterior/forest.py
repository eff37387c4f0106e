"""Boosted trees, evaluated all at once by the bit masks of Lucchese et al.'s QuickScorer (2015).

A tree's leaves are the bits of an integer. A column's value rules out the leaves on the far side
of each split on that column, and when every column has had its say one bit is left. So a row takes
a look-up for each column, where LightGBM would follow its unpredictable way down each tree.
A classifier decides about 4 times as fast with it (benchmarks/plumbing.py).
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ufate.metrics.intervals import Floats

MAX_LEAVES = 32
MASKS_AT_ONCE = 2**16  # of rows × trees, so that they stay in the processor's cache
EVERY_LEAF = np.uint32(2**MAX_LEAVES - 1)


class Node(NamedTuple):
    tree: int
    threshold: float  # a number up to this goes left
    categories: int | None  # or these codes do, a bit each
    left: int  # the leaves on that side, a bit each
    right: int


class Lookup(NamedTuple):
    column: int
    edges: Floats
    possible: np.ndarray  # [the edges below a value, tree]: the leaves that it does not rule out


@dataclass(frozen=True, eq=False)
class Forest:
    """Calling it gives the raw scores [row, output] of rows without missing values."""

    lookups: list[Lookup]
    values: Floats  # [tree, leaf]
    n_outputs: int

    @classmethod
    def of(cls, text: str) -> Self:
        """From LightGBM's text format."""
        header, *trees = (
            dict(line.split("=", 1) for line in part.splitlines() if "=" in line)
            for part in text.partition("end of trees")[0].split("\nTree=")
        )
        values, splits = np.zeros((len(trees), MAX_LEAVES)), defaultdict(list)
        for index, tree in enumerate(trees):
            values[index, : int(tree["num_leaves"])] = tree["leaf_value"].split()
            for column, split in _splits(index, tree):
                splits[column].append(split)
        lookups = [_lookup(column, own, len(trees)) for column, own in splits.items()]
        return cls(lookups, values, int(header["num_tree_per_iteration"]))

    def __call__(self, x: np.ndarray) -> Floats:
        n_trees, scores = len(self.values), np.empty((len(x), self.n_outputs))
        bins = [np.searchsorted(each.edges, x[:, each.column]) for each in self.lookups]
        # By output and then by round, so that the sums run along memory.
        first_leaves = MAX_LEAVES * np.arange(n_trees).reshape(-1, self.n_outputs).T
        for start in range(0, len(x), step := 1 + MASKS_AT_ONCE // n_trees):
            rows = slice(start, start + step)
            masks = np.full((len(x[rows]), n_trees), EVERY_LEAF)
            for lookup, own in zip(self.lookups, bins, strict=True):
                masks &= lookup.possible.take(own[rows], axis=0)
            leaves = np.bitwise_count(masks ^ (masks - 1)) - 1  # the lowest bit
            leaves = leaves.reshape(len(leaves), -1, self.n_outputs).swapaxes(1, 2)
            scores[rows] = self.values.take(np.add(leaves, first_leaves, order="C")).sum(axis=2)
        return scores


def _splits(index: int, tree: dict[str, str]) -> list[tuple[int, Node]]:
    """Each with its column."""
    columns, kinds, lefts, rights, starts, words = (
        [int(number) for number in tree.get(key, "").split()]
        for key in (
            *("split_feature", "decision_type", "left_child", "right_child"),
            *("cat_boundaries", "cat_threshold"),
        )
    )
    thresholds = [float(number) for number in tree["threshold"].split()]
    leaves_under = {~leaf: 1 << leaf for leaf in range(len(columns) + 1)}  # as LightGBM counts them
    found = []
    for node in reversed(range(len(columns))):  # a child comes after its parent
        left, right = leaves_under[lefts[node]], leaves_under[rights[node]]
        leaves_under[node], categories = left | right, None
        if kinds[node] & 1:  # its threshold is then the number of its set of categories
            first, last = starts[int(thresholds[node]) :][:2]
            categories = sum(word << 32 * place for place, word in enumerate(words[first:last]))
        found.append((columns[node], Node(index, thresholds[node], categories, left, right)))
    return found


def _lookup(column: int, splits: list[Node], n_trees: int) -> Lookup:
    trees, thresholds, categories, lefts, rights = zip(*splits, strict=True)
    if categories[0] is None:
        edges = np.unique(thresholds)
        goes_left = np.append(edges, np.inf)[:, None] <= np.array(thresholds)
    else:  # the code −1, and any beyond those named, goes right
        size = max(categories).bit_length() // 8 + 2
        packed = b"".join((each << 1).to_bytes(size, "little") for each in categories)
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        edges, goes_left = np.arange(-1.0, 8 * size - 2), bits.reshape(len(splits), -1).T == 1
    kept = ~np.where(goes_left, np.array(rights, np.uint32), np.array(lefts, np.uint32))
    users, first_splits = np.unique(trees, return_index=True)
    possible = np.full((len(kept), n_trees), EVERY_LEAF)
    possible[:, users] = np.bitwise_and.reduceat(kept, first_splits, axis=1)
    return Lookup(column, edges, possible)
