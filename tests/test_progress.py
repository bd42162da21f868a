import time

from synovia.progress import ProgressFile, StudyProgress


def test_time_left_counts_this_job_and_those_that_wait(tmp_path, capsys):
    file = ProgressFile(tmp_path / "progress.txt")
    assert file.read() is None
    file.path.write_text("0.25 120")
    with StudyProgress(["a", "a", "b"]).job("a, fold 1", file):
        printed = ""
        while not printed:
            time.sleep(0.1)
            printed = capsys.readouterr().err
    assert printed == "[1/3] a, fold 1: 25%, 0:01:30 left, about 0:05:30 in all\n"
