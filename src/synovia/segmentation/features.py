"""Pictures of what the attention modules do to each level's features (the paper's Figure 10)."""

import numpy as np
import torch
from torch import Tensor, nn

from synovia.data.cohorts import load_prepared
from synovia.devices import choose_device, mixed_precision
from synovia.runs import Groups, Run, write_groups
from synovia.segmentation.cohort import widest_frame
from synovia.segmentation.model import build_study_network
from synovia.segmentation.networks.deep_attention import AttentionModule
from synovia.segmentation.networks.layers import upsample
from synovia.training import load_weights

ATTENTIVE = ("daf3d", "swindaf3d", "swindaf3d_fast")


def save_feature_maps(run: Run) -> None:
    """Save one frame's pictures for each network that has attention modules, with fold 1's weights.

    The frame is the widest of the test case with the median reference, so no network's score has a say.
    A network's group has ``case``, ``aspect``, ``width_mm``, and uint8 (rows, columns) ``image``,
    ``reference``, ``prediction``, ``before_1`` to ``before_4`` and ``after_1`` to ``after_4``.
    """
    path, settings = run.pictures_file("segmentation", "features"), run.study.segmentation_settings
    models = [model for model in ATTENTIVE if model in settings.networks]
    if not models:
        path.unlink(missing_ok=True)
        return
    case, key = _median_test_case(run)
    image, reference, aspect, extent_mm = load_prepared(run, key, ["image", "mask", "aspect", "extent_mm"])
    device, groups = choose_device(), Groups()
    for model in models:
        network = load_weights(
            build_study_network(model, settings), run.fold("segmentation", model, 1), device
        )
        network = getattr(network, "network", network)  # whole, since hooks would see one sliding window
        prediction, maps = feature_maps(network, torch.from_numpy(image)[None, None].to(device))
        frame = widest_frame(image=image, reference=reference, prediction=prediction, **maps)
        groups[model] = {
            name: (picture > 0).astype(np.uint8)
            if name in ("reference", "prediction")
            else _stretched(picture)
            for name, picture in frame.items()
        } | {"case": np.array(case), "aspect": aspect, "width_mm": extent_mm[2]}
    write_groups(groups, path)


def feature_maps(network: nn.Module, volume: Tensor) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Map (1, 1, D, H, W) to the predicted mask and each level's mean over channels, all (D, H, W)."""
    modules = [module for module in network.modules() if isinstance(module, AttentionModule)]
    means = {}

    def keep(module: nn.Module, inputs: tuple[Tensor, ...], attentive: Tensor) -> None:
        level = modules.index(module) + 1  # type: ignore[arg-type]
        for name, features in (("before", inputs[0]), ("after", attentive)):
            means[f"{name}_{level}"] = features.float().mean(1, keepdim=True)

    hooks = [module.register_forward_hook(keep) for module in modules]
    with torch.inference_mode():
        with mixed_precision(volume.device):
            logits = network(volume)
        # By way of the grid on which the levels are fused, as the network's own side outputs go.
        fused, size = means["after_1"].shape[2:], volume.shape[2:]
        maps = {
            name: upsample(upsample(mean, fused), size)[0, 0].cpu().numpy() for name, mean in means.items()
        }
    for hook in hooks:
        hook.remove()
    return (logits[0, 0] > 0).cpu().numpy(), maps


def _median_test_case(run: Run) -> tuple[str, str]:
    """The code and cache key of the test case whose reference fills the median number of voxels."""
    cases = run.cases("segmentation").query("split == 'test'")
    voxels = [np.count_nonzero(*load_prepared(run, key, ["mask"])) for key in cases["prepared"]]
    case = cases.iloc[np.argsort(voxels, kind="stable")[len(cases) // 2]]
    return case["case"], case["prepared"]


def _stretched(picture: np.ndarray) -> np.ndarray:
    """Spread all but the most extreme 1% of a picture's values over 0 to 255."""
    return np.interp(picture, np.percentile(picture, [0.5, 99.5]), [0, 255]).round().astype(np.uint8)
