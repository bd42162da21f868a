"""Describe the software and the machine that a result comes from."""

import json
import subprocess
from functools import cache
from importlib.metadata import distributions, version
from shutil import which
from typing import Any

from synovia import __version__
from synovia.devices import describe_hardware
from synovia.project import PROJECT

MAIN_PACKAGES = ["torch", "torchvision", "timm", "numpy", "pandas", "scikit-learn"]


def describe_environment() -> dict[str, Any]:
    return {
        "hardware": describe_hardware(),
        "versions": {"synovia": __version__} | {package: version(package) for package in MAIN_PACKAGES},
        "commit": commit(),
    }


@cache
def installed_packages() -> dict[str, str]:
    return dict(sorted((str(package.name), package.version) for package in distributions()))


@cache
def commit() -> str | None:
    """The commit that this code is from, with ``-dirty`` if it was edited. A wheel has none."""
    if (PROJECT / ".git").exists() and which("git"):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        return subprocess.run(describe, cwd=PROJECT, capture_output=True, text=True).stdout.strip() or None
    origins = (package.read_text("direct_url.json") for package in distributions(name="synovia"))
    return json.loads(next(origins, None) or "{}").get("vcs_info", {}).get("commit_id")
