"""The run folder: the one hand-over from training to the book and to prediction.

It holds plain data alone, so opening a colleague's run executes nothing.
"""

import json
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import ValidationError

from synovia.errors import InputError
from synovia.layout import FORMAT, FoldFiles, Layout, PicturesName, TableName
from synovia.outputs import FORMULA_GUARD, atomic
from synovia.settings import Half, Study
from synovia.variants import Variant

__all__ = [
    "METADATA_PREFIX", "PHANTOMS", "TEXT_TRAITS", "FoldFiles", "Groups", "Layout", "Run", "write_groups",
    "write_table",
]  # fmt: skip

PHANTOMS = "phantoms"
TEXT_TRAITS = ["joint", "diagnosis", "vendor", "plane", "sex", "error_cause"]
METADATA_PREFIX = "metadata_"

Groups = dict[str, dict[str, np.ndarray]]


class Run(Layout):
    """A run's settings, cases, curves and scores. ``half`` is ``"segmentation"`` or ``"grading"``."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        try:
            self.record: dict[str, Any] = json.loads(self.record_file.read_bytes())
            found_format = self.record["format"]
        except (OSError, ValueError, LookupError, TypeError):
            raise InputError(
                f"{path} is not a run folder: it has no readable run.json. "
                "Name the folder that 'synovia run' wrote."
            ) from None
        if found_format != FORMAT:
            raise InputError(
                f"{path} is in run format {found_format}, but this Synovia reads format {FORMAT}. "
                "Upgrade Synovia to open it."
            )
        try:
            self.study = Study.model_validate(self.record.get("study"))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise InputError(
                f"{self.record_file} holds settings that this Synovia cannot read ({'; '.join(faults)}). "
                "Upgrade Synovia if a newer one wrote it, or else restore that file."
            ) from None

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def require(self, half: Half | None = None) -> None:
        """Refuse a run that has not finished, or that lacks ``half``."""
        if half and half not in self.study.halves:
            raise InputError(f"{self.path} has no {half} half. Run a study that has a '{half}' section.")
        if half and self.trained_on:
            raise InputError(
                f"{self.path} is an evaluation, and holds no model. Name the run that was trained."
            )
        if not self.record.get("finished"):
            raise InputError(
                f"{self.path} is unfinished, as 'synovia status' shows. "
                "Repeat its 'synovia run' command to carry on."
            )

    @property
    def trained_on(self) -> str | None:
        """The source of the models' training data, if this folder only evaluates them on a new cohort."""
        return self.record.get("trained_on")

    def source(self, half: Half) -> str:
        """Where a half's numbers are from: ``"phantoms"`` or the name of a data set."""
        return str(self.record[half]["source"])

    def shows_scans(self, half: Half) -> bool:
        """Whether the book may show pictures. Names can be burnt into a real scan's pixels.

        A sheet's word that its rows are phantoms is not enough, since people fill in a copy of such a sheet.
        """
        return self.study.show_scans or (self.source(half) == PHANTOMS and not self.study.half(half).sheet)

    def cases(self, half: Half) -> pd.DataFrame:
        """A row per case, under study codes: ``case``, ``patient``, ``split``, ``fold`` and its traits.

        ``split`` is development, test or external. ``fold`` is the one that validates on the case, or 0.
        """
        metadata = pd.read_csv(self.cases_file(half), nrows=0).filter(regex=f"^{METADATA_PREFIX}")
        text = dict.fromkeys(["prepared", "labelled_frames", *TEXT_TRAITS, *metadata], str)
        cases = pd.read_csv(self.cases_file(half), dtype=text, keep_default_na=False, na_values=[""])
        for name in cases.columns.intersection(list(text)):
            cases[name] = cases[name].str.replace(FORMULA_GUARD, "", regex=True)
        return cases

    def cases_for(self, half: Half, model: str) -> pd.DataFrame:
        """The cases that ``model`` can take: all, unless it sees nothing but Doppler pictures."""
        cases = self.cases(half)
        return cases[cases["has_doppler"]] if Variant.parse(model).value == "doppler" else cases

    def files(self, half: Half) -> pd.DataFrame:
        """The paths of each ``case``'s own files. They can name patients, so the book never reads them."""
        key = pd.read_csv(self.splits_file(half), dtype=str)
        return key[["case"]].join(key.filter(regex="_file$").map(Path, na_action="ignore"))

    def history(self, half: Half) -> pd.DataFrame:
        """A row per ``model``, ``fold`` and ``epoch``, with ``seconds`` and the learning curves.

        Those are ``train_loss``, ``validation_loss``, ``train_score`` and ``validation_score``; a score
        is Dice or quadratic κ. ``kept`` marks the epoch whose weights were saved.
        """
        return self._per_fold(half, "history")

    def environments(self, half: Half) -> list[dict[str, Any]]:
        """The ``hardware`` and ``versions`` of each process that trained, which on a cluster are not those
        of the command. Where the folds' own records are not kept, the command's stand in.
        """
        files = [self.fold(*job).attempts for job in self.study.jobs() if job[0] == half]
        return [each for path in files if path.exists() for each in json.loads(path.read_bytes())] or [
            self.record
        ]

    def validation(self, half: Half) -> pd.DataFrame:
        """Out-of-fold results: a row per ``model``, ``checkpoint`` (best or last) and case.

        The best epoch was chosen on these same cases, so its scores are optimistic.
        """
        return self._per_fold(half, "validation").merge(self.cases(half), on=["case", "fold"])

    def test(self, half: Half, *, by_fold: bool = False) -> pd.DataFrame:
        """Results on held-out cases: a row per ``model`` and case, for the average of its folds.

        With ``by_fold``, a row for each fold's own weights instead.
        """
        models = self.study.all_models(half)
        scores = pd.concat(pd.read_csv(self.test_file(half, model)).assign(model=model) for model in models)
        scores = scores[scores["fold"] > 0] if by_fold else scores[scores["fold"] == 0].drop(columns="fold")
        return scores.merge(self.cases(half).drop(columns="fold"), on="case")

    def experiment(self, half: Half, name: str) -> pd.DataFrame:
        """An experiment's results: a row per ``arm`` and case, on the folds and cases that all arms share.

        Development cases are out-of-fold, from the kept epoch. The others are held out.
        """
        arms = self.study.experiments(half)[name]
        validation = self.validation(half).query("checkpoint == 'best'").drop(columns="checkpoint")
        if self.study.half(half).experiment_folds == "first":
            rows = pd.concat([validation, self.test(half, by_fold=True)]).query("fold == 1")
        else:
            rows = pd.concat([validation, self.test(half)])
        rows = pd.concat(
            rows[rows["model"] == model].sort_values("case").assign(arm=arm) for arm, model in arms.items()
        )
        return rows[rows.groupby("case")["arm"].transform("size") == len(arms)].reset_index(drop=True)

    def candidates(self, half: Half) -> list[str]:
        """The models that may give the headline: the main ones, and stand-ins trained on every fold."""
        study = self.study
        stand_ins = [
            model
            for model in study.all_models(half)
            if Variant.parse(model).can_stand_in and study.folds(half, model) == study.folds(half)
        ]
        return [*study.models(half), *stand_ins]

    def validation_means(self, half: Half) -> pd.Series:
        """Each candidate's best validation score, averaged over its folds."""
        means = self.history(half).query("kept").groupby("model")["validation_score"].mean()
        return means[self.candidates(half)]

    def best_model(self, half: Half) -> str:
        """The candidate with the highest mean validation score. Test cases have no say."""
        return str(self.validation_means(half).fillna(-np.inf).idxmax())

    def compared(self, half: Half) -> list[str]:
        """The models that the book sets side by side: the main ones, and the best if it is another."""
        return list(dict.fromkeys([*self.study.models(half), self.best_model(half)]))

    def table(self, half: Half, name: TableName) -> pd.DataFrame | None:
        """An analysis's table, or None if the run has no such analysis."""
        path = self.table_file(half, name)
        return pd.read_csv(path) if path.exists() else None

    def pictures(self, half: Half, name: PicturesName) -> Groups:
        """An analysis's groups of small arrays; none if the run has no such analysis."""
        path = self.pictures_file(half, name)
        return _read_groups(path) if path.exists() else {}

    def examples(self, half: Half) -> Groups:
        """A few development cases as the networks see them, by case code.

        Each has ``aspect``, a pixel's height over its width. Segmentation: ``image`` and ``reference``
        (rows, columns). Grading: ``grey`` (rows, columns, 3), and ``doppler`` where the case has one.
        """
        return _read_groups(self.examples_file(half))

    def outlines(self, network: str) -> Groups:
        """The worst, median and best test case by the networks' mean ``scan_dice``, by case code.

        Each has ``image``, ``reference`` and ``prediction`` (rows, columns), and ``aspect``, for the frame
        with the largest reference outline.
        """
        return _read_groups(self.outlines_file(network))

    def _per_fold(self, half: Half, table: str) -> pd.DataFrame:
        tables = [
            pd.read_csv(getattr(self.fold(half, model, fold), table)).assign(model=model, fold=fold)
            for model in self.study.all_models(half)
            for fold in self.study.folds(half, model)
        ]
        return pd.concat(tables, ignore_index=True)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write scores whole or not at all, since the file's presence says that a step is done."""
    with atomic(path) as partial:
        table.to_csv(partial, index=False, float_format="%.6g")


def write_groups(groups: Groups, path: Path) -> None:
    """Save a few named arrays for each case."""
    flat: dict[str, Any] = {f"{case}/{name}": groups[case][name] for case in groups for name in groups[case]}
    with atomic(path) as partial:
        np.savez_compressed(partial, **flat)


def _read_groups(path: Path) -> Groups:
    groups: Groups = {}
    try:
        with np.load(path, allow_pickle=False) as arrays:
            for key, array in arrays.items():
                case, name = key.split("/")
                groups.setdefault(case, {})[name] = array
    except (ValueError, BadZipFile, EOFError):
        raise InputError(f"{path} does not hold plain arrays, so it is not opened. Copy it again.") from None
    return groups
