import numpy as np
import pytest
import torch

from synovia.data.reading import reading
from synovia.errors import InputError, JobError
from synovia.resources import explaining_exhaustion


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_exhausted_memory_is_explained(allocate):
    with pytest.raises(JobError, match="ran out of memory"), explaining_exhaustion():
        allocate(2**50)


def test_a_scan_that_is_too_large_for_the_memory_is_not_just_called_damaged(tmp_path):
    with (
        pytest.raises(InputError, match="ran out of memory"),
        explaining_exhaustion(),
        reading(tmp_path, "a scan"),
    ):
        np.empty(2**50)


def test_a_full_disk_gives_advice_and_no_traceback(command, monkeypatch, tmp_path):
    def fill(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_text", fill)
    status, printed = command("run", "tiny", "--out", tmp_path)
    assert (status, "The disk is full" in printed) == (1, True)


def test_a_writer_that_gives_no_cause_is_explained_only_on_a_full_disk(monkeypatch, tmp_path):
    with pytest.raises(RuntimeError, match="ITK"), explaining_exhaustion(tmp_path):
        raise RuntimeError("ITK could not write")
    monkeypatch.setattr("synovia.resources.FULL_BELOW_BYTES", float("inf"))
    with pytest.raises(JobError, match="disk is full"), explaining_exhaustion(tmp_path):
        raise RuntimeError("ITK could not write")


def test_a_message_that_names_files_is_kept_and_advised_once():
    with (
        pytest.raises(InputError, match=r"^a\.csv") as error,
        explaining_exhaustion(),
        explaining_exhaustion(),
    ):
        raise InputError("a.csv cannot be written to (No space left on device).")
    assert str(error.value).count("The disk is full") == 1
