"""What our own tree evaluator, perceptron and fork server each gain over the library's way."""

import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import lightgbm
import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier

import ufate
from benchmarks import workflow
from benchmarks.timing import verdict
from ufate.data import census
from ufate.package import ROOT
from ufate.posterior.learners import Fold, Network

SLOWEST = 0.77  # a piece stays only if the job is at least 1.3 times as fast with it


class LibraryForest:
    def __init__(self, text: str) -> None:
        self._booster = lightgbm.Booster(model_str=text)
        self.n_outputs = self._booster.num_model_per_iteration()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.reshape(self._booster.predict(x, raw_score=True, num_threads=1), (len(x), -1))


def library_network(fold: Fold) -> Network:
    """`Network.fit`, with the same batches, averaging and stopping, on scikit-learn's steps."""
    fit, labels = fold.fit, np.arange(np.prod(fold.rows.shape))
    generator, losses = np.random.default_rng(fold.seed), []
    network = MLPClassifier((64, 64), alpha=0.01, batch_size=256, learning_rate_init=0.003)
    size = Network.BATCH * min(Network.STEPS_PER_CHECK, 1 + len(fit) // Network.BATCH)
    average: Sequence[Any] = [0] * 6
    for check in range(Network.TRIAL_CHECKS if fold.trial else Network.MAX_CHECKS):
        rows = np.resize(generator.permutation(len(fit)), size)
        network.partial_fit(fit.x.one_hot[rows], fit.cells[rows], fit.weights[rows], labels)
        latest, pull = [*network.coefs_, *network.intercepts_], max(0.15, 2 / (check + 2))
        average = [old + pull * (new - old) for old, new in zip(average, latest, strict=True)]
        model = Network(fit.shape, list(average[:3]), list(average[3:]), labels)
        losses.append(fold.stop.log_loss(model(fold.stop.x)))
        if losses[-1] == min(losses):
            best = model
        if len(losses) > Network.PATIENCE and min(losses[: -Network.PATIENCE]) - min(losses) < 5e-4:
            break
    return best


def processor_time(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def main() -> None:
    warnings.simplefilter("ignore")
    x = census.load()
    y, s = x.pop("employed"), pd.cut(x["AGEP"], [-1, 24, 44, 64, 200], labels=False)

    def fit(rows: int) -> ufate.Tradeoff:
        some = slice(rows)
        curves = ufate.data_space_tradeoffs(x[some], y[some], sensitive_features=s[some], n_jobs=1)
        return curves["dp"]

    def deciding() -> float:
        classifier = fit(len(x)).classifier(0.2)
        return min(processor_time(lambda: classifier.predict(x)) for _ in range(3))

    def fitting() -> float:
        return min(processor_time(lambda: fit(6000)) for _ in range(3))

    times = {"deciding the census, by our trees": [deciding()], "a fit to 6,000 rows": [fitting()]}
    with mock.patch("ufate.posterior.boosting.Forest.of", LibraryForest):
        times["deciding the census, by our trees"].append(deciding())
    with mock.patch.object(Network, "fit", library_network):
        times["a fit to 6,000 rows"].append(fitting())
    with tempfile.TemporaryDirectory() as folder:
        times["the default run at one seed and notion, forked"] = [
            workflow.run(
                ROOT, Path(folder, on), f"preload={on}", "seeds=[0]", "notions=[dp]"
            ).seconds
            for on in ("true", "false")
        ]
    met = [
        verdict(f"{name}: {ours:.1f} s / {theirs:.1f} s", ours / theirs, SLOWEST)
        for name, (ours, theirs) in times.items()
    ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
