"""The saved pictures in the forms that a browser draws: data URLs and SVG paths."""

from base64 import b64encode
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from contourpy import contour_generator
from PIL import Image

from synovia.runs import Run

STEPS_PER_PIXEL = 2  # an outline runs between pixels, so its corners lie on halves
STRAIGHTENING = 0.7  # steps: just too little to cross a pixel's centre


def sweeps(run: Run) -> dict[str, Any]:
    """For each saved case, its frames, and their outlines under ``reference`` or ``"<network> <fold>"``."""
    drawn = run.cases("segmentation").set_index("case").get("labelled_frames", {})
    found = {}
    for case, arrays in run.pictures("segmentation", "explorer").items():
        _, rows, columns = arrays["reference"].shape
        by_hand = drawn.get(case)
        found[case] = {
            "url": _url(arrays["jpeg"].tobytes()),
            "size": [STEPS_PER_PIXEL * columns, STEPS_PER_PIXEL * rows],
            "heightOverWidth": float(arrays["height_over_width"]),
            "widthMm": float(np.nan_to_num(arrays["width_mm"])),
            "numbers": arrays["numbers"].tolist(),
            "count": int(arrays["count"]),
            "drawn": [int(frame) for frame in by_hand.split()] if isinstance(by_hand, str) else None,
            "widest": int(arrays["reference"].sum(axis=(1, 2)).argmax()),
            "outlines": {
                name: [outline_path(frame) for frame in masks]
                for name, masks in arrays.items()
                if masks.ndim == 3
            },
        }
    return found


def views(run: Run) -> dict[str, Any]:
    """The views that other chapters show, each with its grey-scale and any Doppler picture."""
    groups = (
        run.examples("grading") | run.pictures("grading", "attention") | run.pictures("grading", "gallery")
    )
    return {
        case: {
            "urls": [_url(_jpeg(arrays[kind])) for kind in ("grey", "doppler") if kind in arrays],
            "heightOverWidth": float(arrays["aspect"]) * arrays["grey"].shape[0] / arrays["grey"].shape[1],
            "widthMm": float(np.nan_to_num(arrays.get("width_mm", 0))),
        }
        for case, arrays in groups.items()
    }


def outline_path(mask: np.ndarray) -> str:
    """The border of a mask (rows, columns), holes and all, measured from the picture's corner."""
    padded = np.pad(mask, 1).astype(np.float32)  # so that an outline closes where it meets the edge
    loops = []
    for line in contour_generator(z=padded).lines(0.5):
        corners = np.rint(STEPS_PER_PIXEL * (np.asarray(line)[:-1] - 0.5)).astype(np.int32)
        corners = cv2.approxPolyDP(corners, STRAIGHTENING, closed=True)[:, 0]
        (x, y), moves = corners[0], np.diff(corners, axis=0).ravel()
        loops.append(f"M{x} {y}l{' '.join(map(str, moves))}z")
    return "".join(loops)


def _jpeg(picture: np.ndarray) -> bytes:
    file = BytesIO()
    Image.fromarray(picture).save(file, "JPEG", quality=85, subsampling=0)  # a Doppler spot is a few pixels
    return file.getvalue()


def _url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
