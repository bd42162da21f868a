import re
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import packages_distributions

from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from synovia.project import PROJECT

NEEDED = ["_config.yml", "book/**/*.*", "notebooks/*.ipynb", "data/**/*.*"]


def files(folder, *patterns):
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found if path.is_file()}


def test_the_requirements_are_the_packages_that_are_imported():
    scripts = files(PROJECT, "src/**/*.py", "book/*.py", "notebooks/*.py")
    code = "\n".join((PROJECT / script).read_text("utf-8") for script in scripts)
    modules = set(re.findall(r"(?m)^ *(?:import|from(?= \S+ import)) (\w+)", code)) - {"synovia"}
    owners = packages_distributions()
    imported = {owners[name][0].lower().replace("_", "-") for name in modules - sys.stdlib_module_names}
    listed = set(re.findall(r"(?m)^[\w-]+", (PROJECT / "requirements.txt").read_text().lower()))
    assert imported - listed == {"monai", "pytest"}  # the extras
    assert listed - imported == {"ipykernel", "jupyter-book", "python-gdcm"}  # started by others


def test_a_wheel_made_from_the_sdist_holds_and_finds_all_that_a_run_needs(tmp_path):
    [sdist] = SdistBuilder(str(PROJECT)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    [source] = (tmp_path / "source").iterdir()
    [wheel] = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    ask = [sys.executable, "-c", "from synovia.project import PROJECT; print(PROJECT)"]
    shipped = tmp_path / "site/synovia/shipped"
    assert subprocess.check_output(ask, cwd=tmp_path / "site", text=True).strip() == str(shipped)
    assert files(shipped, *NEEDED) == files(PROJECT, *NEEDED)
    assert files(shipped.parent, "**/*.*") >= files(PROJECT / "src/synovia", "**/*.*")
