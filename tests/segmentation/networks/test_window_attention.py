import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from synovia.segmentation.networks.window_attention import WindowAttention, biased_attention


def brute_force(layer, x):
    """Attention between all pairs of a padded grid, keeping the pairs that share a window."""
    window, grid = layer.window, x.shape[1:4]
    padding = [-side % window if side > window else 0 for side in grid]
    shifts = torch.tensor([layer.shift if side > window else 0 for side in grid])
    x = F.pad(x, (0, 0, 0, padding[2], 0, padding[1], 0, padding[0]))
    places = torch.cartesian_prod(*map(torch.arange, x.shape[1:4]))
    windows = (places - shifts) // window
    together = (windows[:, None] == windows).all(-1)
    offsets = (places[:, None] - places + window - 1).clamp(0, 2 * window - 2)
    bias = layer.bias_table.unflatten(1, (2 * window - 1,) * 3)[:, *offsets.unbind(-1)]
    query, key, value = layer.qkv(x.flatten(1, 3)).unflatten(2, (3, layer.heads, -1)).unbind(2)
    scores = torch.einsum("bihc,bjhc->bhij", query, key) / query.shape[-1] ** 0.5 + bias
    attended = torch.einsum("bhij,bjhc->bihc", scores.masked_fill(~together, -torch.inf).softmax(-1), value)
    return layer.project(attended.flatten(2)).view(x.shape)[:, : grid[0], : grid[1], : grid[2]]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.tuples(*[st.integers(1, 8)] * 3), st.integers(1, 5), st.booleans(), st.integers(2, 7))
@example((9, 3, 5), 7, True, 6)  # Later axes shorter than the window, which MONAI mis-indexes.
@example((2, 15, 8), 7, True, 6)
@example((1, 1, 1), 7, False, 6)
def test_outputs_and_gradients_match_brute_force(grid, window, shifted, channels):
    torch.manual_seed(0)
    layer = WindowAttention(channels, 3, window, shifted * (window // 2)).double()
    torch.nn.init.normal_(layer.bias_table)
    x = torch.randn(2, *grid, channels, dtype=torch.float64, requires_grad=True)
    found, expected = layer(x), brute_force(layer, x)
    torch.testing.assert_close(found, expected)
    inputs, upstream = [x, *layer.parameters()], torch.randn_like(x)
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, upstream) for y in (found, expected)))


def test_training_on_the_cpu_runs_the_fused_kernel():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        WindowAttention(6, 3, 3, 1)(torch.randn(1, 4, 5, 6, 6)).sum().backward()
    kernels = {event.key for event in profile.key_averages() if "::_scaled_dot_product" in event.key}
    assert kernels == {"aten::_scaled_dot_product_flash_attention_for_cpu"}


class OffCpu(torch.Tensor):
    """A tensor that takes a GPU's route through the code."""

    is_cpu = False


@pytest.mark.parametrize("channels", [4, 8, 12])
def test_the_gpu_route_gives_the_same_attention(channels):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 5, 3, 7, channels)
    bias = torch.randn(1, 3, 7, 7)
    expected = (query @ key.mT / channels**0.5 + bias).softmax(-1) @ value
    found = biased_attention(query.as_subclass(OffCpu), key, value, bias)
    torch.testing.assert_close(found.as_subclass(torch.Tensor), expected)
