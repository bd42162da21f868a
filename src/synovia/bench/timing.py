"""Time calls fairly, and measure the memory that they take and the machine's arithmetic peak."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate

import psutil
import torch

Call = Callable[[], object]


def seconds(call: Call, device: torch.device) -> float:
    """The wall time of ``call``, with the GPU's queue drained before and after."""
    wait = torch.get_device_module(device).synchronize
    wait()
    started = time.perf_counter()
    call()
    wait()
    return time.perf_counter() - started


def interleave(calls: Sequence[Call], repeats: int, device: torch.device) -> list[list[float]]:
    """Each call's seconds. They take turns, so that a drift in the machine's speed touches all alike."""
    rounds = [[seconds(call, device) for call in calls] for _ in range(repeats)]
    return [list(timings) for timings in zip(*rounds, strict=True)]


def seconds_and_bytes(call: Call, device: torch.device) -> tuple[float, int]:
    """The time of ``call``, and the most that it allocates at once, the kernels' scratch space included."""
    if device.type == "cuda":
        before = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        return seconds(call, device), torch.cuda.max_memory_allocated() - before
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or the profiler logs every start and stop
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        taken = seconds(call, device)
    changes = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes.sort(key=lambda event: event.start_ns())
    return taken, max(accumulate((event.nbytes() for event in changes), initial=0))


@contextmanager
def within_free_memory(device: torch.device) -> Iterator[None]:
    """Make an allocation fail, where Linux would grant it and then kill a process to find the memory."""
    if device.type == "cuda" or not psutil.LINUX:
        yield
        return
    process = psutil.Process()
    soft, hard = process.rlimit(psutil.RLIMIT_AS)
    limit = process.memory_info().vms + int(0.9 * psutil.virtual_memory().available)
    process.rlimit(psutil.RLIMIT_AS, (limit if soft == psutil.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_AS, (soft, hard))


def is_out_of_memory(error: Exception) -> bool:
    # The CPU's allocator raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "DefaultCPUAllocator" in str(error)


def peak_gflops(device: torch.device, dtype: torch.dtype) -> float:
    """The best rate of a large matrix product, which is as near to the peak as a library comes.

    It is also run as a convolution, which goes to another library.
    """
    side = 8192 if device.type == "cuda" else 1536
    left, right = torch.randn(2, side, side, device=device, dtype=dtype)
    calls: list[Call] = [
        partial(torch.mm, left, right),
        partial(torch.conv2d, left[None, None].movedim(-1, 1), right[..., None, None]),
    ]
    return 2 * side**3 / min(map(min, interleave(calls, 24, device))) / 1e9


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype=dtype, enabled=dtype != torch.float32)
