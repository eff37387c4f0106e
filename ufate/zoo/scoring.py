"""From a model's stored features to its prediction for every row."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ufate.checks import listing
from ufate.inputs.spelling import label_named
from ufate.inputs.task import Task
from ufate.metrics.labels import Codes
from ufate.zoo.failures import ModelError, blaming_the_model

INVERSE_PENALTIES = np.logspace(-4, 1, 11)


def checked_embeddings(path: Path, n_images: int) -> np.ndarray:
    with blaming_the_model():
        features = np.load(path, allow_pickle=False).astype(np.float32)
    if features.ndim != 2 or len(features) != n_images:
        raise ModelError(
            f"{path} has the shape {features.shape}. It needs a row for each of the dataset's "
            f"{n_images:,} images, in the order of rows.csv."
        )
    if not np.isfinite(features).all():
        raise ModelError(f"{path} has values that are not finite.")
    return features


def by_probe(x: np.ndarray, y: Codes, held: np.ndarray, test: np.ndarray, c: float | None) -> Codes:
    """A logistic regression on standardised features, as in the paper, and its codes for `test`.

    Without an inverse penalty `c`, it takes the one with the least log loss on the `held` rows.
    """
    scaler = StandardScaler().fit(x)
    x = scaler.transform(x)
    if c is None:
        c = _best_inverse_penalty(x, y, held)
    model = LogisticRegression(C=c, max_iter=1000).fit(x, y)
    return model.predict(scaler.transform(test))


def _best_inverse_penalty(x: np.ndarray, y: Codes, held: np.ndarray) -> float:
    """Tries ever weaker penalties, until two in a row have not lowered the loss."""
    model = LogisticRegression(max_iter=1000, warm_start=True)
    losses: list[float] = []
    for c in INVERSE_PENALTIES:
        model.set_params(C=c).fit(x[~held], y[~held])
        # A class may be in the held rows alone, and must not make the loss infinite.
        proba = np.full((held.sum(), y.max() + 1), 1e-6)
        proba[:, model.classes_] += model.predict_proba(x[held])
        losses.append(-np.log(proba[np.arange(len(proba)), y[held]]).mean())
        if np.argmin(losses) < len(losses) - 2:
            break
    return INVERSE_PENALTIES[np.argmin(losses)]


def zero_shot(task: Task, features: np.ndarray, texts: np.ndarray, labels: Sequence[str]) -> Codes:
    """The class whose prompt has the greatest cosine. Both sides come at unit norm."""
    class_of_prompt = prompted_classes(task, labels)
    nearest_prompt = (features @ texts.T).argmax(axis=1)
    return class_of_prompt[nearest_prompt]


def prompted_classes(task: Task, labels: Sequence[str]) -> Codes:
    classes = [label_named(label, task.y.names) for label in labels]
    if set(classes) != set(task.y.names):
        raise ValueError(
            f"zoo.prompts has prompts for {listing(labels)}, but the target's classes are "
            f"{listing(task.y.names)}."
        )
    return np.array([task.y.names.index(name) for name in classes])
