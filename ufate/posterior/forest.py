"""Boosted trees, evaluated all at once by the bit masks of Lucchese et al.'s QuickScorer (2015).

A tree's leaves are the bits of an integer. A column's value rules out the leaves on the far side
of each split on that column, and after the last column one bit is left. So a row takes one look-up
for each column, where LightGBM would follow unpredictable branches down each tree.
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
        sections = text.partition("end of trees")[0].split("\nTree=")
        header, *trees = [_fields(section) for section in sections]
        values = np.zeros((len(trees), MAX_LEAVES))
        by_column = defaultdict(list)
        for index, tree in enumerate(trees):
            values[index, : int(tree["num_leaves"])] = tree["leaf_value"].split()
            for column, split in _splits(index, tree):
                by_column[column].append(split)
        lookups = [_lookup(column, splits, len(trees)) for column, splits in by_column.items()]
        return cls(lookups, values, int(header["num_tree_per_iteration"]))

    def __call__(self, x: np.ndarray) -> Floats:
        n_trees = len(self.values)
        scores = np.empty((len(x), self.n_outputs))
        bins = [np.searchsorted(lookup.edges, x[:, lookup.column]) for lookup in self.lookups]
        # By output and then by round, so that the sums run along memory.
        first_leaves = MAX_LEAVES * np.arange(n_trees).reshape(-1, self.n_outputs).T
        batch_size = 1 + MASKS_AT_ONCE // n_trees
        for start in range(0, len(x), batch_size):
            rows = slice(start, start + batch_size)
            masks = np.full((len(x[rows]), n_trees), EVERY_LEAF)
            for lookup, column_bins in zip(self.lookups, bins, strict=True):
                masks &= lookup.possible.take(column_bins[rows], axis=0)
            leaves = np.bitwise_count(masks ^ (masks - 1)) - 1  # the lowest bit
            leaves = leaves.reshape(len(leaves), -1, self.n_outputs).swapaxes(1, 2)
            scores[rows] = self.values.take(np.add(leaves, first_leaves, order="C")).sum(axis=2)
        return scores


def _fields(section: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in section.splitlines() if "=" in line)


def _splits(index: int, tree: dict[str, str]) -> list[tuple[int, Node]]:
    """A tree's inner nodes, each with the column that it splits on."""

    def integers(key: str) -> list[int]:
        return [int(number) for number in tree.get(key, "").split()]

    columns = integers("split_feature")
    decision_types = integers("decision_type")
    left_children = integers("left_child")
    right_children = integers("right_child")
    set_starts = integers("cat_boundaries")
    set_words = integers("cat_threshold")  # the sets of categories, 32 bits to a word
    thresholds = [float(number) for number in tree["threshold"].split()]

    # As a child, LightGBM gives a leaf the number ~leaf.
    leaves_under = {~leaf: 1 << leaf for leaf in range(len(columns) + 1)}
    splits = []
    for node in reversed(range(len(columns))):  # a child comes after its parent
        left = leaves_under[left_children[node]]
        right = leaves_under[right_children[node]]
        leaves_under[node] = left | right
        categories = None
        is_categorical = decision_types[node] & 1
        if is_categorical:
            set_index = int(thresholds[node])
            words = set_words[set_starts[set_index] : set_starts[set_index + 1]]
            categories = sum(word << (32 * place) for place, word in enumerate(words))
        splits.append((columns[node], Node(index, thresholds[node], categories, left, right)))
    return splits


def _lookup(column: int, splits: list[Node], n_trees: int) -> Lookup:
    trees, thresholds, categories, lefts, rights = zip(*splits, strict=True)
    if categories[0] is None:
        edges = np.unique(thresholds)
        goes_left = np.append(edges, np.inf)[:, None] <= np.array(thresholds)
    else:  # the code −1, and any beyond those named, goes right
        n_bytes = max(categories).bit_length() // 8 + 2
        packed = b"".join((codes << 1).to_bytes(n_bytes, "little") for codes in categories)
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        edges = np.arange(-1.0, 8 * n_bytes - 2)
        goes_left = bits.reshape(len(splits), -1).T == 1
    kept = ~np.where(goes_left, np.array(rights, np.uint32), np.array(lefts, np.uint32))
    splitting_trees, first_splits = np.unique(trees, return_index=True)
    possible = np.full((len(kept), n_trees), EVERY_LEAF)
    possible[:, splitting_trees] = np.bitwise_and.reduceat(kept, first_splits, axis=1)
    return Lookup(column, edges, possible)
