import pytest
import torch
from torch.nn import functional as F

from synovia.segmentation.networks.norms import Norm


def unsettled(norm):
    torch.manual_seed(0)
    for weight in (norm.weight, norm.bias):
        if weight is not None:
            torch.nn.init.normal_(weight)
    return norm.double()


@pytest.fixture(autouse=True, params=["cpu", "gpu"])
def route(request, monkeypatch):
    """A GPU's route through the code runs on the CPU too."""
    monkeypatch.setattr(torch.Tensor, "is_cpu", request.param == "cpu")


@pytest.mark.parametrize("groups", [1, 3, 6])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"slope": 0},
        {"slope": 0.01, "affine": False},
        *({"slope": slope, "learn_slope": True} for slope in (0.25, 0.0, -0.5, 1.0, 1.5)),
    ],
)
def test_it_is_pytorchs_group_norm_then_prelu(groups, options):
    norm = unsettled(Norm(6, groups, **options))
    x = (2 + torch.randn(3, 6, 3, 4, 5).double()).to(memory_format=torch.channels_last_3d).requires_grad_()
    slope = torch.as_tensor(norm.slope, dtype=torch.float64).view(1)
    found, expected = norm(x), F.prelu(F.group_norm(x.contiguous(), groups, norm.weight, norm.bias), slope)
    torch.testing.assert_close(found, expected)
    assert found.is_contiguous(memory_format=torch.channels_last_3d)
    inputs, upstream = [x, *norm.parameters()], torch.randn_like(x)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (found, expected)))
    with torch.inference_mode():
        torch.testing.assert_close(norm(x.clone()), expected)


def test_a_single_voxel_is_not_erased():
    norm = unsettled(Norm(6))
    x = torch.randn(2, 6, 1, 1, 1, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(norm(x).flatten(1), x.flatten(1) * norm.weight + norm.bias)
    assert torch.autograd.gradcheck(norm, x)


def test_millions_of_voxels_far_from_zero_are_standardised_exactly():
    torch.manual_seed(0)
    x = (50 + torch.randn(1, 2, 32, 256, 256)).to(memory_format=torch.channels_last_3d)
    assert (Norm(2)(x) - F.instance_norm(x.double())).abs().max() < 5e-5


def test_float16_values_whose_squares_overflow_are_standardised():
    torch.manual_seed(0)
    x = 1000 * torch.randn(1, 2, 4, 5, 6)
    torch.testing.assert_close(Norm(2)(x.half()).float(), F.instance_norm(x), atol=0.01, rtol=0)


def test_half_precision_keeps_its_type_and_its_answer():
    torch.manual_seed(0)
    norm, x = Norm(4, 2, slope=0.25, learn_slope=True), torch.randn(2, 4, 6, 7, 8, requires_grad=True)
    found, expected, upstream = norm(x.bfloat16()), norm(x), torch.randn_like(x)
    assert found.dtype == torch.bfloat16
    torch.testing.assert_close(found.float(), expected, atol=0.05, rtol=0)
    ours, exact = (torch.autograd.grad(y.float(), x, upstream)[0] for y in (found, expected))
    assert (ours - exact).norm() < 0.05 * exact.norm()
