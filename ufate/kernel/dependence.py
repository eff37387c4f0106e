"""The paper's dependence measure, estimated on a minibatch."""

from torch import Tensor

FEWEST_ROWS = 4


def dependence(z: Tensor, factor: Tensor) -> Tensor:
    """An unbiased estimate of ‖Cov(Z, F)‖², where F holds each row's kernel factor.

    Eq. 4 pairs every row with itself, a bias that on a minibatch can exceed the signal. This is
    the U-statistic over distinct rows, in a form that needs no n × n matrix. It can be negative.
    With fewer than four rows there is no such estimate, and the result is 0.
    """
    n = len(z)
    if n < FEWEST_ROWS:
        return z.sum() * 0
    z, factor = z - z.mean(dim=0), factor - factor.mean(dim=0)
    z_norms, factor_norms = z.square().sum(dim=1), factor.square().sum(dim=1)
    own_pairs = factor_norms * (n / (n - 2)) - factor_norms.sum() / ((n - 1) * (n - 2))
    return ((z.T @ factor).square().sum() - z_norms @ own_pairs) / (n * (n - 3))
