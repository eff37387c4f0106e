"""The peers' classifiers, each as its probability of the positive decision on test rows."""

from collections.abc import Iterator

import numpy as np
import oxonfair
import pandas as pd
from fairlearn import reductions
from lightgbm import LGBMClassifier
from oxonfair import group_metrics
from sklearn.model_selection import train_test_split

# Seven tolerances, as shares of the unconstrained model's unfairness in the peer's own measure.
SHARES = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0)


def trees() -> LGBMClassifier:
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)


def fairlearn(
    x: pd.DataFrame, y: np.ndarray, s: np.ndarray, x_test: pd.DataFrame, notion: str
) -> Iterator[np.ndarray]:
    """ExponentiatedGradient on boosted trees."""
    parity = {
        "dp": reductions.DemographicParity,
        "eo": reductions.TruePositiveRateParity,
        "eoo": reductions.EqualizedOdds,
    }[notion]
    moment = parity()
    moment.load_data(x, y, sensitive_features=s)
    unconstrained = moment.gamma(trees().fit(x, y).predict).max()
    for share in SHARES:
        constraint = parity(difference_bound=share * unconstrained)
        mixture = reductions.ExponentiatedGradient(trees(), constraint)
        mixture.fit(x, y, sensitive_features=s)
        weights = mixture.weights_[mixture.weights_ > 0]
        yield np.dot(weights, [mixture.predictors_[i].predict(x_test) for i in weights.index])


def oxon(
    x: pd.DataFrame, y: np.ndarray, s: np.ndarray, x_test: pd.DataFrame, notion: str
) -> Iterator[np.ndarray]:
    """OxonFair's thresholds on boosted trees, with groups inferred by boosted trees."""
    gap = {
        "dp": group_metrics.pos_pred_rate.max_diff,
        "eo": group_metrics.true_pos_rate.max_diff,
        "eoo": group_metrics.AddGroupMetrics(
            group_metrics.true_pos_rate.max_diff, group_metrics.true_neg_rate.max_diff, "EOOD"
        ),
    }[notion]
    fit, tune = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=0)
    model, groups = (trees().fit(x.iloc[fit], labels[fit]) for labels in (y, s))
    validation = {"data": x.iloc[tune], "target": y[tune], "groups": s[tune]}
    # OxonFair fails if its extra group, for rows whose group is uncertain, is empty.
    threshold = 2 / 3 if np.max(groups.predict_proba(x.iloc[tune]), axis=1).min() < 2 / 3 else 0
    predictor = oxonfair.FairPredictor(
        model, validation, inferred_groups=groups, threshold=threshold
    )
    unconstrained = float(np.squeeze(gap(y[tune], model.predict(x.iloc[tune]), s[tune])))
    for index, share in enumerate(SHARES):
        predictor.fit(group_metrics.accuracy, gap, share * unconstrained, recompute=index == 0)
        yield np.asarray(predictor.predict({"data": x_test}), dtype=np.float64)


PEERS = {"fairlearn": fairlearn, "oxonfair": oxon}
