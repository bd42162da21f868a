"""The UNet++'s Dice on real ultrasound: python measure/nerve.py FOLDER

FOLDER holds pictures and masks of github.com/tmkand/usgra-seg (T. Kandaouroff, CC BY 4.0), listed in
slices.csv under the headings image and mask. The set has no subject ids and neighbouring pictures may be
alike, so validation and test are contiguous blocks at the end of the list.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from synovia.segmentation.densify.slices import train_slice_model
from synovia.segmentation.metrics import dice
from synovia.settings import Slices

NERVE = 1  # the masks' other label marks vessels
SLICES = Slices(size=(96, 96), width=0.25, epochs=20)

folder = Path(sys.argv[1])
frames = [
    (np.array(Image.open(folder / row.image).convert("L")), np.array(Image.open(folder / row.mask)) == NERVE)
    for row in pd.read_csv(folder / "slices.csv").itertuples()
]
first_validation, first_test = round(0.7 * len(frames)), round(0.8 * len(frames))
training, validation, test = (
    frames[:first_validation],
    frames[first_validation:first_test],
    frames[first_test:],
)

model = train_slice_model(training, validation, SLICES, seed=0, report=lambda share: None)
references = [mask for _, mask in test]
predictions = [model.logits(picture) > 0 for picture, _ in test]
scores = list(map(dice, references, predictions))

print(f"{len(training)} training, {len(validation)} validation and {len(test)} test pictures; {SLICES}")
print(f"Validation Dice, pooled: {model.history['validation_score'].max():.3f}")
print(f"Test Dice: mean {np.mean(scores):.3f}, median {np.median(scores):.3f}", end=", ")
print(f"pooled {dice(np.stack(references), np.stack(predictions)):.3f}")
print(f"Processor time: {time.process_time():.0f} s")
