import copy
import itertools

import pytest
import torch

from synovia.bench.epochs import prepared, repeated, sized
from synovia.bench.networks import time_networks
from synovia.bench.plan import make_plan
from synovia.bench.timing import autocast
from synovia.devices import precision
from synovia.segmentation.losses import segmentation_loss
from synovia.segmentation.networks import NETWORKS, build_network
from synovia.segmentation.task import segmentation_task
from synovia.settings import HALVES
from synovia.study import load_study
from synovia.training import Trainer

pytestmark = pytest.mark.gpu

# The papers' networks, input sizes and batches, on a cohort that is quick to render.
SHORT = [
    "phantoms.volumes={patients: 6, count: 12}",
    "phantoms.views={patients: 60, count: 240}",
    "segmentation={epochs: 3, folds: 1, networks: [swindaf3d], feature_sizes: [], windows: []}",
    "grading={epochs: 4, folds: 1, backbones: [swin_t], weights: random, ordinal_weights: []}",
    "grading={compare_inputs: false, lesion_crop: false, metadata: []}",
]
SIZE = (21, 50, 70)


@pytest.fixture(autouse=True)
def cuda():
    assert torch.cuda.is_available(), "This check needs a CUDA GPU."
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def small_run():
    with prepared("grading=null", *sized(SIZE)) as run:
        yield run


@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_gives_the_cpus_output(name):
    network, volume = build_network(name, SIZE).eval(), torch.randn(1, 1, *SIZE)
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found = copy.deepcopy(network).cuda()(volume.cuda())
        torch.testing.assert_close(found.cpu(), network(volume), atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", NETWORKS)
def test_cuda_gives_the_cpus_gradient(name):
    network, volume, gpu = build_network(name, SIZE), torch.randn(1, 1, *SIZE), torch.device("cuda")

    def gradient(device, dtype):
        moved, x = copy.deepcopy(network).to(device), volume.to(device)
        with autocast(device, dtype):
            outputs = moved(x)
        (256 * segmentation_loss(outputs, x > 1)).backward()  # scaled, or float16 would underflow
        return torch.cat([weight.grad.flatten() for weight in moved.parameters()]).cpu().double()

    expected = gradient(torch.device("cpu"), torch.float32)
    for dtype, allowed in {torch.float32: 0.02, torch.float16: 0.5, precision(gpu): 0.5}.items():
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            assert (gradient(gpu, dtype) - expected).norm() < allowed * expected.norm(), dtype


def test_swindaf3d_trains_at_the_papers_size_within_12_gb():
    rows = time_networks(make_plan("training", "swindaf3d", "paper", 1), "training")
    (under_autocast,) = (row for row in rows if row["precision"] != "float32")
    assert under_autocast["memory_mb"] <= 12 * 1024


@pytest.mark.parametrize("name", NETWORKS)
def test_no_step_waits_for_the_gpu(name, small_run):
    steps, done = 8, itertools.count(1)
    task = segmentation_task(small_run, name, *(repeated(small_run, "segmentation", n) for n in (steps, 1)))

    def watch(_share):
        # The first steps fill caches, and the epoch's end reads its scores.
        torch.cuda.set_sync_debug_mode("error" if 2 <= next(done) < steps else "default")

    try:
        Trainer(task, small_run.study.segmentation_settings).fit(watch)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert next(done) == steps + 1


def test_both_notebooks_train_at_the_papers_sizes(tmp_path):
    from synovia.pipeline import train_and_test  # Only this test needs Jupyter.

    run = train_and_test(load_study("paper", SHORT), tmp_path)
    for half in HALVES:
        for _, curve in run.history(half).groupby("model"):
            assert curve["train_loss"].iloc[-1] < curve["train_loss"].iloc[0]
        assert run.test(half).filter(regex="dice|^p[0-3]$").notna().all(axis=None)
