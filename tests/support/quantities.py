"""For numeric predictions."""

import numpy as np
from scipy.stats import ks_2samp

SQUARED = {"notion": "dp", "utility": "squared"}


def widest_gap(scores, groups):
    own = [scores[groups == group] for group in np.unique(groups)]
    return max(ks_2samp(one, other).statistic for one in own for other in own)
