"""Install Synovia from a wheel and from a git URL, and run the demo with each: python measure/installs.py

Each gets a new environment and home folder, under a name with a space and an accent. The wheel holds the
working tree, and the git URL its last commit.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def install(source: str, environment: Path, *, borrow: bool) -> None:
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    subprocess.run([*PIP, "--python", python, "install", *["--no-deps"] * borrow, source], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    if borrow:  # a folder named here is searched last, and its own .pth files are not read
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    ask = [python, "-I", "-c", "from synovia.project import PROJECT; print(PROJECT)"]
    assert Path(subprocess.check_output(ask, text=True).strip()).is_relative_to(packages)


def run_demo(folder: Path, changes: list[str]) -> None:
    """As a user whose own "python3" kernel belongs to another environment."""
    home, temporary = folder / "home", folder / "tmp"
    kernel = home / ".local/share/jupyter/kernels/python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Another Python"}))
    temporary.mkdir()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "XDG"))}
    variables.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))  # saves downloading again

    before = contents(folder)
    subprocess.run(
        [folder / "environment/bin/synovia", "run", "demo", *(f"--set={change}" for change in changes)],
        cwd=folder,
        env=variables | {"HOME": str(home), "TMPDIR": str(temporary)},
        check=True,
    )
    written = {path for path, _ in contents(folder) - before}
    stray = [path for path in written if not {folder / "runs", home / ".cache"} & set(path.parents)]
    pages = len(list(folder.glob("runs/demo/book/*.html")))
    print(f"{folder.name}: {pages} pages, {len(stray)} files outside the run folder and the cache")
    assert (folder / "runs/demo/book/index.html").exists()
    assert not stray, stray


def contents(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*") if not path.is_dir()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="cut the demo down")
    parser.add_argument("--borrow", action="store_true", help="use this environment's torch and the like")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="synovia-") as scratch:
        subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT], check=True)
        [wheel] = Path(scratch).glob("*.whl")
        print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
        for name, source in {"wheel": str(wheel), "git": f"git+{CHECKOUT.as_uri()}"}.items():
            folder = Path(scratch, f"{name} résumé").resolve()
            install(source, folder / "environment", borrow=arguments.borrow)
            run_demo(folder, arguments.set)
