"""The paper's claims, on made-up results: once as the paper tells them, and once the other way."""

from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ufate.metrics.definitions import DEFAULT_NOTIONS
from ufate.metrics.intervals import Interval
from ufate.paper import method_claims, model_claims
from ufate.paper.claims import claim_verdicts
from ufate.paper.claims_table import claims_table, findings
from ufate.paper.method_claims import BASELINES
from ufate.results.about import Setup

CLAIMS = [*method_claims.claims(), *model_claims.claims()]
METHODS = ["ufate-dst", "ufate-lst", *BASELINES]
TASKS = {name: {"of": name, "departures": ""} for name in ("celeba", "fairface", "folktables")}
NEAREST = {"eo": ("arl", "fairhsic"), "eoo": ("fairhsic",), "dp": ("optnet-arl",)}


def measures(method, notion, told):
    """`told` picks the first of two values in the paper's world, and else the second."""
    near = told(0.1, 0.5) if method in NEAREST[notion] else 0.3
    falls = told(notion == "dp", notion != "dp")
    return {
        "utility_at_100": {"ufate-lst": 1, "ufate-dst": told(0.8, 0.97)}.get(method, 0.6),
        "best_utility": {"ufate-lst": 1, "ufate-dst": told(0.8, 0.97)}.get(method, 0.79),
        "utility_at_least_gap": 1 if method == "ufate-lst" else told(0.6, 0.9),
        "rise": 0.3 * falls if method == "ufate-lst" else 0.2,
        "fairest_utility": 1 - 0.3 * falls,
        "span": told(1, 0.5) if method in ("arl", "ufate-dst") else told(0.5, 1),
        "seed_spread": {"arl": told(0.05, 0), "k-topt": told(0, 0.05)}.get(method, 0.02),
        "area_to_dst": told(0.01, 0.09) if method == "ufate-dst" else 0.05,
        "point_dist_ufate_dst": near,
        "point_dist_ufate_lst": near,
    }


def models(task, scoring, told):
    sign, rows, zero_shot = told(1, -1), [], scoring == "zero-shot"
    shifts = {"CommonPool": (-1, -1), "DataComp": (1, 1)} if zero_shot else {}
    shifts |= {} if zero_shot else dict.fromkeys(["ImageNet-21k", "OpenAI WIT"], (1, -1))
    poor = zero_shot and task == "celeba"
    level = told(0.55, 0.85) if poor else told(0.93, 0.6)
    gap = told(0.3, 0.07) if task == "celeba" else 0.15
    corpora = {"OpenAI WIT", "LAION", "ImageNet-1k", *shifts}
    for corpus, step in product(corpora, np.linspace(-0.04, 0.04, 100)):
        up, across = 0.013 * sign * np.array(shifts.get(corpus, (0, 0)))
        across += gap + step * sign * (1 if zero_shot else -1)
        near = told(0.1, 0.5) if corpus == "OpenAI WIT" else 0.3
        row = {"accuracy": level + up + step, "unfairness": across, "corpus": corpus}
        rows.append(row | {"lead": 0.8 - row["accuracy"], "dist_dst": near, "dist_ufate_dst": near})
    return pd.DataFrame(rows).assign(scoring=scoring, max_unfairness=0.5)


