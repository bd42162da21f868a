import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

from synovia.runs import Layout, Run
from synovia.segmentation.features import feature_maps, save_feature_maps
from synovia.segmentation.model import build_study_network
from synovia.segmentation.networks import build_network
from synovia.study import load_study

SIZE = (6, 20, 18)


def make_run(path, networks):
    """Fresh weights, and cases whose masks are largest in frame 4: squares of 9, then of 8, 2 and 5."""
    changes = [f"segmentation={{networks: {networks}, size: {list(SIZE)}, width: 0.125}}"]
    Layout(path).write_record({"study": load_study("demo", changes).model_dump(mode="json")})
    run = Run(path)
    run.cache.mkdir(exist_ok=True)
    for key, side in zip("abcd", [9, 8, 2, 5], strict=True):
        mask = np.zeros(SIZE, bool)
        mask[4, :side, :side] = mask[1, 0, 0] = True
        np.savez(
            run.prepared_file(key), image=mask.astype(np.float32), mask=mask, aspect=0.5, extent_mm=[3, 6, 9]
        )
    for model in networks:
        files = run.fold("segmentation", model, 1)
        files.folder.mkdir(parents=True)
        save_file(build_study_network(model, run.study.segmentation).state_dict(), files.weights)
    cases = {
        "case": ["S1", "S2", "S3", "S4"],
        "prepared": list("abcd"),
        "split": ["development"] + ["test"] * 3,
    }
    pd.DataFrame(cases).to_csv(run.cases_file("segmentation"), index=False)
    return run


def test_both_networks_show_the_widest_frame_of_the_median_test_case(tmp_path):
    save_feature_maps(run := make_run(tmp_path, ["swindaf3d", "daf3d"]))
    groups = run.pictures("segmentation", "features")
    assert list(groups) == ["daf3d", "swindaf3d"]
    for maps in groups.values():
        assert (maps.pop("case"), maps.pop("aspect"), maps["reference"].sum()) == ("S4", 0.5, 25)
        assert maps.pop("width_mm") == 9
        assert np.array_equal(maps["image"], 255 * maps["reference"])
        assert len(maps) == 3 + 2 * 4
        assert {(picture.shape, picture.dtype.name) for picture in maps.values()} == {(SIZE[1:], "uint8")}

    save_feature_maps(run := make_run(tmp_path, ["unet3d"]))
    assert not run.pictures_file("segmentation", "features").exists()


@pytest.mark.parametrize("level", [1, 2, 3, 4])
@torch.no_grad()
def test_a_map_is_the_mean_of_its_own_levels_channels(level):
    torch.manual_seed(0)
    network, volume = build_network("swindaf3d", width=0.125).eval(), torch.randn(1, 1, 16, 32, 32)
    singles = network.head.single_layer_features(network.encoder(volume))
    before = singles[level - 1]
    after = network.head.attention[level - 1](before, network.head.to_mlf(*singles))
    prediction, maps = feature_maps(network, volume)
    assert np.array_equal(prediction, network(volume)[0, 0] > 0)
    for name, features in {"before": before, "after": after}.items():
        fused = F.interpolate(features, (8, 16, 16), mode="trilinear")
        expected = F.interpolate(fused, (16, 32, 32), mode="trilinear")[0].mean(0)
        np.testing.assert_allclose(maps[f"{name}_{level}"], expected, atol=1e-5)
