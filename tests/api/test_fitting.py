"""Every way in cleans and checks a table alike, and gives the same curve and decisions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ufate
from tests.support.commands import command
from tests.support.notes import groups_left_out, identifier_left_out
from tests.support.tables import N_PAID, payroll
from ufate.frontier.dst import Frontier
from ufate.pipeline.steps.posterior import posterior
from ufate.pipeline.steps.prepare import prepare
from ufate.pipeline.steps.summarise import summarise

pytestmark = pytest.mark.usefixtures("quick_learners")


def untidy(x, rng):
    """The same features, as a spreadsheet might hold them."""
    money = rng.choice(["${:,}", "{} €", " {:,}.00"])
    jobs = x["job"].mask(rng.random(N_PAID) < 0.5, " " + x["job"].str.upper())
    days = x["day"].dt.strftime(str(rng.choice(["%m/%d/%Y", "%d %b %Y", "%Y-%m-%d"])))
    table = x.assign(pay=x["pay"].map(money.format), job=jobs, day=days, id=rng.permutation(N_PAID))
    return table[rng.permutation(table.columns)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@groups_left_out
@identifier_left_out
def test_every_entry_point_gives_the_same_curve_and_decisions_on_untidy_input(seed, tmp_path):
    clean, y, s = payroll(seed)
    x, shared = untidy(clean, np.random.default_rng(seed)), {"sensitive_features": s, "n_jobs": 1}
    x.assign(y=y, s=s).to_csv(file := tmp_path / "a.csv", index=False)
    task = ["--target", "y", "--sensitive", "s", "--notion", "dp"]
    assert command("tradeoff", file, *task, "--out", tmp_path / "command")[0] == 0

    spec, folder = {"target": "y", "sensitive": [{"column": "s"}]}, tmp_path / "workflow"
    files = folder / "task.parquet", folder / "posterior.safetensors"
    prepare(file, files[0], "table", {}, spec, {}, None, "")
    posterior(*files, 0, False, "")
    summarise(*files, {"notions": ["dp"]}, {}, None, "", "", [])

    kind = [pl.from_pandas, pa.record_batch, lambda table: table.to_dict("list")][seed]
    expected = ufate.Study.fit(clean, y, notions=["dp"], **shared)
    decided = expected.dst["dp"].classifier(0.2, deterministic=True).predict(clean)
    assert expected.dst["dp"].best.accuracy > 0.8
    studies = [ufate.Study.load(tmp_path / name) for name in ("command", "workflow")]
    studies.append(ufate.Study.fit(x, y, notions=["dp"], **shared))
    curves = [study.dst["dp"] for study in studies]
    for dst in [*curves, ufate.data_space_tradeoff(kind(x), y, notion="dp", **shared)]:
        np.testing.assert_allclose(dst.vertices, expected.dst["dp"].vertices, atol=1e-9)
        assert dst.cost_at(0) == pytest.approx(expected.dst["dp"].cost_at(0))
        assert list(dst.classifier(0.2, deterministic=True).predict(x)) == list(decided)
    lst = ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp")
    np.testing.assert_allclose(lst.vertices, expected.lst["dp"].vertices, atol=1e-9)

    out = ["--max-unfairness", 0.2, "--out", tmp_path / "decisions.csv"]
    assert command("predict", file, "--from", tmp_path / "command", *out)[0] == 0
    assert list(pd.read_csv(out[-1])["decision"]) == list(decided)

    # These two learn from every row, so they are held to their own fit of the clean table.
    for model in (ufate.FairClassifier("dp", 0.3, n_jobs=1), ufate.UFaTE(epochs=1)):
        tables = clean, kind(x[[*clean, "id"]])
        one, other = (model.fit(t, y, sensitive_features=s).predict(t) for t in tables)
        assert list(one) == list(other)


FITS = {
    "Study": lambda x, y, s: ufate.Study.fit(x, y, sensitive_features=s),
    "dst": lambda x, y, s: ufate.data_space_tradeoff(x, y, sensitive_features=s, notion="dp"),
    "FairClassifier": lambda x, y, s: ufate.FairClassifier().fit(x, y, sensitive_features=s),
    "UFaTE": lambda x, y, s: ufate.UFaTE().fit(x, y, sensitive_features=s),
    "lst": lambda x, y, s: ufate.label_space_tradeoff(y, sensitive_features=s, notion="dp"),
    "unfairness": lambda x, y, s: ufate.unfairness(y, y, sensitive_features=s, notion="dp"),
    "audit": lambda x, y, s: ufate.audit({"m": y}, sensitive_features=s, y=y),
    "encoders": lambda x, y, s: ufate.fair_encoders(
        x, y, sensitive_features=s, notion="dp", lambdas=[0]
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_the_limits_and_the_order_of_pandas_rows_are_checked_before_any_fitting(name, monkeypatch):
    monkeypatch.delattr(Frontier, "fit")
    rows = pd.Series(range(8000))
    x = (rows / 7).to_frame("x")
    with pytest.raises(ValueError, match="1,000 distinct values, and the limit is 500"):
        FITS[name](x, rows % 2, rows // 8)
    with pytest.raises(ValueError, match="60 distinct values, and the limit is 50"):
        FITS[name](x, rows % 60, rows % 7)
    with pytest.raises(ValueError, match="same labels in different orders"):
        FITS[name](x, rows % 2, (rows % 7).sort_values())
