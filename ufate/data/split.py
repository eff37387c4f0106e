"""The three-way split: training rows fit, validation rows choose and test rows score."""

import numpy as np

from ufate.data.labels import Codes, Labels

PARTS = ("train", "validation", "test")


def split_rows(y: Labels, s: Labels, *, validation: float, test: float, seed: int) -> Codes:
    """Each row's index into PARTS. Every (class, group) cell is split in the same shares."""
    if not (validation > 0 and test > 0 and validation + test < 1):
        raise ValueError(
            f"The validation share ({validation}) and the test share ({test}) must be positive "
            "and leave rows to train on."
        )
    generator = np.random.default_rng(seed)
    cells = np.ravel_multi_index((y.codes, s.codes), (len(y.names), len(s.names)))
    sizes = np.bincount(cells)
    order = np.lexsort((generator.random(len(cells)), cells))
    rank = order.argsort() - (sizes.cumsum() - sizes)[cells]
    # A random offset for each cell rounds up as often as down, so small cells favour no part.
    position = (rank + generator.random(len(sizes))[cells]) / sizes[cells]
    parts = np.digitize(position, [1 - validation - test, 1 - test]).astype(np.int8)
    for code, part in enumerate(PARTS):
        rows = parts == code
        if len(np.unique(y.codes[rows])) < len(y.names) or len(np.unique(s.codes[rows])) < 2:
            raise ValueError(
                f"Too few rows to split: the {rows.sum():,} {part} rows lack a class or have "
                "only one group."
            )
    return parts
