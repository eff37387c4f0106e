import numpy as np
import pytest

import ufate
from benchmarks.synthetic import notion_of
from tests.support.notes import unordered_classes
from ufate.metrics.counts import Counts
from ufate.metrics.labels import Labels


def test_expected_counts_of_a_randomised_classifier_are_scored():
    y, s = np.array([0, 1, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 1, 1])
    perfect, always = (
        Counts.of(Labels(y, (0, 1)), Labels(s, (0, 1)), p).table for p in (y, np.ones_like(y))
    )
    mixed = (perfect + 3 * always) / 4
    assert Counts.plain(mixed).accuracy == pytest.approx(1 / 4 + 3 / 4 * 4 / 6)
    assert notion_of("dp", (2, 2)).unfairness(Counts.plain(mixed)) == pytest.approx(2 / 3 / 4)


@unordered_classes
def test_many_groups_and_classes_do_not_overflow_their_codes():
    s = np.repeat(np.arange(300), 50)
    y = np.tile(np.arange(50), 300)
    predicted = np.where(s == 299, 49, y)
    assert ufate.unfairness(y, predicted, sensitive_features=s, notion="dp") == pytest.approx(
        49 / 50
    )
