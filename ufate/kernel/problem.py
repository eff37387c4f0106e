"""What a representation must be independent of, and where."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ufate.data.labels import Labels
from ufate.fairness.notions import strata_of
from ufate.kernel.sensitive import group_factor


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
