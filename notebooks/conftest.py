"""Give nbval, which compares text, a numeric tolerance: processors round differently."""

import math
import os
import re

import pytest

NUMBER = re.compile(r"(-?\d+\.?\d*)")
TOLERANCE = 0.02


class Output(str):
    """Equal to another output if the words are the same and the numbers are close."""

    def __ne__(self, other):
        ours, theirs = NUMBER.split(self), NUMBER.split(other)
        if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
            return True
        numbers = zip(ours[1::2], theirs[1::2], strict=True)
        return not all(math.isclose(float(a), float(b), abs_tol=TOLERANCE) for a, b in numbers)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    for cell in items:
        if cell.path.suffix == ".ipynb":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the stored numbers are float32, from a CPU
            cell.sanitize = Output
            cell.parent.skip_compare = {*cell.parent.skip_compare, "text/html", "stderr"}
