from synovia import progress
from synovia.progress import ProgressFile, StudyProgress, chores_reported_to, counted

JOBS = [("grading", "a", 1), ("grading", "a", 2), ("grading", "b", 1)]


def test_time_left_counts_this_job_and_those_that_wait(tmp_path, capsys):
    file = ProgressFile(tmp_path / "progress.txt")
    assert file.read() is None
    file.path.write_text("0.25,120,")
    StudyProgress(JOBS).show({JOBS[0]: file.path})
    assert capsys.readouterr().err == "[1/3] a, fold 1: 25%, 0:01:30 left, about 0:05:30 in all\n"


def test_two_gpus_halve_the_time_left(tmp_path, capsys):
    (tmp_path / "progress.txt").write_text("0.25,120,")
    StudyProgress(JOBS).show(dict.fromkeys(JOBS[:2], tmp_path / "progress.txt"))
    assert capsys.readouterr().err.count("about 0:02:30 in all") == 2  # (90 + 90 + 120) / 2


def test_a_resumed_training_is_timed_by_what_it_has_added(tmp_path, monkeypatch):
    file = ProgressFile(tmp_path / "progress.txt")
    for now, share in [(100, 0.5), (110, 0.75)]:
        monkeypatch.setattr(progress.time, "monotonic", lambda now=now: now)
        file(share)
    assert file.read() == (0.75, 40, "")


def test_a_chore_shows_its_own_time_left_and_leaves_nothing_behind(tmp_path, monkeypatch, capsys):
    path, now = tmp_path / "progress.txt", 100
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    with chores_reported_to(path):
        for picture in counted(range(4), "describing the pictures"):
            now += 10
            if picture == 1:
                StudyProgress(JOBS).show({JOBS[0]: path})
    assert capsys.readouterr().err == "[1/3] a, fold 1: 25%, 0:00:30 left describing the pictures\n"
    assert list(counted("ab", "outside any job")) == ["a", "b"]
    assert not path.exists()
