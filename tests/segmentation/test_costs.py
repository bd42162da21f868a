import pytest
import torch
from torch import nn

from synovia.runs import Layout, Run
from synovia.segmentation import costs
from synovia.study import load_study


def test_counts_match_a_worked_example():
    # 4 filters of 27 weights and a bias, each applied at 8 × 8 × 8 places.
    counts = costs.count(lambda: nn.Conv3d(1, 4, 3), (10, 10, 10))
    assert counts == {"parameters": 4 * 28, "giga_macs": pytest.approx(4 * 27 * 512 / 1e9)}


def test_peak_memory_counts_what_is_alive_at_once(monkeypatch):
    monkeypatch.setattr(costs, "choose_device", lambda: torch.device("cpu"))
    # The volume is 1 MB. Beside it live one layer's input and output; views and in-place steps add nothing.
    network = nn.Sequential(nn.Tanh(), nn.Flatten(), nn.Tanh(), nn.ReLU(inplace=True), nn.Tanh(), nn.Tanh())
    network.register_buffer("weights", torch.zeros(2**17))
    measured = costs.measure(network, (64, 64, 64))
    assert measured["memory_mb"] == 3.5
    assert measured["seconds"] > 0


def test_the_table_has_each_network_as_the_study_and_as_the_paper_builds_it(tmp_path):
    study = load_study("demo", ["segmentation={networks: [unet3d], size: [16, 32, 32], width: 0.25}"])
    Layout(tmp_path).write_record({"study": study.model_dump(mode="json")})
    (tmp_path / "segmentation").mkdir()
    costs.save_costs(run := Run(tmp_path))
    (row,) = run.table("segmentation", "costs").itertuples()
    assert row.model == "unet3d"
    # A quarter of the channels is about a sixteenth of the weights, here on 1/256 of the voxels.
    assert row.paper_parameters / row.parameters == pytest.approx(16, rel=0.01)
    assert row.paper_giga_macs / row.giga_macs == pytest.approx(16 * 256, rel=0.05)
    assert row.memory_mb > 4 * row.parameters / 2**20
