"""Score predicted masks against references: one pair, or two folders of cases."""

from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from synovia.data.cohorts import read_patients
from synovia.data.folders import by_name, holds_cases, list_cases, name_key, only_match
from synovia.data.reading import collecting, describe_spacing
from synovia.data.sheets import read_sheet
from synovia.data.volumes import scan_name
from synovia.errors import InputError, raise_problems
from synovia.scoring.pairs import MaskChoices, read_pair
from synovia.scoring.results import Scores
from synovia.segmentation.metrics import distance_scores, overlap_scores
from synovia.stats import patient_mean


def score_masks(
    reference: Path,
    prediction: Path,
    choices: MaskChoices,
    *,
    tolerance_mm: float,
    image: Path | None = None,
    patients: Path | None = None,
    as_cases: bool = False,
) -> Scores:
    """``as_cases`` says that two folders hold cases, even if they look like the frames of a sweep."""
    given = [path for path in (reference, prediction, image) if path]
    raise_problems([f"{path} does not exist. Check the name." for path in given if not path.exists()])
    if not (as_cases or holds_cases(reference) or holds_cases(prediction)):
        if patients:
            raise InputError(f"--patients is for folders of cases, but {reference} is a single mask.")
        return _score_one(reference, prediction, image, choices, tolerance_mm)
    raise_problems(
        [
            f"{path} is one file, but the other is a folder of cases. Give only files, or only folders."
            for path in given
            if not path.is_dir()
        ]
    )
    return _score_folders(reference, prediction, image, patients, choices, tolerance_mm)


def score_pair(
    reference: Path, prediction: Path, image: Path | None, choices: MaskChoices, tolerance_mm: float
) -> tuple[dict[str, float], list[str]]:
    """One case's scores, NaN where undefined, and what the user should know about them."""
    pair = read_pair(reference, prediction, image, choices)
    scores = overlap_scores(pair.reference, pair.prediction)
    scores |= distance_scores(pair.reference, pair.prediction, pair.spacing_mm, tolerance_mm)
    scores |= dict(zip(["reference_mm3", "prediction_mm3"], pair.volumes_mm3, strict=True))
    if None in pair.spacing_mm:
        pair.notes.append(
            f"Figures in mm are left empty where the spacing is {describe_spacing(pair.spacing_mm)} mm. "
            "Give the steps between frames, rows and columns, such as --spacing 0.6,0.15,0.22."
        )
    elif np.isnan(scores["hd95_mm"]):
        pair.notes.append(f"{prediction} has no hd95_mm, since only one of the two masks is empty.")
    return scores, pair.notes


def _score_one(
    reference: Path, prediction: Path, image: Path | None, choices: MaskChoices, tolerance_mm: float
) -> Scores:
    if not (reference.is_dir() and prediction.is_dir()):
        values, notes = score_pair(reference, prediction, image, choices, tolerance_mm)
    else:
        hint = "Each folder was read as the frames of one sweep. If each file is a case, add --cases."
        try:
            values, notes = score_pair(reference, prediction, image, choices, tolerance_mm)
        except InputError as error:
            raise InputError(f"{error}\n{hint}") from error
        notes.append(hint)
    return Scores(values, {"tolerance_mm": tolerance_mm}, notes=notes)


def _score_folders(
    references: Path,
    predictions: Path,
    images: Path | None,
    patients: Path | None,
    choices: MaskChoices,
    tolerance_mm: float,
) -> Scores:
    patient_of = _read_patients(patients) if patients else None
    named = {folder: by_name(list_cases(folder)) for folder in (references, predictions, images) if folder}
    rows, notes, problems = [], list[str](), list[str]()
    for key, (path, *_) in sorted((named[predictions] | named[references]).items()):
        with collecting(path, problems):
            reference, prediction, image = (
                only_match(path, folder, named[folder]) if folder else None
                for folder in (references, predictions, images)
            )
            assert reference and prediction
            if patient_of is not None and key not in patient_of:
                raise InputError(f"{patients} has no row for the mask '{scan_name(path)}'. Add one.")
            values, remarks = score_pair(reference, prediction, image, choices, tolerance_mm)
            patient = {"patient": patient_of[key]} if patient_of else {}
            rows.append({"case": scan_name(path)} | patient | values)
            notes += remarks
    if not rows:
        raise_problems(problems or [f"{references} holds no masks. Name the folder that has them."])

    cases = pd.DataFrame(rows)
    people = cases["patient" if patients else "case"]
    means = {}
    for name, column in cases.select_dtypes("number").items():
        known = column.notna()
        highest = np.inf if name in ("hd95_mm", "reference_mm3", "prediction_mm3") else 1
        means[str(name)] = patient_mean(column[known], people[known]).within(0, highest)
        if known.any() and not known.all():
            notes.append(f"The mean {name} is over the {known.sum()} of {len(cases)} cases that have one.")
    if problems:
        notes.append(f"The means leave out {len(problems)} case(s) that could not be scored.")
    if not patients:
        notes.append("Each case counts as a patient. If some share one, say who is who with --patients.")
    facts = {"n_cases": len(cases), "n_patients": people.nunique(), "tolerance_mm": tolerance_mm}
    return Scores(means, facts, cases, list(dict.fromkeys(notes)), problems)


def _read_patients(path: Path) -> dict[str, str]:
    """The patient of each mask, by ``name_key``. A study's own sheet serves."""
    sheet, problems = read_sheet(path, required=["patient", "mask"]), list[str]()
    patient_of: dict[str, str] = {}
    for row, patient in read_patients(sheet, problems)["patient"].dropna().items():
        name = PureWindowsPath(sheet.table["mask"][row].strip('"')).name  # takes either kind of slash
        if name and patient_of.setdefault(name_key(name), patient) != patient:
            problems.append(f"{path}, row {row}: an earlier row gives '{name}' another patient. Correct one.")
    raise_problems(problems)
    return patient_of
