import pytest

from ufate.pipeline import workload


@pytest.mark.parametrize(("visible", "n"), [(None, 3), ("2", 1), ("", 0), ("0,-1,1", 1)])
def test_the_cards_that_count_are_the_visible_ones(commands, monkeypatch, visible, n):
    commands(**{"nvidia-smi": "echo a; echo b; echo c"})
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert workload.count_cards() == n
