from functools import partial

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.utils.flop_counter import FlopCounterMode

from synovia.errors import InputError
from synovia.project import PROJECT
from synovia.segmentation.costs import count
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.networks import NETWORKS, build_network

TABLE_4 = pd.read_csv(PROJECT / "data/quoted/segmentation_costs.csv", index_col="model")["giga_macs"]

every_network = pytest.mark.parametrize("name", NETWORKS)


def narrow(name, size, width=0.125):
    torch.manual_seed(0)
    return build_network(name, size, width=width)


def ball(size, batch=1):
    """A noisy volume holding a dark ball, and the ball's mask."""
    places = torch.stack(torch.meshgrid(*(torch.linspace(-1, 1, side) for side in size), indexing="ij"))
    target = (places.norm(dim=0) < 0.6).float().expand(batch, 1, *size)
    return 0.3 * torch.randn(target.shape) - target, target


@every_network
@pytest.mark.parametrize(
    ("size", "width"),
    [((8, 16, 16), 0.25), ((13, 21, 18), 0.3), ((33, 5, 9), 0.125), ((1, 17, 2), 0.01), ((1, 1, 1), 0.125)],
)
def test_any_size_and_width_trains_and_predicts(name, size, width):
    network, (volume, target) = narrow(name, size, width), ball(size)
    outputs = network(volume)
    assert isinstance(outputs, tuple)
    assert {output.shape for output in outputs} == {volume.shape}
    segmentation_loss(outputs, target).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert network.eval()(volume).shape == volume.shape


@every_network
def test_every_parameter_gets_a_gradient(name):
    size = (18, 20, 24)
    network, (volume, target) = narrow(name, size).double(), ball(size, batch=2)
    segmentation_loss(network(volume.double()), target).backward()
    # In float64, a parameter that a norm cancels has a gradient near 1e-17, far below any real one.
    assert [key for key, weight in network.named_parameters() if weight.grad.abs().max() < 1e-12] == []


@every_network
def test_a_fresh_network_predicts_background_and_soon_learns_a_ball(name):
    size = (12, 16, 16)
    network, (volume, target) = narrow(name, size, width=0.25), ball(size, batch=2)
    assert network(volume)[0].sigmoid().mean() < 0.1
    optimiser = torch.optim.Adam(network.parameters(), lr=5e-3, fused=True)
    for _ in range(30):
        optimiser.zero_grad()
        segmentation_loss(network(volume), target).backward()
        optimiser.step()
    found = network.eval()(volume) > 0
    assert 2 * (found * target).sum() / (found.sum() + target.sum()) > 0.8


@every_network
def test_a_prediction_does_not_depend_on_the_rest_of_its_batch(name):
    size = (9, 18, 20)
    network, (volume, _) = narrow(name, size).eval(), ball(size, batch=2)
    torch.testing.assert_close(network(volume)[1:], network(volume[1:]), atol=1e-4, rtol=0)


@every_network
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_stays_near_float32(name, dtype, monkeypatch):
    # The CPU stands in for a GPU here. oneDNN's bfloat16 gradients over two frames hold stale memory.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    size = (20, 40, 36)  # Any smaller, and UNETR++ has a norm over two voxels, which magnifies rounding.
    network, (volume, target) = narrow(name, size), ball(size)
    expected = segmentation_loss(network(volume), target)
    with torch.autocast("cpu", dtype):
        loss = segmentation_loss(network(volume), target)
    assert loss.item() == pytest.approx(expected.item(), rel=0.02)
    gradients = (torch.autograd.grad(each, list(network.parameters())) for each in (loss, expected))
    assert torch.cosine_similarity(*(torch.cat([g.flatten() for g in each]) for each in gradients), 0) > 0.98


@every_network
def test_training_can_follow_inference_mode(name):
    size = (7, 23, 29)  # Used by no other test, so that the caches are filled during inference.
    network, (volume, target) = narrow(name, size), ball(size)
    with torch.inference_mode():
        network.eval()(volume)
    segmentation_loss(network.train()(volume), target).backward()
    assert all(weight.grad is not None for weight in network.parameters())


@every_network
def test_weights_survive_safetensors(name, tmp_path):
    size = (8, 16, 16)
    network, (volume, _) = narrow(name, size).eval(), ball(size)
    expected = network(volume)
    save_file(network.state_dict(), tmp_path / "weights.safetensors")
    restored = build_network(name, size, width=0.125).eval()
    restored.load_state_dict(load_file(tmp_path / "weights.safetensors"))
    assert torch.equal(restored(volume), expected)


@pytest.mark.parametrize("name", TABLE_4.keys())
def test_the_cost_is_near_the_papers_table_4(name):
    quoted = 1e9 * TABLE_4[name]
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        build_network(name).eval()(torch.empty(1, 1, 64, 256, 256))
    assert counter.get_total_flops() / 2 == pytest.approx(quoted, rel=0.3)


def test_the_fast_network_needs_under_a_quarter_of_the_arithmetic():
    fast, full = (
        count(partial(build_network, name), (64, 256, 256)) for name in ("swindaf3d_fast", "swindaf3d")
    )
    assert fast["giga_macs"] < full["giga_macs"] / 4


@pytest.mark.parametrize("name", ["unetr_pp", "transunet"])
def test_a_network_built_for_one_size_runs_on_another(name):
    volume, _ = ball((7, 35, 18))
    logits = narrow(name, (20, 16, 40)).eval()(volume)
    assert logits.shape == volume.shape
    assert logits.isfinite().all()


def test_swindaf3d_takes_a_feature_size_and_a_window():
    encoder = build_network("swindaf3d", width=0.25, feature_size=60, window=3).encoder
    assert encoder.channels == [15, 30, 60, 120]
    layers = [layer for layer in encoder.modules() if hasattr(layer, "window")]
    assert [layer.heads for layer in layers] == [1, 1, 2, 2, 4, 4, 8, 8]
    assert {layer.window for layer in layers} == {3}


def test_a_network_that_asks_for_the_size_is_given_it(monkeypatch):
    class Sized(torch.nn.Module):
        def __init__(self, size):
            super().__init__()
            self.size = size

    monkeypatch.setitem(NETWORKS, "sized", Sized)
    assert build_network("sized", [8, 16, 24]).size == (8, 16, 24)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("SwinDAF", {}, "Did you mean 'swindaf3d'"),
        ("swindaf3d", {"windows": 5}, "Did you mean 'window'"),
        ("unet3d", {"feature_size": 24}, "'unet3d' has no option 'feature_size'"),
        ("unet3d", {"width": 0}, "width is 0, but must be a positive number"),
        ("unet3d", {"width": float("nan")}, "width is nan"),
        ("unet3d", {"width": "wide"}, "width is 'wide'"),
        ("swindaf3d", {"window": 3.5}, "window is 3.5, but must be a positive whole number"),
        ("unet3d", {"size": (256, 256)}, "frames, rows, columns"),
        ("unet3d", {"size": (0, 16, 16)}, "frames, rows, columns"),
    ],
)
def test_mistakes_are_explained(name, options, message):
    with pytest.raises(InputError, match=message):
        build_network(name, **options)
