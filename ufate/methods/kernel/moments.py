"""Everything that the solver needs of the random features Φ, gathered in one streamed pass."""

from typing import Self

import torch
from torch import Tensor, nn

GRAM_BLOCK = 144  # columns of Φ in each partial product
ORIGIN_ROWS = 128  # the first rows, whose mean is the origin


class Moments(nn.Module):
    """ΦᵀΦ and the sum of Φ over each (class, group) cell, shared by every λ and notion.

    Products are formed in Φ's own dtype and added up in float64. They are taken around the first
    rows' mean, so that centring later subtracts no two large, nearly equal numbers.
    """

    counts: Tensor
    _sums: Tensor
    _upper_gram: Tensor
    _origin: Tensor

    def __init__(self, n_classes: int, n_groups: int, dim: int, device: torch.device) -> None:
        super().__init__()
        counts = torch.zeros(n_classes, n_groups, dtype=torch.float64, device=device)
        self.register_buffer("counts", counts)
        self.register_buffer("_sums", counts.new_zeros(n_classes, n_groups, dim))
        self.register_buffer("_upper_gram", counts.new_zeros(dim, dim))
        self.register_buffer("_origin", torch.zeros(dim, device=device))

    @torch.no_grad()
    def update(self, phi: Tensor, y: Tensor, s: Tensor, *, overwrite: bool = False) -> None:
        self._origin = torch.where(self.counts.any(), self._origin, phi[:ORIGIN_ROWS].mean(dim=0))
        phi = phi.sub_(self._origin) if overwrite else phi - self._origin
        self._add_gram(phi)
        cells = y * self.counts.shape[1] + s
        sums = self._sums.view(-1, phi.shape[1])
        sums += torch.zeros_like(sums, dtype=phi.dtype).index_add_(0, cells, phi)
        self.counts.view(-1).index_add_(0, cells, self.counts.new_ones(len(cells)))

    def _add_gram(self, phi: Tensor) -> None:
        """The product is symmetric, so its upper half will do."""
        if phi.is_cpu and torch.get_num_threads() == 1:
            # Only NumPy has a symmetric product. With several threads it would contend with torch.
            matrix = phi.numpy()
            self._upper_gram += torch.from_numpy(matrix.T @ matrix)
            return
        for start in range(0, phi.shape[1], GRAM_BLOCK):
            block = slice(start, start + GRAM_BLOCK)
            self._upper_gram[block, start:].add_((phi[:, start:].T @ phi[:, block]).T)

    def merge(self, other: Self) -> None:
        """Add the moments of other rows, which were taken around another origin."""
        shift = other._origin.double() - self._origin
        sums = other._sums + other.counts[:, :, None] * shift
        self._upper_gram.add_(other._upper_gram).addr_(shift, sums.sum(dim=(0, 1)))
        self._upper_gram.addr_(other._sums.sum(dim=(0, 1)), shift)
        self._sums += sums
        self.counts += other.counts

    def decay(self, factor: float) -> None:
        """Weigh down the rows seen so far, which makes these running moments."""
        for total in (self.counts, self._sums, self._upper_gram):
            total *= factor

    @property
    def mean(self) -> Tensor:
        return self._offset + self._origin

    @property
    def rounding(self) -> float:
        """The size of a covariance that rounding alone can give, as Φ's rows have about norm 1."""
        return 10 * torch.finfo(self._origin.dtype).eps

    def covariance(self) -> Tensor:
        """ΦᵀHΦ / n."""
        gram = self._upper_gram.triu()
        gram += gram.triu(1).T
        return gram.div_(self.counts.sum()).addr_(self._offset, self._offset, alpha=-1)

    def class_covariance(self) -> Tensor:
        """ΦᵀH·onehot(Y) / n."""
        return _covariance_with_one_hot(self._sums.sum(dim=1), self.counts.sum(dim=1))

    def group_covariance(self, stratum: Tensor) -> Tensor:
        """ΦᵀH·onehot(S) / n, over the rows of the classes that `stratum` marks."""
        sums = self._sums[stratum].sum(dim=0)
        counts = self.counts[stratum].sum(dim=0)
        return _covariance_with_one_hot(sums, counts)

    @property
    def _offset(self) -> Tensor:
        return self._sums.sum(dim=(0, 1)) / self.counts.sum()


def _covariance_with_one_hot(sums: Tensor, counts: Tensor) -> Tensor:
    # A stratum without rows has sums of zero, and so a covariance of zero.
    n_rows = counts.sum().clamp(min=torch.finfo(counts.dtype).tiny)
    return (sums - torch.outer(counts / n_rows, sums.sum(dim=0))).T / n_rows
