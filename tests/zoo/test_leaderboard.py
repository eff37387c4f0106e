import pytest
from scipy.stats import pearsonr

from ufate.zoo.leaderboard import summary


def test_the_summary_gives_each_corpus_its_correlation(made_up):
    board = made_up.tables["leaderboard"].query("notion == 'eo' and scoring == 'probe'")
    found = summary(made_up.tables["leaderboard"]).set_index(["scoring", "by", "name", "notion"])
    own = board[board["corpus"] == "ImageNet-21k"]
    row = found.loc["probe", "corpus", "ImageNet-21k", "eo"]
    assert row["models"] == len(own)
    assert row["correlation"] == pytest.approx(pearsonr(own["accuracy"], own["unfairness"])[0])
    assert found.loc[("probe", "all", "all", "eo"), "accuracy"] == pytest.approx(
        board["accuracy"].mean()
    )
