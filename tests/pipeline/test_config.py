import pytest

from tests.support.configs import config_with
from tests.support.projects import ROOT
from ufate.pipeline.config import checked

OWN = "{{methods: [mine], method_settings: {{mine: {{{}}}}}}}"


def test_numbers_get_one_spelling():
    overlay = """
    seeds: ["1", 2.0]
    training: {learning_rate: 1e-3, epochs: "4"}
    method_settings: {ufate-dst: {lambdas: [-0.0, 5e-1]}}
    """
    config = config_with(overlay)
    assert repr(config["seeds"]) == "[1, 2]"
    assert repr([config["training"][key] for key in ("learning_rate", "epochs")]) == "[0.001, 4]"
    assert repr(config["method_settings"]["ufate-dst"]["lambdas"]) == "[0.0, 0.5]"


@pytest.mark.parametrize("name", ["paper", "census-paper", "fairface"])
def test_the_papers_curves_start_unconstrained(name):
    """Or the claims about low fairness would read a curve where it is only continued flat."""
    config = config_with((ROOT / f"config/{name}.yaml").read_bytes())
    grids = [config["method_settings"][method].get("lambdas", [0]) for method in config["methods"]]
    assert all(0 in grid for grid in grids)


def test_a_variant_has_its_bases_settings_but_for_its_own():
    overlay = "method_settings: {a: {base: b, dim: 8}, b: {base: fairhsic, training: {epochs: 2}}}"
    config = config_with(overlay)
    methods = config["method_settings"]
    changes = {"base": "fairhsic", "dim": 8, "training": {"batch_size": 128, "epochs": 2}}
    assert methods["a"] == methods["fairhsic"] | changes
    assert checked(config) == config


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("seed: [0]", "not 'seed'. Did you mean 'seeds'"),
        ("training: {epoch: 3}", "key under training .* Did you mean 'epochs'"),
        ("method_settings: {ufate-dst: {training: {epoch: 3}}}", "Did you mean 'epochs'"),
        ("method_settings: {ufate_dst: {}}", "Did you mean 'ufate-dst'"),
        ("task_settings: {census: {sensitive: [{column: AGEP, bin: [1]}]}}", "'bins'"),
        ("method_settings: {ufate-dst: {lambdas: [0, 1]}}", r"lambdas.*must lie in \[0, 1\)"),
        ("method_settings: {ufate-lst: {lambdas: [-0.1]}}", r"must lie in \[0, 1\)"),
        ("method_settings: {ufate-lst: {lambdas: [.nan]}}", r"must lie in \[0, 1\)"),
        ("method_settings: {ufate-lst: {lambdas: [0.5, 5e-1]}}", "non-unique"),
        ("training: {epochs: 2.5}", "training.epochs.*integer"),
        ("training: {learning_rate: '0,003'}", "training.learning_rate.*number"),
        ("notions: [odds]", "notions: 'odds' is not one of"),
        ("methods: [ufate]", "methods must be one of"),
        ("tasks: [cencus]", "Did you mean 'census'"),
        ("device: gpu", "device"),
        ("tasks: [zoo]", "are taken"),
        ("items: {table1: [cencus]}", "Did you mean 'census'"),
        ("task_settings: {census: {dataset: folktables}}", "needs 'state', 'year'"),
        ("task_settings: {census: {padding: 0.25}}", "'padding', which the dataset 'census'"),
        ("task_settings: {census: {path: nowhere.csv}}", "'nowhere.csv', which does not exist"),
        ("zoo: {local: [{library: timm, path: nowhere}]}", "not a folder"),
        ("zoo: {local: [{library: embeddings, path: README.md}]}", "not a .npy file"),
        ("method_settings: {mine: {base: arll}}", "Did you mean 'arl'"),
        ("method_settings: {mine: {base: arl, dims: 8}}", "Did you mean 'dim'"),
        ("method_settings: {a: {base: b}, b: {base: a}}", "base must be one of"),
        ("method_settings: {dst: {base: arl}}", "are taken"),
        ("method_settings: {my/arl: {base: arl}}", "becomes a folder's"),
        ("method_settings: {k-topt: {scored_by: head}}", "has no head"),
        (OWN.format("class: sklearn.svm.SVC"), "package.module:Name"),
        (OWN.format("class: 'nowhere:SVC'"), "Could not import 'nowhere'"),
        (OWN.format("class: 'sklearn.svm:SCV'"), "must be one of .*'SVC'"),
        (OWN.format("class: 'pathlib:Path'"), "fit and predict"),
        (OWN.format("class: 'sklearn.svm:SVC', c: 1"), "unexpected keyword argument 'c'"),
        (OWN.format("class: 'sklearn.svm:SVC', lambdas: [0, 0.5]"), "takes no `lam`"),
        (OWN.format("class: 'ufate.methods.kernel_baselines:FairHSIC'"), "missing .* 'dim'"),
        (OWN.format("predictions: nowhere.csv"), "not a file"),
        ("tuning: {grids: {ufate-dst: {gamma: 1}}}", "must be a list of the values"),
        ("tuning: {grids: {ufate-dst: {gama: [1]}}}", "Did you mean 'gamma'"),
        ("plot: {methods: [arll]}", "Did you mean 'arl'"),
    ],
)
def test_bad_config_is_named(overlay, message):
    with pytest.raises(ValueError, match=message):
        config_with(overlay)
