import pandas as pd
import torch
from torch import nn

from synovia.checks import estimate
from synovia.study import load_study


def test_the_jobs_add_up_as_in_a_worked_example(tiny_study, monkeypatch):
    monkeypatch.setattr(estimate, "_cost", lambda *_: estimate.Cost(10, 1, 10**9, 0))
    study = load_study(tiny_study, ["grading.epochs=3", "grading.lesion_crop=true"])
    cases = pd.DataFrame(
        {
            "split": ["development", "development", "test"],
            "fold": [1, 2, 0],
            "has_doppler": [True, False, False],
        }
    )
    # Pictures trained on, validated on and tested on: main fold 1, main fold 2, lesion crop fold 1.
    jobs = [(1, 2, 1), (2, 1, 1), (2, 3, 2)]
    found = estimate.estimate_half(study, "grading", cases)
    assert found.seconds == sum(
        3 * (10 * trained + validated) + tested for trained, validated, tested in jobs
    )
    assert 2e9 < found.peak_bytes < 4e9


def test_memory_is_what_the_backward_pass_keeps_and_the_weights_apart():
    cost = estimate._measure(
        nn.Sequential(nn.Linear(100, 50), nn.ReLU()), [torch.ones(8, 100)], torch.sum, cases=8
    )
    assert cost.case_bytes == 4 * (100 + 50)
    assert cost.network_bytes == 5 * 4 * (100 * 50 + 50)


def test_a_small_trial_errs_on_the_safe_side_of_the_full_sizes_memory(tiny_study):
    settings = load_study(tiny_study, ["segmentation.size=32,64,48", "segmentation.width=0.125"]).segmentation
    small, full = (estimate._volume_trial("unet3d", settings, reduced=reduced) for reduced in (True, False))
    assert full.case_bytes <= small.case_bytes < 1.5 * full.case_bytes
