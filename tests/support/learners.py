"""Folds on which to fit one base learner."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from benchmarks.synthetic import draw_labels
from ufate.posterior.encoding import RowEncoder
from ufate.posterior.learners import Fold, LabelledRows


def fold_of(x, y, s):
    table, shape = pd.DataFrame(x), (y.max() + 1, s.max() + 1)
    rows = LabelledRows(RowEncoder.fit(table)(table), y, s, np.ones(len(y)), shape)
    return Fold(rows, np.arange(len(y)) % 5 == 0, 0)


def world(kind, rows=8000):
    rng = np.random.default_rng(1)
    x = (known := kind.random(2, 3, rng)).sample(rows, rng)
    return known.posterior(x), fold_of(x, *draw_labels(known.posterior(x), rng))


def divergence(truth, found):
    return rel_entr(truth, found).sum(axis=(1, 2)).mean()
