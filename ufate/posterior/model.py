"""The cross-fitted, blended posterior of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ufate.data.labels import Labels
from ufate.data.split import deal
from ufate.data.table import TableCoder
from ufate.fairness.counts import Floats
from ufate.posterior.blend import Blend
from ufate.posterior.family import Family, Fold, Inputs
from ufate.posterior.smooth import Linear, Network
from ufate.posterior.trees import Boosting, Tree

FOLDS = 5
MOST_CATEGORIES = 200  # in a column; the rarest beyond that share a code
FAMILIES: list[type[Family]] = [Network, Linear, Boosting, Tree]
MOST_DEVIATIONS = 6  # outliers are clipped for the models that add their inputs up


class InputCoder:
    def __init__(self, table: pd.DataFrame) -> None:
        self._coder = TableCoder.fit(table)
        self._codes = OrdinalEncoder(
            max_categories=MOST_CATEGORIES, handle_unknown="use_encoded_value", unknown_value=np.nan
        )
        self._columns = OneHotEncoder(
            max_categories=MOST_CATEGORIES,
            handle_unknown="ignore",
            sparse_output=False,
            dtype=np.float32,
        )
        if self._coder.categories:
            tokens = self._coder(table)[0]
            self._codes.fit(tokens)
            self._columns.fit(tokens)

    def __call__(self, table: pd.DataFrame) -> Inputs:
        tokens, numbers = self._coder(table)
        coded, one_hot = [numbers], [numbers.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)]
        if self._coder.categories:
            coded.insert(0, self._codes.transform(tokens))
            one_hot.insert(0, self._columns.transform(tokens))
        return Inputs(np.hstack(coded), np.hstack(one_hot), tokens.shape[1])


@dataclass(frozen=True, eq=False)
class Posterior:
    """Calling it gives p(y, s | x) of new rows, [row, class, group], averaged over the folds."""

    coder: InputCoder
    folds: list[list[Family]]
    blend: Blend

    def __call__(self, table: pd.DataFrame) -> Floats:
        x = self.coder(table)
        with threadpool_limits(1):
            total = sum(self.blend([model(x) for model in models]) for models in self.folds)
        return np.asarray(total) / len(self.folds)


def cross_fit(
    table: pd.DataFrame,
    y: Labels,
    s: Labels,
    fitting: np.ndarray,
    *,
    seed: int,
    n_jobs: int,
    progress: bool = False,
) -> tuple[Posterior, Floats]:
    """The model, and every row's posterior: out of fold if `fitting`, else from all the folds."""
    classes, groups, shape = y.codes[fitting], s.codes[fitting], (len(y.names), len(s.names))
    if min(np.sort(np.bincount(codes, minlength=2))[-2] for codes in (classes, groups)) < 2 * FOLDS:
        raise ValueError(
            f"Too few rows: cross-fitting needs two classes and two groups with {2 * FOLDS} rows "
            "each, besides the test rows."
        )
    coder = InputCoder(table[fitting])
    x, fold_of = coder(table[fitting]), deal(classes, groups, FOLDS, seed)
    folds = [
        Fold(x, classes, groups, shape, fold_of != k, (seed + k) % 2**32) for k in range(FOLDS)
    ]
    jobs = (delayed(_fit)(family, fold) for family in FAMILIES for fold in folds)
    fitting_models = Parallel(n_jobs, return_as="generator")(jobs)
    total = len(FAMILIES) * FOLDS
    fitted = list(tqdm(fitting_models, "Fitting", total, unit="model", disable=not progress))
    unseen = np.empty((len(FAMILIES), len(classes), *shape), dtype=np.float32)
    for index, (_, chances) in enumerate(fitted):
        unseen[index // FOLDS, fold_of == index % FOLDS] = chances
    blend = Blend.fit(list(unseen), classes, groups)
    model = Posterior(coder, [[each for each, _ in fitted[k::FOLDS]] for k in range(FOLDS)], blend)
    posterior = np.empty((len(table), *shape))
    posterior[fitting], posterior[~fitting] = blend(list(unseen)), model(table[~fitting])
    return model, posterior


def _fit(family: type[Family], fold: Fold) -> tuple[Family, np.ndarray]:
    # One thread each, so that the numbers don't depend on how many cores there are.
    with threadpool_limits(1):
        model = family(fold)
        return model, model(fold.x[~fold.fit])
