"""One clean table, and files that spell it in other ways."""

import numpy as np
import pandas as pd

from ufate.inputs import reader
from ufate.inputs.builder import make_task
from ufate.inputs.spec import TaskSpec
from ufate.inputs.split import Split
from ufate.notes import discarded_notes

RNG, N = np.random.default_rng(0), 240
CLEAN = pd.DataFrame(
    {
        "sex": RNG.choice(["female", "male"], N),
        "income": RNG.integers(100, 250_000, N) // RNG.choice([1, 100], N),
        "debt": RNG.integers(-9999, 99_999, N) / 100,
        "applied": pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(700, size=N), "D"),
        "job": RNG.choice(["cook", "clerk; senior", 'nurse, "night"'], N),
        "repaid": RNG.integers(2, size=N),
    }
)
ISO = CLEAN.assign(applied=CLEAN["applied"].astype(str))
TEXT = ISO.to_csv(index=False)


def read_task(tmp_path, content, name="a.csv", spec=None, **form):
    """The task, and all its notes."""
    path, form = tmp_path / name, reader.FileFormat(**form)
    content(path) if callable(content) else path.write_bytes(content.encode())
    spec = TaskSpec(**{"target": "repaid", "sensitive": [{"column": "sex"}]} | (spec or {}))
    with discarded_notes() as notes:
        table, form, _ = reader.read(path, form, spec.label_columns)
        task = make_task(table, spec, Split(), form=form)
    return task, " ".join(notes)


def assert_clean(task):
    assert len(task.features.columns) == 4
    for (_, found), (_, clean) in zip(
        task.features.items(), CLEAN.iloc[:, 1:5].items(), strict=True
    ):
        assert list(found) == list(clean)
    assert list(np.take(task.s.names, task.s.codes)) == list(CLEAN["sex"])
    assert list(task.y.codes) == list(CLEAN["repaid"])


def spelled(**columns):
    own = {name: CLEAN[name].map(spell) for name, spell in columns.items()}
    return ISO.assign(**own).to_csv(index=False)


def dated(pattern):
    return spelled(applied=lambda day: day.strftime(pattern))
