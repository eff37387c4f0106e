"""Cross-entropy plus a smooth penalty on the gap itself. It is not one of the paper's baselines."""

from torch import Tensor
from torch.nn import functional

from ufate.checks import check_lambda, check_positive
from ufate.methods.cross_entropy import CrossEntropy
from ufate.methods.extractors import Extractor
from ufate.methods.kernel.problem import Problem
from ufate.methods.rows import Rows


class GapPenalty(CrossEntropy):
    """It constrains its own head's decisions. Its features may still tell the groups apart."""

    def __init__(
        self, extractor: Extractor, problem: Problem, *, lam: float, sharpness: float
    ) -> None:
        check_lambda(lam)
        check_positive(sharpness=sharpness)
        super().__init__(extractor, problem)
        self.problem = problem
        self.lam = lam
        self.sharpness = sharpness

    def loss(self, batch: Rows) -> Tensor:
        z = self(batch)
        logits = self.classify(z, z)
        # Sharper than the probabilities, whose means can agree while the decisions' rates do not.
        decisions = (self.sharpness * logits).softmax(dim=1)
        groups = functional.one_hot(batch.s, self.problem.n_groups).float()
        strata = self.problem.strata[:, batch.y]
        gaps = [squared_gap(decisions, groups * in_stratum[:, None]) for in_stratum in strata]
        error = functional.cross_entropy(logits, batch.y)
        return (1 - self.lam) * error + self.lam * sum(gaps) / len(gaps)


def squared_gap(decisions: Tensor, members: Tensor) -> Tensor:
    """The squared distance of a group's rates from those of all, as a mean over the groups.

    `members` marks each row's group, and no group for a row outside the stratum. Only products of
    two different rows count, or a small group's sampling noise would be penalised as a gap.
    """
    sizes = members.sum(dim=0)
    overall = members.sum(dim=1) @ decisions / sizes.sum().clamp(min=1)
    deviations = decisions - overall
    products = (members.T @ deviations).square() - members.T @ deviations.square()
    by_group = products.sum(dim=1) / (sizes * (sizes - 1)).clamp(min=1)
    return by_group.sum() / (sizes > 1).sum().clamp(min=1)
