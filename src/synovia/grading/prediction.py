"""Grade views with a run's folds: the held-out test sets, and new sheets."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.utils.data import default_collate

from synovia.data.cohorts import load_prepared
from synovia.data.sheets import Sheet, read_sheet, write_sheet
from synovia.devices import choose_device, mixed_precision
from synovia.errors import InputError, raise_problems
from synovia.grading.metrics import PROBABILITIES, prediction_table
from synovia.grading.model import Grader, build_backbone
from synovia.grading.preparation import INPUTS, prepare_view, view_files
from synovia.outputs import claim_outputs
from synovia.progress import console
from synovia.runs import Run, write_table
from synovia.training import load_weights

BATCH_SIZE = 16


class FoldGraders:
    """Every fold's weights for one backbone."""

    def __init__(self, run: Run, backbone: str) -> None:
        self.device = choose_device()
        self.networks = [
            load_weights(
                Grader(build_backbone(backbone, "random"), fused=run.record["grading"]["fused"]),
                run.fold("grading", backbone, fold),
                self.device,
            )
            for fold in run.folds("grading")
        ]

    def probabilities(self, views: Iterable[list[np.ndarray]]) -> np.ndarray:
        """Map prepared views, of which only a batch is held at once, to (folds, views, 4)."""
        views, batches = iter(views), [np.empty((len(self.networks), 0, len(PROBABILITIES)), np.float32)]
        while batch := list(islice(views, BATCH_SIZE)):
            inputs = [tensor.to(self.device) for tensor in default_collate(batch)]
            with torch.inference_mode(), mixed_precision(self.device):
                logits = torch.stack([network(*inputs) for network in self.networks])
            batches.append(logits.float().softmax(dim=2).cpu().numpy())
        return np.concatenate(batches, axis=1)


def score_test_set(run: Run, backbone: str) -> None:
    """Save predictions for the held-out views, from the folds' average (fold 0) and from each fold."""
    cases = run.cases("grading").query("split != 'development'")
    by_fold = FoldGraders(run, backbone).probabilities(
        load_prepared(run, key, INPUTS) for key in cases["prepared"]
    )
    tables = [
        prediction_table(probabilities).assign(case=cases["case"].to_numpy(), fold=fold)
        for fold, probabilities in enumerate([by_fold.mean(axis=0), *by_fold])
    ]
    write_table(pd.concat(tables), run.test_file("grading", backbone))


def grade_sheet(run: Run, path: Path, out: Path, *, overwrite: bool = False) -> pd.DataFrame:
    """Write the sheet's rows to ``out`` with ``predicted`` and ``p0`` to ``p3``, and return that table."""
    run.require("grading")
    settings = run.study.grading_settings
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: the grades are written as CSV. Give --out a name that ends in .csv.")
    sheet = _read_new_views(path, settings.columns)
    problems = [
        f"{path} already has a column '{heading}', which the result needs. Rename or delete it."
        for heading in sheet.original
        if heading.strip().lower() in {"predicted", *PROBABILITIES}
    ]
    files = view_files(sheet, problems)
    raise_problems(problems)
    claim_outputs([out], inputs=[path], overwrite=overwrite)
    if run.record["grading"]["fused"] != files["doppler"].notna().any():
        lacking = "sheet names" if run.record["grading"]["fused"] else "model was trained on"
        console.print(f"The {lacking} no Doppler pictures, so the grades rest on grey-scale alone.")

    def views() -> Iterable[list[np.ndarray]]:
        for row, grey, doppler in files.itertuples():
            try:
                view = prepare_view(grey, None if pd.isna(doppler) else doppler, size=settings.size)
            except InputError as error:
                problems.append(f"{path}, row {row}: {error}")
            else:
                yield [view[name] for name in INPUTS]

    probabilities = FoldGraders(run, run.best_model("grading")).probabilities(views()).mean(axis=0)
    raise_problems(problems)
    graded = sheet.original.join(
        prediction_table(probabilities.astype(float).round(6)).set_index(files.index)
    )
    write_sheet(graded, out)
    return graded


def _read_new_views(path: Path, columns: dict[str, str]) -> Sheet:
    """Take the study's own headings where the new sheet has them, and otherwise the standard ones."""
    read = partial(read_sheet, path, required=["grey"], optional=["doppler"])
    for names in (("grey", "doppler"), ("grey",), ("doppler",)):
        with suppress(InputError):
            return read(columns={name: columns[name] for name in names if name in columns})
    return read()
