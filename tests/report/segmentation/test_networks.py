import numpy as np
import pandas as pd

from synovia.report.segmentation.networks import LEVELS, Networks
from synovia.runs import write_groups, write_table

COSTS = pd.DataFrame(
    {
        "model": ["unet3d", "swindaf3d"],
        "parameters": [1_500_000, 500_000],
        "giga_macs": [0.5, 0.75],
        "memory_mb": [15.0, 1234.5],
        "seconds": [0.25, 0.0125],
        "paper_parameters": [22e6, 8e6],
        "paper_giga_macs": [503.0, 1903.0],  # Half of the paper's 1,006, and a tenth over its 1,730.
        "cpu": "Test CPU",
        "cores": 2,
        "gpu": None,
        "precision": "float32",
    }
)


def with_features(run):
    names = ["image", *(f"{stage}_{level}" for stage in ("before", "after") for level in LEVELS)]
    maps = dict.fromkeys(names, np.arange(256, dtype=np.uint8).reshape(16, 16))
    maps |= dict.fromkeys(["reference", "prediction"], np.eye(16, dtype=np.uint8))
    maps |= {"case": np.array("S007"), "aspect": np.array(0.5)}
    write_groups({"swindaf3d": maps}, run.pictures_file("segmentation", "features"))
    return run


def test_the_chapter_shows_every_exhibit(make_run, read_chapter, tmp_path):
    run = with_features(make_run(tmp_path))
    write_table(COSTS, run.table_file("segmentation", "costs"))
    html = read_chapter("segmentation_networks", run)
    assert html.count("<svg") == 6 + 1
    assert html.count('<tr class="quoted">') == 6
    assert "from 0.0125 s for SwinDAF3D to 0.25 s for 3D UNet, on 2 processor cores (Test CPU)" in html
    assert "The widest gap is that of 3D UNet, at −50%." in html
    assert all(text in html for text in ["+10%", "Tesla V100", "on S007,"])


def test_one_network_on_a_gpu(make_run, shown, tmp_path):
    run = make_run(tmp_path, "segmentation.networks=unet3d")
    write_table(COSTS[:1].assign(gpu="Test <GPU>"), run.table_file("segmentation", "costs"))
    Networks(run).show_answer()
    assert "took 0.25 s for 3D UNet, on the GPU Test &lt;GPU&gt;." in shown[0]


def test_missing_analyses_get_a_line_each_and_real_scans_are_withheld(make_run, shown, tmp_path):
    networks = Networks(run := make_run(tmp_path, source="a clinic"))
    for show in (networks.show_answer, networks.show_costs, networks.show_counts, networks.show_features):
        show()
    with_features(run)
    networks.show_features()
    expected = ["2 networks", "no measured costs", "no feature maps", "Scans are not shown"]
    assert all(text in html for text, html in zip(expected, shown, strict=True))
