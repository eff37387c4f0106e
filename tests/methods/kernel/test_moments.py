import pytest
import torch

from ufate.methods.kernel.moments import Moments


def test_streaming_and_merging_equal_one_batch():
    generator = torch.Generator().manual_seed(0)
    y = torch.arange(900) // 300  # sorted, so that most batches lack a class
    s = torch.randint(4, (900,), generator=generator)
    phi = torch.randn(900, 200, generator=generator, dtype=torch.float64) + y[:, None] + 5
    batch, streamed, merged = (Moments(3, 4, 200, torch.device("cpu")) for _ in range(3))
    batch.update(phi, y, s)
    for rows in torch.arange(900).split([1, 7, 400, 492]):
        streamed.update(phi[rows], y[rows], s[rows])
        (part := Moments(3, 4, 200, torch.device("cpu"))).update(phi[rows], y[rows], s[rows])
        merged.merge(part)
    stratum = torch.tensor([False, True, True])
    for moments in (batch, streamed, merged):
        torch.testing.assert_close(moments.mean, phi.mean(dim=0))
        torch.testing.assert_close(moments.covariance(), torch.cov(phi.T, correction=0))
        for ours, rows, one_hot in [
            (moments.class_covariance(), y >= 0, torch.eye(3)[y]),
            (moments.group_covariance(stratum), y > 0, torch.eye(4)[s]),
        ]:
            joint = torch.cov(torch.cat([phi, one_hot], dim=1)[rows].T, correction=0)
            torch.testing.assert_close(ours, joint[:200, 200:])


@pytest.mark.parametrize("threads", [1, 2])  # which decides how the Gram product is formed
def test_faded_rows_weigh_less(threads, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    phi = torch.randn(60, 300, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    moments, zeros = Moments(1, 1, 300, torch.device("cpu")), torch.zeros(30, dtype=torch.int64)
    moments.update(phi[:30], zeros, zeros)
    moments.decay(0.25)
    moments.update(phi[30:], zeros, zeros)
    weights = torch.tensor([0.25] * 30 + [1] * 30, dtype=torch.float64)
    torch.testing.assert_close(
        moments.covariance(), torch.cov(phi.T, correction=0, aweights=weights)
    )
