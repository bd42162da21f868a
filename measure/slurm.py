"""The same study here and through a real Slurm that interrupts it: python measure/slurm.py

Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. The one-node cluster lives in
namespaces of its own, with no network but loopback, so its daemons end with this script.
"""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil

# A checkpoint is saved once that costs little beside the training, so small networks save one early.
CHANGES = [
    "segmentation={networks: [unet3d], width: 0.25, epochs: 20}",
    "grading={backbones: [test_efficientnet], frozen_stages: 0, folds: 1, epochs: 20, patience: null}",
]
MOST_SECONDS = 1200
OPTIONS = ["partition=low", "time=30", "mem=3G", "cpus-per-task=1", "account=rheumatology"]
CONFIG = """
ClusterName=synovia
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={home}/munge.socket,cred_expire=10
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
KillWait=5
MinJobAge=3600
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName={host} NodeAddr=127.0.0.1 CPUs=1 RealMemory=4000
PartitionName=low Nodes=ALL Default=YES PriorityTier=1 GraceTime=5
PartitionName=high Nodes=ALL PriorityTier=2
"""
# What happens to each job in mid-training.
UPSETS = {
    "requeued by hand": "scontrol requeue {id}",
    "pre-empted": "sbatch --partition=high --output=/dev/null --wrap=true",
    "at its time limit": "scontrol update JobId={id} TimeLimit={minutes}",
}


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)


def start_cluster(home: Path) -> None:
    home.mkdir()
    # Slurm resolves no address while 127.0.0.1 is the only one.
    shell("ip link set lo up && ip address add 127.0.0.2/8 dev lo")
    (home / "slurm.conf").write_text(CONFIG.format(home=home, host=shell("hostname -s").strip()))
    os.environ["SLURM_CONF"] = str(home / "slurm.conf")
    shell(f"mungekey --create --keyfile={home}/munge.key")
    files = " ".join(f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed", "log"))
    shell(f"munged --force --socket={home}/munge.socket {files}")
    shell(f"slurmctld -L {home}/slurmctld.log && slurmd -L {home}/slurmd.log")
    wait_until(lambda: "idle" in shell("sinfo"))


def upset_each_job(out: Path, upsets: dict[Path, str]) -> None:
    """Hold each kernel still at its first checkpoint, so that the upset is sure to find it in training."""
    for upset, command in UPSETS.items():
        wait_until(lambda: {path.parent for path in out.glob("*/*/*/checkpoint*")} - upsets.keys())
        [folder] = {path.parent for path in out.glob("*/*/*/checkpoint*")} - upsets.keys()
        [process] = (each for each in psutil.process_iter(["cmdline"]) if "ipykernel" in str(each.info))
        process.suspend()
        upsets[folder] = upset
        minutes = int((time.time() - process.create_time()) // 60 + 2)
        slurm_id = process.environ()["SLURM_JOB_ID"]
        shell(command.format(id=slurm_id, minutes=minutes))
        wait_until(lambda process=process: not process.is_running())
        # So that the next attempt can finish. Slurm refuses this until the job is back in the queue.
        extend = ["scontrol", "update", f"JobId={slurm_id}", "TimeLimit=30"]
        wait_until(lambda extend=extend: subprocess.run(extend, capture_output=True).returncode == 0)


def compare(scratch: Path) -> None:
    from synovia.pipeline import train_and_test
    from synovia.study import load_study

    study, out = load_study("tiny", CHANGES), scratch / "on Slurm é"
    upsets: dict[Path, str] = {}
    threading.Thread(target=upset_each_job, args=(out, upsets), daemon=True).start()

    def press_ctrl_c() -> None:
        wait_until(lambda: upsets)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=press_ctrl_c, daemon=True).start()
    try:
        train_and_test(study, out, OPTIONS)
    except KeyboardInterrupt:
        print("The command was stopped with its jobs in the queue, and is repeated.")
    there = train_and_test(study, out, OPTIONS)
    here = train_and_test(study, scratch / "here")
    assert len(upsets) == len(UPSETS), f"Not every job was upset, only {upsets}"

    submitted = shell("squeue --noheader --states=all --format=%j").count("synovia")
    print(
        f"{len(study.jobs())} jobs, {submitted} submissions, {len(list(scratch.rglob('*.pkl')))} pickles left"
    )
    assert submitted == len(study.jobs())
    for job in study.jobs():
        files = there.fold(*job)
        resumed = set(re.findall(r"Resuming after epoch \d+", files.notebook.read_text()))
        same = files.weights.read_bytes() == here.fold(*job).weights.read_bytes()
        attempts = len(json.loads(files.attempts.read_bytes()))
        print(f"{job}: {upsets[files.folder]}, {attempts} attempts, {resumed}, same weights: {same}")
        assert resumed and same
    for half in study.halves:
        pd.testing.assert_frame_equal(there.validation(half), here.validation(half), check_exact=True)
        pd.testing.assert_frame_equal(there.test(half), here.test(half), check_exact=True)
    print(f"Every validation and test score is the same, on {shell('sinfo --version').strip()}.")


if __name__ == "__main__":
    if sys.argv[1:] != ["--inside"]:
        # The shell is the namespace's first process, which must collect orphans.
        alone = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
        limited = f'timeout --foreground --verbose --signal=KILL {MOST_SECONDS} "$@"; exit'
        os.execvp("unshare", [*alone, "bash", "-c", limited, "-", sys.executable, __file__, "--inside"])
    with TemporaryDirectory(prefix="synovia-slurm-") as scratch:
        os.environ.update(XDG_CACHE_HOME=f"{scratch}/cache", OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
        start_cluster(Path(scratch, "cluster"))
        compare(Path(scratch))
