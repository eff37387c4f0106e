"""A method's decisions from a user's file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ufate.inputs.arrays import task_of_arrays
from ufate.inputs.given_runs import read_runs
from ufate.inputs.task import Origin
from ufate.inputs.values import FileFormat

# The source has nine rows, of which the task kept these, in this order.
TASK = replace(
    task_of_arrays(
        pd.DataFrame({"x": range(6)}), ["no", "yes"] * 3, [0, 0, 0, 1, 1, 1], test_rows=0
    ),
    features=pd.DataFrame({"x": range(6)}, index=[7, 0, 3, 4, 1, 5]),
    parts=np.array([2, 2, 1, 0, 2, 0]),
    origin=Origin(n_rows=9),
)
TEST = "8,yes\n1,no\n2,YES\n"


def runs(tmp_path, text, tasks=("t",)):
    (tmp_path / "f.csv").write_text(text)
    found = read_runs(tmp_path / "f.csv", FileFormat(), TASK, "t", tasks)
    return [(*labels.values(), decisions.tolist()) for labels, decisions in found]


def test_rows_count_from_1_in_the_source_and_only_the_test_rows_are_needed(tmp_path):
    found = runs(tmp_path, f"Row,Decision\n9,maybe\n4,\n{TEST}")
    assert found == [("any", 0, 0, [1, 0, -1, -1, 1, -1])]


def test_columns_tell_runs_and_tasks_apart(tmp_path):
    lines = [
        f"{row},{decision},EO,{lam},3,{task}"
        for row in (1, 2, 4, 8)
        for decision, lam, task in [("no", 0.5, "t"), ("yes", 2, "t"), ("yes", 0.5, "u")]
    ]
    found = runs(tmp_path, "\n".join(["row,decision,notion,lam,seed,task", *lines]), ["t", "u"])
    assert found == [("eo", 0.5, 3, [0, 0, 0, -1, 0, -1]), ("eo", 2, 3, [1, 1, 1, -1, 1, -1])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,decision\n0,no\n7,yes\n1,no", "counted from 1 to 9"),
        ("row,decision\n8,no\n1,yes", "no decision for 1 of the test rows.*: 2"),
        (f"row,decision\n{TEST}8,no", "the rows 8 more than once"),
        (f"row,decision\n{TEST}4,0.7", "holds '0.7', but the target has only"),
        (f"row,decison\n{TEST}", "Did you mean 'decison'"),
        (f"row,decision\n{TEST}2.5,no", "whole numbers, not 2.5"),
        ("row,decision,notion\n1,no,odds", "Each notion"),
        ("row,decision,notion\n1,no,dp\n1,no,", "for some runs only"),
        ("row,decision,lam\n1,no,0\n2,no,0\n8,no,0\n1,no,1", "validation rows, which choose"),
        ("row,decision,task\n1,no,v", "names none of 't'"),
    ],
)
def test_a_fault_in_the_file_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        runs(tmp_path, text)
