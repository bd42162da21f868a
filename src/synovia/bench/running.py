"""Run a benchmark's parts, and keep what each has measured even if another fails."""

import traceback
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from platform import python_version

import torch

from synovia import __version__
from synovia.bench.plan import Plan
from synovia.bench.timing import dtype_name, peak_gflops
from synovia.devices import describe_hardware
from synovia.outputs import make_folder
from synovia.progress import console
from synovia.report.benchmarks.results import Results, Row, add_run, ratios


def run_benchmark(plan: Plan, out: Path | None) -> Results:
    """Measure what ``plan`` names. ``out`` is saved after every row, in case time runs out."""
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True  # as in training, and for the peers too
    packages = {name: version(name) for name in ("torch", "monai", "timm") if find_spec(name)}
    results: Results = {
        "command": plan.command,
        "device": plan.device.type,
        "hardware": describe_hardware(),
        "versions": {"synovia": __version__, "python": python_version()} | packages,
        "peak_gflops": {dtype_name(dtype): peak_gflops(plan.device, dtype) for dtype in plan.precisions},
        "ratios": [],
        "failures": dict.fromkeys(plan.parts, "it was stopped before its end"),
    }

    def save() -> None:
        results["ratios"] = ratios(results)
        if out:
            make_folder(out.parent)
            add_run(results, out)

    save()  # An --out that cannot be used is refused before the wait.
    for part in plan.parts:
        console.print(f"Measuring: {part}")
        results[part] = []
        try:
            for row in _measure(part, plan):
                results[part].append(row)
                save()
            del results["failures"][part]
        except Exception as error:  # The command fails at its end, when the other parts have run.
            traceback.print_exc()
            results["failures"][part] = f"{type(error).__name__}: {error}"
        save()
    return results


def _measure(part: str, plan: Plan) -> Iterator[Row]:
    # Each part imports what it needs, so the networks can be timed where torch and MONAI are all there is.
    if part == "outputs":
        from synovia.bench.outputs import compare_outputs

        return compare_outputs(plan)
    if part in ("inference", "training"):
        from synovia.bench.networks import time_networks

        return time_networks(plan, part)
    if part == "waits":
        from synovia.bench.waits import time_waits

        return time_waits(plan)
    from synovia.bench.epochs import time_epochs, time_grader

    return time_epochs(plan) if part == "epoch" else time_grader(plan)
