import torch

from ufate.methods.kernel.features import RandomFeatures


def test_the_linearised_features_have_the_value_and_gradient_of_the_plain_ones():
    generator = torch.Generator().manual_seed(0)
    features = RandomFeatures(3, 16, generator)
    x, u = (torch.randn(n, 3, generator=generator).double() for n in (10, 16))
    angles = x.requires_grad_() @ features.frequencies + features.phases
    plain, ours = (2 / 16) ** 0.5 * angles.cos() @ u, features.linearised(x)[1](u)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad((z**3).sum(), x) for z in (ours, plain)))
