import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import ufate
from ufate.inputs import builder
from ufate.notes import add_note, recorded_notes


def test_notes_made_in_two_threads_at_once_do_not_mix():
    barrier = Barrier(2, timeout=60)

    def record(text):
        with recorded_notes() as notes:
            barrier.wait()  # both are listening
            add_note(text)
            barrier.wait()
        return notes

    with (
        pytest.warns(UserWarning, match="From the (first|second) thread") as caught,
        ThreadPoolExecutor(2) as pool,
    ):
        recorded = list(pool.map(record, ["From the first thread", "From the second thread"]))
    assert recorded == [["From the first thread"], ["From the second thread"]]
    assert len(caught) == 2


@pytest.mark.usefixtures("quick_learners")
def test_a_fit_keeps_its_notes_and_leaves_the_showing_of_warnings_alone(leaky, monkeypatch):
    x, y, s = leaky(600)
    during = []

    def diagnose(task):
        during.append(warnings.showwarning)
        add_note("A finding about the task")

    monkeypatch.setattr(builder, "warn_of_leakage", diagnose)
    before = warnings.showwarning
    with pytest.warns(UserWarning, match="A finding about the task") as caught:
        study = ufate.Study.fit(x, y, sensitive_features=s, notions="dp", n_jobs=1)
    assert during == [before]
    assert study.result.task.origin.notes == ["A finding about the task"]
    assert [warning.filename for warning in caught] == [__file__]
