"""A policy: how a classifier turns a row's posterior or its score into a decision."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ufate.frontier.cutoffs import Cutoffs
from ufate.frontier.rule import Multipliers, Rule, row_uniforms
from ufate.metrics.intervals import Floats
from ufate.posterior.model import PosteriorModel


class Policy(NamedTuple):
    """A random mixture of rules or of cut-offs, each with its share."""

    rules: Sequence[tuple[float, Rule]] = ()
    cutoffs: Sequence[tuple[float, Cutoffs]] = ()  # in place of rules
    deterministic: bool = False
    breaks_ties: bool = False  # by a hash of a row's values, if deterministic

    def of_posterior(self, posterior: np.ndarray, uniforms: Floats | None = None) -> Floats:
        """The probability of each decision. Only one that breaks ties needs `uniforms`."""
        if self.deterministic:
            _, rule = self.rules[0]
            return rule.deterministic(posterior, uniforms if self.breaks_ties else None)
        return np.sum([share * rule.proba(posterior) for share, rule in self.rules], axis=0)

    def of_features(self, features: pd.DataFrame, model: PosteriorModel) -> Floats:
        if self.cutoffs:
            parts = [share * cutoffs.proba(features) for share, cutoffs in self.cutoffs]
            return np.sum(parts, axis=0)
        uniforms = row_uniforms(features) if self.breaks_ties else None
        return self.of_posterior(model(features), uniforms)

    def stored(self) -> dict[str, Any]:
        return self._asdict() | {"cutoffs": [(share, asdict(each)) for share, each in self.cutoffs]}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        rules = [
            (share, Rule(weights, Multipliers(*multipliers), *rest))
            for share, (weights, multipliers, *rest) in stored["rules"]
        ]
        cutoffs = [(share, Cutoffs(**fields)) for share, fields in stored["cutoffs"]]
        return cls(**stored)._replace(rules=rules, cutoffs=cutoffs)
