"""What a classifier's file promises, and what it must not hold."""

import numpy as np
import pandas as pd
import pytest

import ufate
from tests.support.commands import command


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Of patients with five rows each. One has a ward to herself, and three rows a rare label."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("patients")
    patient = np.repeat(np.arange(400), 5)
    group = rng.choice(["north", "south"], 400)[patient].astype(object)
    group[patient >= 396] = "islands"
    group[patient == 0] = "Atlantis"
    group[5:8] = "Lilliput"
    x = rng.normal(size=2000) + (group == "north")
    table = pd.DataFrame({"patient": patient, "group": group, "x": x})
    table["ward"] = np.where(patient == 1, "Quince", rng.choice(["a", "b"], 2000))
    table["w"] = rng.uniform(0.5, 2, 2000)
    table["y"] = (x + rng.normal(size=2000) > 0.5).astype(int)
    table.to_csv(folder / "table.csv", index=False)
    options = "--target y --sensitive group --sensitive-as-input --cluster patient --weight w"
    options += " --map Lilliput=south --reference north --notion dp --max-selection 0.4"
    study, path = folder / "study", folder / "model.safetensors"
    assert command("tradeoff", folder / "table.csv", *options.split(), "--out", study)[0] == 0
    assert command("export", "--from", study, "--max-unfairness", 0.3, "--out", path)[0] == 0
    return path


def test_its_file_says_whom_its_promise_covers(exported):
    said = " ".join(ufate.load_classifier(exported).description.sentences())
    assert "It covers these groups of “group”: “north”, “south”." in said
    assert "with under 30 rows: “islands”." in said
    assert "no promise for 1 more" in said
    assert "compared with “north” alone" in said
    assert "40% of the weighted population" in said


@pytest.mark.parametrize("private", [b"Atlantis", b"Quince", b"Lilliput"])
def test_its_file_holds_no_value_of_one_cluster_and_no_rare_label(exported, private):
    content = exported.read_bytes().lower()
    assert b"south" in content
    assert private.lower() not in content
