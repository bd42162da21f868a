import os

import pytest

from synovia.outputs import atomic


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "mask.nii.gz"
    with atomic(path) as first, atomic(path) as second:
        assert (first != second, first.name.endswith(".nii.gz")) == (True, True)
        first.write_text("old")
        second.write_text("older")
    with pytest.raises(KeyboardInterrupt), atomic(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_file_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    path, synced = tmp_path / "history.csv", []
    monkeypatch.setattr(os, "fsync", lambda file: synced.append((os.fstat(file).st_size, path.exists())))
    with atomic(path) as partial:
        partial.write_text("whole")
    assert synced == [(5, False)]
