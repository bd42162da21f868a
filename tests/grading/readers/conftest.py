"""A run with picture files, and readers who answer its pages without a browser."""

import json
import re
import runpy
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, PngImagePlugin

from synovia.data.sheets import write_sheet
from synovia.project import PROJECT

BOOK_FIXTURES = runpy.run_path(PROJECT / "tests/report/conftest.py")
make_run, read_chapter, shown = (BOOK_FIXTURES[name] for name in ("make_run", "read_chapter", "shown"))


def _write_picture(path, number, *, colour):
    """Speckle, with the case's number as its commonest grey level, and a name in the file's metadata."""
    rng = np.random.default_rng(number)
    pixels = np.where(rng.random((48, 64)) < 0.1, 100 + number, rng.integers(40, 200, (48, 64)))
    image = Image.fromarray(pixels.astype(np.uint8))
    if colour:
        image = image.convert("RGB")
        image.paste((230, 60, 10), (28, 20, 36, 26))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Patient", "Surname")
    image.save(path, pnginfo=notes)
    return path


@pytest.fixture
def run_with_pictures(make_run, tmp_path):
    def make(name="run", *changes):
        run = make_run(tmp_path / name, "segmentation=null", *changes, external_patients=1)
        files = []
        for case in run.cases("grading").query("split == 'test'").itertuples():
            grey = _write_picture(tmp_path / f"Surname-{case.Index}.png", case.Index, colour=False)
            doppler = tmp_path / f"Surname-{case.Index}-doppler.png"
            doppler = _write_picture(doppler, case.Index, colour=True) if case.has_doppler else None
            files.append({"case": case.case, "grey_file": grey, "doppler_file": doppler})
        write_sheet(pd.DataFrame(files), run.splits_file("grading"))
        return run

    return make


@pytest.fixture
def run(run_with_pictures):
    return run_with_pictures()


@pytest.fixture
def decode():
    return lambda source: Image.open(BytesIO(b64decode(source.partition(",")[2])))


@pytest.fixture
def recognise(decode):
    """The case that a picture is of, told from its pixels alone."""
    return lambda source: f"G{np.bincount(np.ravel(decode(source).convert('L'))).argmax() - 100:03}"


@pytest.fixture
def embedded():
    """The data of one kind, ``list`` or ``case``, in a page's source."""

    def read(path, kind):
        texts = re.findall(f'class="{kind}">(.*?)</script>', path.read_text("utf-8"))
        return [json.loads(text) for text in texts]

    return read


@pytest.fixture
def answers(embedded, recognise):
    """The table that a page saves, if its reader grades each case by its number modulo 3."""

    def read(path, day="2026-03-02"):
        [heading] = embedded(path, "list")
        return pd.DataFrame(
            {
                "reader": heading["reader"],
                "session": heading["session"],
                "case": case["token"],
                "grade": int(recognise(case["pictures"][0]["source"])[1:]) % 3,
                "seconds": 12.25,
                "read_at": f"{day}T09:00:00Z",
            }
            for case in embedded(path, "case")
        )

    return read
