import numpy as np
import pandas as pd

from tests.support.tables import N_ROWS


def test_labels_that_differ_in_case_are_merged_and_a_note_says_so(first_row, caplog):
    g = np.repeat(["female", "FEMALE", "male"], [150, 50, 200])
    table = pd.DataFrame({"g": g, "y": np.arange(N_ROWS) % 2, "model": (g == "FEMALE") * 1})
    assert first_row("audit", table, "--prediction", "model")["unfairness"] == 0.25
    assert "merged, reading 'FEMALE' as 'female'" in caplog.text
