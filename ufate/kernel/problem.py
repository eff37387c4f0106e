"""What a representation must be independent of, and where.

The kernel on S is held as a factor F with one row a group: k(s, s') = F[s]·F[s'].
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ufate.core.checks import check_choice, listing
from ufate.core.labels import Codes, Labels, as_frame, encode_groups, recode_groups
from ufate.core.notion import strata_of
from ufate.kernel.features import BANDWIDTH_ROWS, median_bandwidth

KERNELS = ("categorical", "gaussian")
MOST_LEVELS = 512


@dataclass(frozen=True, eq=False)
class Problem:
    strata: Tensor  # [stratum, class]: whether the class's rows belong to the stratum
    group_factor: Tensor  # [group, k]: a factor of the kernel on S

    @classmethod
    def of(
        cls,
        y: Labels,
        s: Labels,
        *,
        notion: str,
        positive: int | None,
        sensitive_kernel: str,
        device: torch.device,
    ) -> Self:
        strata = torch.from_numpy(strata_of(notion, y.names, positive))
        return cls(strata.to(device), group_factor(s, sensitive_kernel).to(device))

    @property
    def n_classes(self) -> int:
        return self.strata.shape[1]

    @property
    def n_groups(self) -> int:
        return self.group_factor.shape[0]


def encode_sensitive(values: Any, kernel: str) -> Labels:
    """Groups, or for the Gaussian kernel the levels of one numeric column."""
    check_choice("sensitive_kernel", kernel, KERNELS)
    if kernel == "categorical":
        return encode_groups(values)
    numbers = _numeric_column(values)
    levels = np.unique(numbers)
    if len(levels) == 1:
        raise ValueError(f"sensitive_features has only one group, {levels[0]}; two are needed.")
    if len(levels) > MOST_LEVELS:
        # Quantiles resolve the bulk, and an even grid the tails.
        shares = np.linspace(0, 1, MOST_LEVELS // 2)
        levels = np.union1d(np.quantile(numbers, shares), levels[0] + shares * np.ptp(levels))
    names = tuple(levels.tolist())
    return Labels(_nearest_level(numbers, names), names)


def recode_sensitive(values: Any, names: tuple[Any, ...], kernel: str) -> Codes:
    """New rows' codes among the groups or levels that `encode_sensitive` found."""
    if kernel == "categorical":
        return recode_groups(values, names, "sensitive_features")
    return _nearest_level(_numeric_column(values), names)


def group_factor(s: Labels, kernel: str) -> Tensor:
    check_choice("sensitive_kernel", kernel, KERNELS)
    if kernel == "categorical":
        return torch.eye(len(s.names), dtype=torch.float64)
    if not all(isinstance(name, Real) for name in s.names):
        raise ValueError(f"The Gaussian kernel needs numeric groups, not {listing(s.names)}.")
    levels = torch.tensor(s.names, dtype=torch.float64)
    # Evenly spaced quantiles stand in for a sample that needs no seed and holds both extremes.
    shares = np.linspace(0, 1, BANDWIDTH_ROWS)
    sample = levels[np.quantile(s.codes, shares, method="nearest").astype(np.int64)]
    bandwidth = median_bandwidth(sample[:, None])
    gram = torch.exp(-((levels[:, None] - levels) ** 2) / (2 * bandwidth**2))
    values, vectors = torch.linalg.eigh(gram)
    kept = values > 1e-12 * values[-1]
    return vectors[:, kept] * values[kept].sqrt()


def _numeric_column(values: Any) -> np.ndarray:
    frame = as_frame(values, "sensitive_features").infer_objects()
    if frame.shape[1] != 1 or not pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        raise ValueError("The Gaussian kernel needs sensitive_features to be one numeric column.")
    numbers = frame.iloc[:, 0].to_numpy(dtype=np.float64, na_value=np.nan)
    if missing := np.count_nonzero(~np.isfinite(numbers)):
        raise ValueError(f"sensitive_features is missing or infinite in {missing:,} rows.")
    return numbers


def _nearest_level(numbers: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    midpoints = (np.array(levels[1:]) + np.array(levels[:-1])) / 2
    return np.searchsorted(midpoints, numbers).astype(np.int16)
