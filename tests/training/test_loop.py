from contextlib import nullcontext
from dataclasses import replace

import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import TensorDataset

from synovia.errors import JobError
from synovia.study import load_study
from synovia.training import Task, Trainer, learning_rate_factor


def settings(**changes):
    return load_study("paper").grading.model_copy(update=changes)


def line_task(validation_slope):
    """Fit y = x from a slope of 0, and validate on y = validation_slope * x."""
    network, x = nn.Linear(1, 1, bias=False), torch.ones(4, 1)
    nn.init.zeros_(network.weight)
    return Task(
        network,
        TensorDataset(x, x),
        TensorDataset(x, validation_slope * x),
        loss=F.mse_loss,
        summarise=lambda output, _: output,
        score=lambda outputs: -abs(float(outputs.mean()) - 0.03),
        tabulate=lambda output, _: pd.DataFrame(output.numpy()),
    )


STEADY = {"learning_rate": 0.01, "weight_decay": 0, "schedule": "constant", "epochs": 20}


def test_early_stopping_waits_for_its_patience_and_keeps_the_best_weights():
    # Under a steady gradient Adam moves by its learning rate each step, so the score peaks in epoch 3
    # and the validation loss is lowest in epoch 5.
    history, weights = Trainer(line_task(0.05), settings(**STEADY, patience=3)).fit(lambda _: None)
    assert history["epoch"].tolist() == list(range(1, 9))
    assert history.query("kept")["epoch"].tolist() == [3]
    assert weights["weight"].item() == pytest.approx(0.03, abs=1e-3)


def test_without_a_score_the_lowest_loss_is_kept_and_progress_is_reported():
    shares, task = [], replace(line_task(0.05), score=lambda _: float("nan"))
    history, _ = Trainer(task, settings(**STEADY, patience=None)).fit(shares.append)
    assert history.query("kept")["epoch"].tolist() == [5]
    assert shares == pytest.approx([(step + 0.5) / 20 for step in range(20)])


def test_a_loss_that_is_not_a_number_stops_the_training():
    with pytest.raises(JobError, match=r"epoch 1.*Lower learning_rate"):
        Trainer(line_task(float("nan")), settings()).fit(lambda _: None)


def test_the_cosine_schedule_is_torchs():
    optimiser = torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 100)
    for epoch in range(100):
        assert learning_rate_factor(epoch, settings()) == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()
    warming = settings(warmup_epochs=2, epochs=12)
    assert [learning_rate_factor(epoch, warming) for epoch in (0.5, 2, 7)] == pytest.approx([0.25, 1, 0.5])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_reaches_the_same_weights(monkeypatch, dtype):
    for module in ("devices", "training.loop"):
        monkeypatch.setattr(f"synovia.{module}.precision", lambda _: dtype)
    task = replace(line_task(0.05), loss=lambda output, target: F.mse_loss(output.float(), target))
    _, weights = Trainer(task, settings(**STEADY, patience=None)).fit(lambda _: None)
    assert weights["weight"].item() == pytest.approx(0.03, abs=2e-3)


def test_flags_stay_on_the_host_while_the_rest_of_a_batch_goes_to_the_device(monkeypatch):
    class Stop(Exception):
        pass

    def look(_, inputs):
        raise Stop([each.device.type for each in inputs])

    cases = TensorDataset(torch.ones(4, 1), torch.ones(4, dtype=torch.bool), torch.ones(4, 1))
    trainer = Trainer(replace(line_task(0), training_set=cases), settings())
    trainer.network.register_forward_pre_hook(look)
    trainer.device = torch.device("meta")
    monkeypatch.setattr("synovia.training.loop.mixed_precision", lambda _: nullcontext())
    with pytest.raises(Stop, match=r"\['meta', 'cpu'\]"):
        trainer.fit(lambda _: None)
