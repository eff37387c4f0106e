"""What a representation must be independent of, and where.

The kernel on S is held as a factor F with one row a group: k(s, s') = F[s]·F[s'].
"""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ufate.checks import check_choice, listing
from ufate.inputs.task import Task
from ufate.methods.kernel.features import BANDWIDTH_ROWS, median_bandwidth
from ufate.metrics.labels import Labels
from ufate.metrics.strata import strata_of

KERNELS = ("categorical", "gaussian")


@dataclass(frozen=True, eq=False)
class Problem:
    strata: Tensor  # [stratum, class]: whether the class's rows belong to the stratum
    group_factor: Tensor  # [group, k]: a factor of the kernel on S

    @classmethod
    def of(cls, task: Task, notion: str, sensitive_kernel: str, device: torch.device) -> Self:
        strata = torch.from_numpy(strata_of(notion, task.y.names, task.target.positive))
        return cls(strata.to(device), group_factor(task.s, sensitive_kernel).to(device))

    @property
    def n_classes(self) -> int:
        return self.strata.shape[1]

    @property
    def n_groups(self) -> int:
        return self.group_factor.shape[0]


def is_continuous(sensitive_kernel: str) -> bool:
    check_choice("sensitive_kernel", sensitive_kernel, KERNELS)
    return sensitive_kernel == "gaussian"


def group_factor(s: Labels, kernel: str) -> Tensor:
    if not is_continuous(kernel):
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
