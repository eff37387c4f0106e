"""From a model's stored features to its prediction for every row."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ufate.checks import listing
from ufate.inputs.spelling import label_named
from ufate.inputs.task import Task
from ufate.metrics.labels import Codes
from ufate.zoo.failures import ModelError, blaming_the_model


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


def by_probe(task: Task, features: np.ndarray) -> Codes:
    """The paper's probe, fitted on every row but the test rows."""
    fitting = ~task.rows("test")
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=1, max_iter=1000))
    return probe.fit(features[fitting], task.y.codes[fitting]).predict(features)


def zero_shot(task: Task, features: np.ndarray, texts: np.ndarray, labels: Sequence[str]) -> Codes:
    """The class whose prompt has the greatest cosine. Both sides come at unit norm."""
    return prompted_classes(task, labels)[(features @ texts.T).argmax(axis=1)]


def prompted_classes(task: Task, labels: Sequence[str]) -> Codes:
    classes = [label_named(label, task.y.names) for label in labels]
    if set(classes) != set(task.y.names):
        raise ValueError(
            f"zoo.prompts has prompts for {listing(labels)}, but the target's classes are "
            f"{listing(task.y.names)}."
        )
    return np.array([task.y.names.index(name) for name in classes])
