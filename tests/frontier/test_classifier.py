import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import ufate
from tests.support.commands import command
from tests.support.lending import NEW_LOANS, PAST_LOANS, predicted_by_command
from ufate import storage


def test_an_exported_classifier_travels_alone(lending_study, lending_classifier, tmp_path):
    lending_study.save(tmp_path / "study")
    out = tmp_path / "model.safetensors"
    status, printed = command(
        "export", "--from", tmp_path / "study", "--max-unfairness", 0.15, "--out", out
    )
    assert (status, "a gap of at most 15 points" in printed) == (0, True)
    assert printed.index("% income") < printed.index("% job")
    shutil.rmtree(tmp_path / "study")
    assert b"swans" not in out.read_bytes()
    assert not any(
        {2100, 3000} & {*each.shape} for each in safetensors.numpy.load_file(out).values()
    )
    (both := pd.concat([PAST_LOANS, NEW_LOANS])).to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import sys, pandas, ufate; model = ufate.load_classifier('model.safetensors');"
        "print(*model.predict(pandas.read_csv('new.csv')), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    expected = list(map(str, lending_classifier.predict(both)))
    assert printed.split() == [*expected, "False"]
    assert predicted_by_command(out, both, tmp_path)["decision"].tolist() == expected
    assert "has its own" in predicted_by_command(out, NEW_LOANS, tmp_path, "--max-unfairness", 0.3)


def test_a_damaged_or_other_file_is_neither_loaded_nor_replaced(
    lending_classifier, exported_classifier, tmp_path
):
    content = bytearray(exported_classifier.read_bytes())
    content[-100] ^= 1
    (damaged := tmp_path / "damaged").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        ufate.load_classifier(damaged)
    storage.write_nested(other := tmp_path / "other", {"weights": np.ones(3)})
    for attempt in (ufate.load_classifier, lending_classifier.save):
        with pytest.raises(ValueError, match="not a saved classifier"):
            attempt(other)
