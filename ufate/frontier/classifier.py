"""Classifiers, and their file. A classifier holds no row of its task."""

from collections.abc import Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ufate import formats, storage
from ufate.checks import check_lengths, check_whole
from ufate.frontier.description import AboutScorecard, Column, Description, with_importances
from ufate.frontier.predictors import (
    EnsemblePredictor,
    Predictor,
    ScorecardPredictor,
    restored_predictor,
)
from ufate.frontier.rule import key_uniforms, row_uniforms, sampled_decisions
from ufate.inputs.backbone import Backbone, Images, Location, image_files
from ufate.inputs.drift import DriftCheck, check_new_rows
from ufate.inputs.frames import check_aligned, one_column
from ufate.inputs.split import stream
from ufate.inputs.summary import Summary
from ufate.metrics.intervals import Floats
from ufate.metrics.scope import Scope
from ufate.metrics.scores import AnyScore, restored_score
from ufate.notes import discarded_notes

KIND = "classifier"  # in its file's header
REASONS = 4  # by default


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


class FittedClassifier(RandomisedClassifier):
    """A classifier of the DST. It predicts from X alone. Under squared error its decisions are
    numbers, and `classes_` are the levels that they take."""

    def __init__(
        self,
        predictor: Predictor,
        classes: Sequence[Any],
        description: Description,
        fitted: Summary,
        seed: int,
        sample: pd.DataFrame | None = None,
    ) -> None:
        """With a `sample` of the fitted rows, the description's importances are yet to be found."""
        super().__init__(classes, seed)
        self.predictor = predictor
        self.fitted = fitted
        self._description = description
        self._sample = sample

    @property
    def description(self) -> Description:
        """Its tolerance, how likely it is to miss it, and the columns that it reads."""
        self._find_importances()
        return self._description

    def __getstate__(self) -> dict[str, Any]:
        self._find_importances()  # so that a pickle holds no row either
        return self.__dict__

    def _find_importances(self) -> None:
        """Only on demand, since they take as long as deciding a thousand rows for each column."""
        if self._sample is None:
            return
        levels = self.classes_ if self._description.units.is_error else None
        with discarded_notes():
            columns = with_importances(
                self._description.columns, self.predictor.smooth_proba, self._sample, levels
            )
        self._description, self._sample = self._description._replace(columns=columns), None

    @property
    def estimate(self) -> AnyScore:
        """Its accuracy or RMSE, unfairness and utility, with 95% intervals, from all rows."""
        return self._description.estimate

    @property
    def split_share(self) -> float:
        """The share of rows that are near ties, decided by a hash of their values. Often 0."""
        return self._description.split_share

    def drift_check(self) -> DriftCheck:
        return DriftCheck(self.fitted, self.predictor.tokens)

    def changed_share(self, features: pd.DataFrame, other: pd.DataFrame) -> float:
        """Of its decisions. A numeric one counts if it moves by a good part of their spread."""
        moves = self.predictor.smooth_proba(features) - self.predictor.smooth_proba(other)
        if self._description.units.is_error:
            return float(np.mean(abs(moves @ self.classes_) > self.classes_.std() / 4))
        return float(abs(moves).sum(axis=1).mean() / 2)

    def _check(self, features: pd.DataFrame, allow_drift: bool) -> None:
        tokens = self.predictor.tokens
        check_new_rows(self.fitted, tokens, features, allow_drift, self.changed_share)

    def decisions(self, proba: Floats, keys: pd.Series | None = None) -> np.ndarray:
        if keys is None:
            if self.predictor.deterministic:
                return self.classes_[proba.argmax(axis=1)]
            return self._draw(proba)
        check_lengths(X=proba, key=keys)
        return self.classes_[sampled_decisions(proba, key_uniforms(keys))]

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file that `ufate.load_classifier` opens. It replaces only such a file."""
        path = Path(path)
        check_replaceable(path)
        description = self.description._asdict()
        description["scope"] = (
            None if self.description.scope is None else asdict(self.description.scope)
        )
        content = {
            "kind": KIND,
            **self.predictor.stored(),
            "classes": self.classes_.tolist(),
            "description": description,
            "fitted": self.fitted,
            "seed": self._seed,
        }
        storage.write_nested(path, storage.provenance({}) | content)


class TableClassifier(FittedClassifier):
    def predict_proba(self, X: Any, *, scores: Any = None, allow_drift: bool = False) -> Floats:
        """The probability of each decision, in the order of `classes_`, and not of each class."""
        return self.predictor.proba(self._features(X, scores, allow_drift))

    def predict(self, X: Any, *, scores: Any = None, allow_drift: bool = False) -> np.ndarray:
        """A decision for each row.

        Args:
            scores: For a study that was given the scores of a model of your own.
            allow_drift: Only warn of rows that are plainly unlike the fitted ones.
        """
        return self.decisions(self.predict_proba(X, scores=scores, allow_drift=allow_drift))

    def predict_by_key(
        self, X: Any, key: Any, *, scores: Any = None, allow_drift: bool = False
    ) -> np.ndarray:
        """A hash of each row's key, such as a person's number, stands in for its random draw."""
        check_aligned({"X": X, "key": key})
        proba = self.predict_proba(X, scores=scores, allow_drift=allow_drift)
        return self.decisions(proba, one_column(key, "key"))

    def _features(self, X: Any, scores: Any, allow_drift: bool) -> pd.DataFrame:
        features = self.predictor.reader.of_arrays(X, scores)
        self._check(features, allow_drift)
        return features


class ScorecardClassifier(TableClassifier):
    """A sum of points. It needs only the columns that give any."""

    predictor: ScorecardPredictor

    @property
    def points(self) -> pd.DataFrame:
        """Each feature's bands and their points, and its typical points for `reasons`."""
        return self.predictor.card.table

    @property
    def favorable(self) -> Any:
        """The decision that a high score gets."""
        return self.classes_[self.predictor.card.favorable]

    @property
    def cutoff(self) -> int:
        """The least score that gets the favourable decision."""
        return self.predictor.card.cutoff

    def decision_function(
        self, X: Any, *, scores: Any = None, allow_drift: bool = False
    ) -> np.ndarray:
        """Each row's score, which is the sum of its points. The arguments are `predict`'s."""
        return self.predictor.card.scores(self._features(X, scores, allow_drift))

    def reasons(
        self, X: Any, count: int = REASONS, *, scores: Any = None, allow_drift: bool = False
    ) -> pd.DataFrame:
        """For each unfavourable decision, the features that cost it most points, against the
        typical points of a row that gets the favourable one. Other cells are None."""
        reasons = self.predictor.card.reasons(self._features(X, scores, allow_drift), count)
        return reasons.set_axis(X.index) if isinstance(X, pd.DataFrame) else reasons


