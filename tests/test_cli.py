import subprocess
import sys

import pytest

from synovia.study import load_study


def test_phantoms_come_with_a_study_file_that_runs_to_a_book(command, tmp_path):
    small = [
        "phantoms.volumes={patients: 5, count: 5, size: [8, 32, 32]}",
        "phantoms.views={patients: 4, count: 4}",
    ]
    assert command("phantoms", "--out", tmp_path / "files", *(f"--set={change}" for change in small))[0] == 0
    assert command("phantoms", "--out", tmp_path / "files")[0] == 2
    study = tmp_path / "files/study.yml"
    assert load_study(study).grading.sheet.exists()

    quick = ["grading=null", "segmentation={size: [8, 16, 16], networks: [unet3d], epochs: 1, folds: 1}"]
    status, printed = command(
        "run", study, "--out", tmp_path / "run", *(f"--set={change}" for change in quick)
    )
    assert status == 0
    assert str(tmp_path / "run/book/index.html") in printed
    assert "phantoms" in (tmp_path / "run/book/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "dmeo"], "Did you mean 'demo'"),
        (["run", "demo", "--set", "grading.epocs=1"], "Did you mean 'epochs'"),
        (["run", "demo", "--set", "epochs"], "KEY=VALUE"),
        (["run", "demo", "--set", "grading.sheet="], "KEY=VALUE"),
        (["segment", "nowhere", "scan.nii.gz", "--out", "out"], "not a run folder"),
    ],
)
def test_a_users_fault_gives_status_2_and_a_message(command, arguments, message):
    status, printed = command(*arguments)
    assert (status, message in printed) == (2, True)


def test_the_command_line_and_a_run_load_without_torch():
    code = "import sys, synovia, synovia.cli; synovia.Run; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
