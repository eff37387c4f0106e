import numpy as np
import pytest
import torch

from tests.support.training import settings_of, task_of
from ufate.methods import runs
from ufate.methods.checkpoint import Checkpoint
from ufate.methods.registry import METHODS
from ufate.methods.runs import Inputs

CPU = torch.device("cpu")


class Killed(Checkpoint):
    def save(self, state, epoch):
        super().save(state, epoch)
        if epoch == 2:
            raise InterruptedError


@pytest.mark.parametrize(
    ("method", "options"),
    [*((name, {}) for name in METHODS if name != "k-topt"), ("ufate-dst", {"solve": "step"})],
)
def test_training_resumes_exactly_and_only_from_its_own_checkpoint(
    leaky, tmp_path, caplog, method, options
):
    task, path = task_of(*leaky(600)), tmp_path / "checkpoint"
    inputs = Inputs.of_table(task, "held-out", {"hidden": 8, "width": 4})

    def z(lam, kind):
        settings = settings_of(method, "eoo", lam, batch_size=100, epochs=4)
        settings["options"] |= options
        return runs.fit(task, inputs, settings, CPU, kind and kind(path, settings))[1]

    with pytest.raises(InterruptedError):
        z(0.5, Killed)
    with caplog.at_level("INFO"):
        resumed = z(0.5, Checkpoint)
    assert caplog.messages[0] == "Resuming after epoch 2."
    np.testing.assert_array_equal(resumed, z(0.5, None))
    np.testing.assert_array_equal(z(0.2, Checkpoint), z(0.2, None))
