import pandas as pd
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from synovia.study import load_study
from synovia.training import Task, Trainer, batches, checkpoints


class Noisy(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return torch.randn(2, 5, 5) + index, torch.full((1,), float(index % 2))


class Killed(BaseException):
    pass


def train(path=None, *, killed_at=2, report=None, **changes):
    """A network with all that can carry state: batch norm, dropout, and weights stored channels-last."""

    def stop(share):
        if share > killed_at:
            raise Killed

    torch.manual_seed(3)
    layers = [nn.Conv2d(2, 12, 3), nn.BatchNorm2d(12), nn.Dropout(), nn.Flatten(), nn.Linear(108, 1)]
    task = Task(
        nn.Sequential(*layers).to(memory_format=torch.channels_last),
        Noisy(),
        Noisy(),
        loss=lambda output, target: F.mse_loss(output.float(), target),
        summarise=lambda output, _: output,
        score=lambda outputs: float(outputs.std()),
        tabulate=lambda output, _: pd.DataFrame(output.numpy()),
        augment=lambda picture, target: (picture * torch.rand(()), target),
    )
    changes = {"epochs": 6, "batch_size": 2, "learning_rate": 0.02, "warmup_epochs": 1} | changes
    trainer = Trainer(task, load_study("paper").grading.model_copy(update=changes))
    history, best = trainer.fit(report or stop, path)
    return history.drop(columns="seconds"), (best, trainer.network.state_dict(), trainer.scaler.state_dict())


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found[0], expected[0], check_exact=True)
    torch.testing.assert_close(found[1], expected[1], rtol=0, atol=0)


@pytest.fixture
def path(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "SAVING_SHARE", float("inf"))
    return tmp_path / "checkpoint.safetensors"


@pytest.mark.parametrize("changes", [{}, {"optimiser": "muon"}, {"keep": "last"}, {"optimiser": "adam"}])
def test_a_training_killed_in_every_epoch_ends_bit_for_bit_as_one_left_alone(path, changes):
    for epoch in range(6):
        with pytest.raises(Killed):
            train(path, killed_at=(epoch + 0.4) / 6, **changes)
    shares = []
    assert_same(train(path, report=shares.append, **changes), train(**changes))
    assert min(shares) > 5 / 6


def test_early_stopping_and_the_loss_scale_are_remembered(path, monkeypatch):
    monkeypatch.setattr("synovia.training.loop.precision", lambda _: torch.float16)
    changes = {"epochs": 40, "patience": 3}
    alone = train(**changes)
    assert len(alone[0]) < 40
    with pytest.raises(Killed):
        train(path, killed_at=(len(alone[0]) - 0.5) / 40, **changes)
    assert_same(train(path, **changes), alone)


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:This process")
def test_loader_workers_change_nothing_even_across_a_kill(path, monkeypatch):
    alone = train()
    monkeypatch.setattr(batches, "spare_cores", lambda _: 2)
    with pytest.raises(Killed):
        train(path, killed_at=0.6)
    assert_same(train(path), alone)


def test_a_damaged_checkpoint_starts_the_fold_again(path, capsys):
    with pytest.raises(Killed):
        train(path, killed_at=0.6)
    path.write_bytes(path.read_bytes()[:-100])
    assert_same(train(path), train())
    assert "is damaged" in capsys.readouterr().err


def test_epochs_that_are_short_beside_a_save_are_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "GUESSED_BYTES_A_SECOND", 1)
    train(tmp_path / "checkpoint.safetensors")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("threads", "cpus", "workers"), [(16, 4, 3), (4, 16, 3), (1, 16, 1)])
def test_workers_stay_within_the_jobs_share_of_the_machine(monkeypatch, threads, cpus, workers):
    monkeypatch.setattr("torch.get_num_threads", lambda: threads)
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda _: range(cpus), raising=False)
    assert [batches.spare_cores(torch.device(kind)) for kind in ("cuda", "cpu")] == [workers, 0]
