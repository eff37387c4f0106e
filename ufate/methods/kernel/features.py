"""Random Fourier features of a Gaussian kernel."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

BANDWIDTH_ROWS = 1000  # half a million pairs: plenty for a median


def median_bandwidth(sample: Tensor) -> float:
    """σ such that σ² is half the median squared distance between rows that differ."""
    distances = torch.pdist(sample.double())
    distances = distances[distances > 0]
    if len(distances) == 0:
        return 1.0  # equal rows give the same features at any bandwidth
    return float(distances.median()) / math.sqrt(2)


class RandomFeatures(nn.Module):
    """Φ(x), where Φ(x)·Φ(x') estimates exp(−‖x − x'‖² / 2σ²)."""

    frequencies: Tensor
    phases: Tensor
    centre: Tensor

    def __init__(self, width: int, dim: int, generator: torch.Generator | None = None) -> None:
        super().__init__()
        # Drawn on the CPU in float64, so that a seed gives one draw for every device and dtype.
        frequencies = torch.randn(width, dim, generator=generator, dtype=torch.float64)
        turns = torch.rand(dim, generator=generator, dtype=torch.float64)
        self.register_buffer("frequencies", frequencies)
        self.register_buffer("phases", 2 * math.pi * turns)
        self.register_buffer("centre", torch.zeros(width, dtype=torch.float64))

    def calibrate(self, sample: Tensor) -> None:
        """Set the bandwidth, once, from a sample of rows."""
        self.frequencies /= median_bandwidth(sample)
        # The kernel ignores a shift, and without one a large offset would swamp float32.
        self.centre = sample.mean(dim=0)

    def forward(self, rows: Tensor) -> Tensor:
        return self._angles(rows).cos_().mul_(self._scale)

    def linearised(self, rows: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """Φ without a gradient, and a function from U to Φ·U with the gradient in `rows`.

        Autograd would make several passes over a gradient of Φ's size, which this avoids.
        """
        angles = self._angles(rows.detach())
        phi = angles.cos().mul_(self._scale)

        def projected(directions: Tensor) -> Tensor:
            mixed = -self._scale * directions[:, :, None] * self.frequencies.T[:, None]
            slopes = (angles.sin() @ mixed.flatten(1)).view(len(rows), *mixed.shape[1:])
            # The second term is 0, but its gradient in `rows` is that of Φ·U.
            return phi @ directions + (slopes * (rows - rows.detach())[:, None]).sum(dim=2)

        return phi, projected

    @property
    def _scale(self) -> float:
        return math.sqrt(2 / len(self.phases))

    def _angles(self, rows: Tensor) -> Tensor:
        centred = (rows - self.centre).to(self.phases.dtype)
        # The phases are the frequency of a column of ones, which saves a pass to add them.
        waves = torch.cat([self.frequencies, self.phases[None]])
        return nn.functional.pad(centred, (0, 1), value=1) @ waves
