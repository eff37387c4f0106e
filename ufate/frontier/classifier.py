"""Classifiers, and their file. A classifier holds no row of its task."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ufate import formats, storage
from ufate.checks import check_lengths, check_whole
from ufate.frontier.cutoffs import Cutoffs
from ufate.frontier.description import Column, Description
from ufate.frontier.rule import Multipliers, Rule, key_uniforms, row_uniforms, sampled_decisions
from ufate.inputs.drift import ColumnSummary, check_drift
from ufate.inputs.frames import check_aligned, one_column
from ufate.inputs.split import stream
from ufate.metrics.intervals import Floats
from ufate.metrics.scope import Scope
from ufate.metrics.scores import AnyScore, restored_score
from ufate.posterior.model import PosteriorModel

KIND = "classifier"  # in its file's header


class Policy(NamedTuple):
    """How a classifier decides: a random mixture of rules or of cut-offs, each with its share."""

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


class RandomisedClassifier:
    """One random stream runs through all calls.

    Restarting it at each call would give every row that is predicted alone the same draw, and the
    groups' rates would no longer be those of the curve.
    """

    def __init__(self, classes: Sequence[Any], seed: int) -> None:
        check_whole(0, seed=seed)
        self.classes_ = pd.Series(classes).to_numpy()
        self._seed = seed
        self._generator = stream(seed, "lots")  # under another name a seed would decide otherwise

    def _draw(self, proba: Floats) -> np.ndarray:
        return self.classes_[sampled_decisions(proba, self._generator.random(len(proba)))]


class RuleClassifier(RandomisedClassifier):
    """A classifier of the DST. It predicts from X alone. Under squared error its decisions are
    numbers, and `classes_` are the levels that they take.

    Attributes:
        description: Its tolerance, how likely it is to miss it, and the columns that it reads.
    """

    def __init__(
        self,
        model: PosteriorModel,
        classes: Sequence[Any],
        policy: Policy,
        description: Description,
        fitted: list[ColumnSummary],
        seed: int,
    ) -> None:
        super().__init__(classes, seed)
        self.model = model
        self.policy = policy
        self.description = description
        self.fitted = fitted

    @property
    def estimate(self) -> AnyScore:
        """Its accuracy or RMSE, unfairness and utility, with 95% intervals, from all rows."""
        return self.description.estimate

    @property
    def split_share(self) -> float:
        """The share of rows that are near ties, decided by a hash of their values. Often 0."""
        return self.description.split_share

    def predict_proba(self, X: Any, *, scores: Any = None, allow_drift: bool = False) -> Floats:
        """The probability of each decision, in the order of `classes_`, and not of each class."""
        features = self.model.features(X, scores)
        check_drift(self.fitted, features, allow_drift)
        return self.policy.of_features(features, self.model)

    def predict(self, X: Any, *, scores: Any = None, allow_drift: bool = False) -> np.ndarray:
        """A decision for each row.

        Args:
            scores: For a study that was given the scores of a model of your own.
            allow_drift: Only warn of a column that is plainly in other units, or wholly missing.
        """
        return self.decisions(self.predict_proba(X, scores=scores, allow_drift=allow_drift))

    def predict_by_key(
        self, X: Any, key: Any, *, scores: Any = None, allow_drift: bool = False
    ) -> np.ndarray:
        """A hash of each row's key, such as a person's number, stands in for its random draw."""
        check_aligned({"X": X, "key": key})
        proba = self.predict_proba(X, scores=scores, allow_drift=allow_drift)
        return self.decisions(proba, one_column(key, "key"))

    def decisions(self, proba: Floats, keys: pd.Series | None = None) -> np.ndarray:
        if keys is None:
            if self.policy.deterministic:
                return self.classes_[proba.argmax(axis=1)]
            return self._draw(proba)
        check_lengths(X=proba, key=keys)
        if keys.isna().any():
            raise ValueError(f"The key is missing in {keys.isna().sum():,} rows.")
        return self.classes_[sampled_decisions(proba, key_uniforms(keys))]

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file that `ufate.load_classifier` opens. It replaces only such a file."""
        path = Path(path)
        if path.exists() and not _holds_a_classifier(path):
            raise ValueError(f"{path} is not a saved classifier, so it is not replaced.")
        policy = self.policy._asdict()
        policy["cutoffs"] = [(share, asdict(cutoffs)) for share, cutoffs in self.policy.cutoffs]
        description = self.description._asdict()
        description["scope"] = (
            None if self.description.scope is None else asdict(self.description.scope)
        )
        content = {
            "kind": KIND,
            "model": self.model.stored(),
            "classes": self.classes_.tolist(),
            "policy": policy,
            "description": description,
            "fitted": self.fitted,
            "seed": self._seed,
        }
        storage.write_nested(path, storage.provenance({}) | content)


def load_classifier(path: str | PathLike[str]) -> RuleClassifier:
    """From what `ufate export` or a classifier's `save` wrote. A randomised one starts its seed's
    draws again.

    Example:
        >>> import numpy as np, tempfile, ufate
        >>> rng = np.random.default_rng(0)
        >>> X, group = rng.normal(size=(1000, 2)), rng.integers(2, size=1000)
        >>> dst = ufate.data_space_tradeoff(X, X[:, 0] > 0, sensitive_features=group, notion="dp")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     dst.classifier(0.2).save(f"{folder}/model.safetensors")
        ...     load_classifier(f"{folder}/model.safetensors").predict([[2.0, 0], [-2.0, 0]])
        array([ True, False])
    """
    stored = {} if Path(path).is_dir() else formats.read_classifier(Path(path))
    if stored.get("kind") != KIND:
        raise ValueError(f"{path} is not a saved classifier. `ufate export` makes one of a study.")
    return RuleClassifier(
        model=PosteriorModel.restored(stored["model"]),
        classes=stored["classes"],
        policy=_restored_policy(stored["policy"]),
        description=_restored_description(stored["description"]),
        fitted=[ColumnSummary(*fields) for fields in stored["fitted"]],
        seed=stored["seed"],
    )


def _restored_policy(stored: dict[str, Any]) -> Policy:
    rules = [
        (share, Rule(weights, Multipliers(*multipliers), *rest))
        for share, (weights, multipliers, *rest) in stored["rules"]
    ]
    cutoffs = [(share, Cutoffs(**fields)) for share, fields in stored["cutoffs"]]
    return Policy(**stored)._replace(rules=rules, cutoffs=cutoffs)


def _restored_description(stored: dict[str, Any]) -> Description:
    return Description(**stored)._replace(
        estimate=restored_score(stored["estimate"]),
        columns=[Column(*fields) for fields in stored["columns"]],
        scope=None if stored["scope"] is None else Scope(**stored["scope"]),
    )


def _holds_a_classifier(path: Path) -> bool:
    try:
        return storage.read_nested(path).get("kind") == KIND
    except (ValueError, OSError):
        return False
