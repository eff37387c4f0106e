import inspect
import subprocess
import sys
from unittest import mock

import torch

from ufate.data import census, download
from ufate.methods.penalised import Penalised
from ufate.methods.training import Method


def test_what_a_new_method_or_dataset_builds_on():
    class Mine(Penalised):
        def leak(self, z, s, stratum):
            return z[s == 0].mean() ** 2

    extractor = torch.nn.Identity()
    extractor.width = 2
    problem = mock.Mock(n_classes=2, strata=torch.ones(1, 2, dtype=torch.bool))
    rows = mock.Mock(x=[torch.randn(20, 2)], y=torch.arange(20) % 2, s=torch.arange(20) // 10)
    method = Mine(extractor, problem, lam=0.5, dim=1)
    assert isinstance(method, Method)
    assert not method.sees_labels
    assert method.loss(rows) > 0
    assert list(inspect.signature(download.fetch).parameters) == ["url", "path", "sha256", "check"]
    assert "repository" in inspect.signature(download.fetch_shards).parameters
    assert census.load().shape == (70_131, 17)
    freeze = [sys.executable, "-m", "ufate.zoo.freeze", "--help"]
    assert "folder" in subprocess.check_output(freeze, text=True).lower()