class ImageClassifier(FittedClassifier):
    """Of a study on a frozen backbone, which embeds the new images too."""

    predictor: EnsemblePredictor

    def predict_proba(
        self, images: Images, *, backbone: Location | None = None, allow_drift: bool = False
    ) -> pd.DataFrame:
        """The probability of each decision, by the files' names. The arguments are `predict`'s."""
        files = image_files(images)
        features = self.embedded(files, backbone)
        self._check(features, allow_drift)
        return pd.DataFrame(self.proba(files, features), features.index, self.classes_)

    def predict(
        self, images: Images, *, backbone: Location | None = None, allow_drift: bool = False
    ) -> pd.Series:
        """A decision for each image, by its file's name.

        Args:
            images: A folder, which is searched at any depth, or a list of files.
            backbone: A folder with the backbone's checkpoint, if it is not to be downloaded.
            allow_drift: Only warn of images whose features are plainly unlike the fitted ones.
        """
        proba = self.predict_proba(images, backbone=backbone, allow_drift=allow_drift)
        decisions = self.decisions(proba.to_numpy())
        return pd.Series(decisions, proba.index.rename("file"), name="decision")

    def embedded(self, files: dict[str, Path], checkpoint: Location | None) -> pd.DataFrame:
        assert self._description.backbone is not None
        return self._description.backbone.features(files, checkpoint)

    def proba(self, files: dict[str, Path], features: pd.DataFrame) -> Floats:
        """Ties are broken by a file's bytes, since the last digits of its features may vary."""
        model, policy = self.predictor
        uniforms = None
        if policy.breaks_ties:
            uniforms = row_uniforms(pd.DataFrame({"bytes": map(storage.sha256, files.values())}))
        return policy.of_posterior(model(features), uniforms)


def classifier_type(predictor: Predictor) -> type[TableClassifier | ImageClassifier]:
    if isinstance(predictor, ScorecardPredictor):
        return ScorecardClassifier
    return ImageClassifier if predictor.model.backbone else TableClassifier


def load_classifier(path: str | PathLike[str]) -> TableClassifier | ImageClassifier:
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
    predictor = restored_predictor(stored)
    return classifier_type(predictor)(
        predictor=predictor,
        classes=stored["classes"],
        description=_restored_description(stored["description"]),
        fitted=Summary.restored(stored["fitted"]),
        seed=stored["seed"],
    )


def _restored_description(stored: dict[str, Any]) -> Description:
    return Description(**stored)._replace(
        estimate=restored_score(stored["estimate"]),
        columns=[Column(*fields) for fields in stored["columns"]],
        scope=None if stored["scope"] is None else Scope(**stored["scope"]),
        backbone=Backbone(*stored["backbone"]) if stored["backbone"] else None,
        scorecard=AboutScorecard(*stored["scorecard"]) if stored["scorecard"] else None,
    )


def check_replaceable(path: Path) -> None:
    if path.exists() and not _holds_a_classifier(path):
        raise ValueError(f"{path} is not a saved classifier, so it is not replaced.")


def _holds_a_classifier(path: Path) -> bool:
    try:
        return storage.read_nested(path).get("kind") == KIND
    except (ValueError, OSError):
        return False