def made_up(task, agrees, error=1e-4, seeds=3):
    def told(one, other):
        return one if agrees else other

    def limit(cost):
        best = told(0.8, 0.97)
        score = SimpleNamespace(
            utility=best, utility_low=best - error, utility_high=best + error, unfairness=0.5
        )
        return SimpleNamespace(
            costs=SimpleNamespace(
                at=lambda level: (cost * (level == 0) + np.array([0, -error, error])).tolist(),
                best=score,
            ),
            height_at=lambda _: 0.8,
            interval_at=lambda _: Interval(0.8 - error, 0.8 + error),
        )

    curves, pairs = {}, []
    for notion in DEFAULT_NOTIONS:
        own = {method: measures(method, notion, told) for method in METHODS}
        curves[notion] = dict.fromkeys(METHODS, limit(0))
        curves[notion]["dst"] = limit(told(0 if task == "fairface" else 0.2, 0.05))
        curves[notion]["lst"] = limit(own["ufate-lst"]["rise"])
        for one, other in [*product(METHODS, [None]), *combinations(METHODS, 2)]:
            for name, value in own[one].items():
                difference = value - (own[other][name] if other else 0)
                pairs.append((notion, name, one, other, difference, error, 20))
    board = pd.concat([models(task, scoring, told) for scoring in ("zero-shot", "probe")])
    board = board.merge(pd.Series(DEFAULT_NOTIONS, name="notion"), how="cross")
    for name in ("accuracy", "unfairness", "lead"):
        board[f"{name}_low"], board[f"{name}_high"] = board[name] - error, board[name] + error
    columns = ["notion", "measure", "method", "other", "difference", "error", "freedom"]
    listed = pd.DataFrame(product(METHODS, DEFAULT_NOTIONS), columns=["method", "notion"])
    return SimpleNamespace(
        curves=curves,
        tables={
            "comparison": listed.assign(seeds=seeds),
            "comparison_pairs": pd.DataFrame(pairs, columns=columns),
            "leaderboard": board,
        },
        options=SimpleNamespace(distance_weight=0.5),
        setup=Setup(reduced="made up"),
    )


@pytest.mark.parametrize(("agrees", "verdict"), [(True, "supported"), (False, "contradicted")])
def test_every_claim_can_be_supported_and_contradicted(agrees, verdict):
    table = claim_verdicts(CLAIMS, {task: made_up(task, agrees) for task in TASKS}, TASKS)
    assert len(table) == sum(len(claim.tasks) for claim in CLAIMS)
    assert not table.duplicated(["claim", "section", "task"]).any()
    assert table.query("verdict != @verdict")["claim"].tolist() == []
    assert "Reduced run of celeba: made up." in claims_table(table).caption


def test_the_count_takes_a_repeated_number_once_and_sets_apart_what_must_hold():
    table = claim_verdicts(CLAIMS, {"folktables": made_up("folktables", True)}, TASKS)
    tested = table.query("task == 'folktables'").reset_index(drop=True)
    assert (len(tested), tested["by_construction"].sum()) == (31, 4)
    # 5 spans, 2 of stability, 3 of rank, 2 of 40 points, 2 under dp, and 2 that are repeated.
    assert findings(tested).tolist() == ["supported"] * 16
    assert "31 claims come to 16 distinct findings: 16 supported." in claims_table(tested).caption

    tested.loc[
        tested["claim"].str.contains("DPV: U-FaTE's limits are|EOD: U-FaTE's LST"), "verdict"
    ] = "contradicted"
    counts = findings(tested).value_counts().to_dict()
    assert counts == {"supported": 15, "mixed": 1, "contradicted": 1}


def test_noise_leaves_every_claim_unresolved():
    table = claim_verdicts(CLAIMS, {"folktables": made_up("folktables", True, error=2)}, TASKS)
    assert set(table.query("task == 'folktables'")["verdict"]) == {"unresolved"}
    assert set(table.query("task != 'folktables'")["verdict"]) == {"not run"}


def test_one_seed_or_a_few_models_decide_nothing_about_their_kind():
    study = made_up("fairface", False, seeds=1)
    study.tables["leaderboard"] = study.tables["leaderboard"].groupby(["corpus", "notion"]).head(1)
    table = claim_verdicts(CLAIMS, {"fairface": study}, TASKS).set_index("claim")
    assert list(table.query("verdict in ['supported', 'contradicted']").index) == [
        "Fairness costs no accuracy"  # which needs no trained model
    ]


def test_the_interval_of_a_share_stays_between_0_and_1():
    table = claim_verdicts(CLAIMS, {"celeba": made_up("celeba", True, error=1)}, TASKS).query(
        "task == 'celeba'"
    )
    spans = table[table["claim"].str.contains("range of fairness")]
    assert spans[["low", "high"]].to_numpy().tolist() == [[0, 1]] * 5
