import html

from synovia.runs import Run
from synovia.study import load_study


def test_the_methods_follow_the_papers_settings(tmp_path, make_run, read_chapter):
    text = html.unescape(read_chapter("manuscript", make_run(tmp_path, "segmentation.epochs=7", "seed=3")))
    for words in (
        "development (24 volumes from 8 simulated patients) and test (18 volumes from 6 simulated patients)",
        "resized to 16 frames of 48 × 48",
        "Training ran for 7 epochs",
        "Of 2 candidates, SwinDAF3D was chosen by its validation Dice",
        "ordinal term with weight λ = 0.5",
        "left-right flips and random crops",
        "with seed 3",
        "no evidence about patients",
    ):
        assert words in text
    assert "patches" not in text
    assert "attention head" not in text


def test_the_methods_and_results_follow_the_best_recipe(tmp_path, make_run, read_chapter):
    best = load_study("best").segmentation_settings
    changes = [f"segmentation.{name}={getattr(best, name)}" for name in ("optimiser", "keep", "schedule")]
    changes += ["segmentation={networks: [compact_unet], patch: [8, 16, 16], voxel_mm: [null, 0.1, 0.2]}"]
    run = make_run(tmp_path, *changes, "grading={head: attentive, backbones: [dinov2_s], ordinal_weight: 0}")
    run.record["segmentation"]["chosen"] = {"patch": [8, 16, 16]}
    run.write_record(run.record)
    text = html.unescape(read_chapter("manuscript", Run(tmp_path)))
    for words in (
        "resampled to 0.1 mm between rows and 0.2 mm between columns",
        "patches of 8 × 16 × 16 voxels",
        "Compact UNet (ours)",
        "The weights of the last epoch were kept",
        "chosen by rule from the development data: patch",
        "Only the head was trained",
    ):
        assert words in text
    for words in ("resized to 16", "random crops", "ordinal term", "stand-in", "Bonferroni"):
        assert words not in text
    assert "(optimistic)" not in read_chapter("segmentation", run)
