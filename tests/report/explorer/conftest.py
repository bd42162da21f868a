from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from synovia.runs import write_groups


@pytest.fixture(scope="session")
def make_explored_run(make_run):
    """A run whose worst test volume has three frames saved: 20 mm wide, 10 mm high, with a moving square."""

    def make(path, *changes, **options):
        run = make_run(path, *changes, **options)
        case = run.test("segmentation").query("model == 'swindaf3d'").nsmallest(1, "scan_dice")["case"].item()
        reference, jpeg = np.zeros((3, 16, 16), bool), BytesIO()
        reference[1, 4:12, 4:12] = reference[2, 6:8, 6:8] = True
        Image.fromarray(np.repeat(np.uint8([0, 100, 200]), 256).reshape(48, 16)).save(jpeg, "JPEG")
        arrays = {"jpeg": np.frombuffer(jpeg.getvalue(), np.uint8), "numbers": [0, 4, 8], "count": 9}
        arrays |= {"height_over_width": 0.5, "width_mm": 20.0, "reference": reference}
        arrays |= {f"swindaf3d {fold}": np.roll(reference, fold + 1, axis=2) for fold in range(3)}
        write_groups({case: arrays}, run.pictures_file("segmentation", "explorer"))
        return run, case

    return make
