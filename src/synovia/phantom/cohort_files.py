"""Write a study's phantoms as ordinary files, which are then read like anybody's scans."""

from pathlib import Path

from synovia.errors import InputError
from synovia.outputs import atomic, make_folder
from synovia.phantom import write_views, write_volumes
from synovia.settings import HALVES, Half, Study

SHEETS = {"segmentation": "volumes.csv", "grading": "images.csv"}

EXAMPLE_STUDY = f"""\
# Run this with: synovia run study.yml
# For your own scans, copy it and name your own sheets. Leave out the 'source' column, which marks phantoms.
base: demo               # sized for a laptop; 'paper' has the papers' settings and needs a GPU
# show_scans: true       # puts pictures in the book; look for burnt-in names first

segmentation:            # delete a section to leave that half out
  sheet: {SHEETS["segmentation"]}     # needs the columns patient, image and mask

grading:
  sheet: {SHEETS["grading"]}      # needs the columns patient, grey and grade
"""


def write_phantoms(study: Study, half: Half, folder: Path) -> Path:
    """Write one half's phantoms into ``folder`` and return their sheet."""
    make_folder(folder)
    if half == "segmentation":
        return write_volumes(folder, **study.phantoms.volumes.model_dump(), seed=study.seed)
    return write_views(folder, **study.phantoms.views.model_dump(), seed=study.seed)


def provide_phantoms(study: Study, half: Half, folder: Path) -> Path:
    """``write_phantoms``, unless ``folder`` holds these very phantoms, and all of them."""
    settings = study.phantoms.volumes if half == "segmentation" else study.phantoms.views
    sheet, wanted = folder / SHEETS[half], f"seed={study.seed} {settings}\n"
    receipt = sheet.with_suffix(".txt")
    if not (sheet.exists() and receipt.exists() and receipt.read_text() == wanted):
        receipt.unlink(missing_ok=True)
        write_phantoms(study, half, folder)
        with atomic(receipt) as partial:
            partial.write_text(wanted)
    return sheet


def write_example(study: Study, folder: Path) -> Path:
    """Write both halves' phantoms and a study file that runs them, and return that file."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Give --out a new or empty folder.")
    for half in HALVES:
        write_phantoms(study, half, folder)
    path = folder / "study.yml"
    path.write_text(EXAMPLE_STUDY)
    return path
