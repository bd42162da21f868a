"""A methods paragraph and a model card for one half, filled in from the run's settings and results."""

import pandas as pd

from synovia.report import page, provenance
from synovia.report.grading import protocol as grading
from synovia.report.results import Results
from synovia.report.segmentation import protocol as segmentation
from synovia.report.style import SPLITS, counted, label, listed
from synovia.settings import Training

PROTOCOLS = {"segmentation": segmentation, "grading": grading}
OPTIMISERS = {
    "adam": "Adam",
    "adamw": "AdamW",
    "muon": "Muon, with AdamW for the layers that it does not suit",
}
SCHEDULES = {"constant": "held constant", "cosine": "lowered along a cosine", "linear": "lowered linearly"}
SOFTWARE = {"synovia": "Synovia", "torch": "PyTorch"}


class Methods:
    def __init__(self, results: Results) -> None:
        self.results, self.run, self.cohort = results, results.run, results.cohort
        self.half = results.half
        self.settings, self.protocol = self.run.study.half(self.half), PROTOCOLS[self.half]

    def paragraph(self) -> list[str]:
        versions = self.run.environments(self.half)[0]["versions"]
        software = [f"{name} {versions[key]}" for key, name in SOFTWARE.items() if key in versions]
        return [
            f"We used {self.cohort.source}: {self.cohort.size(self.cohort.cases)}.",
            self.cohort.labels(),
            *self._splits(),
            *self.protocol.preparation(self.run),
            *self.protocol.models(self.run),
            *self._training(),
            self._chosen_from_data(),
            self._selection(),
            *self.protocol.scoring(self.run),
            f"The analysis ran in {listed(software)}, with seed {self.run.study.seed}.",
        ]

    def card(self) -> pd.DataFrame:
        results, cohort = self.results, self.cohort
        folds = self.settings.folds
        findings = [results.finding(split) for split in results.splits]
        limits = "Other scanners, operators, joints and diagnoses may give very different scores."
        rows = {
            "Model": label(results.best) + (f", as the average of {folds} folds." if folds > 1 else "."),
            "Task": self.protocol.TASK,
            "Intended use": "Research, with each result checked by someone who can read the scans.",
            "Not for": "Diagnosing or treating anyone. It is not a medical device.",
            "Input": " ".join(filter(None, self.protocol.preparation(self.run))),
            "Training data": (
                f"{cohort.size(cohort.splits[SPLITS['development']])} ({cohort.source}). {cohort.labels()}"
            ),
            "How it was chosen": results.choice(),
            "Performance": " ".join([*findings, results.reservation(results.headline)]).strip(),
            "Limits": f"{cohort.caveat()} {limits} Intervals leave out the luck of training.".strip(),
            "Made with": provenance.machine(self.run, self.half),
        }
        return pd.DataFrame(rows.items(), columns=["Item", "This model"])

    def show(self) -> None:
        # In the user's manuscript, "ours" would claim Synovia's networks for its authors.
        page.passage(*(sentence.replace("(ours)", "(from Synovia)") for sentence in self.paragraph()))
        page.table(self.card(), f"Model card: {self.cohort.title}. {self.cohort.credit}")

    def _splits(self) -> list[str]:
        sets = [f"{name.lower()} ({self.cohort.size(cases)})" for name, cases in self.cohort.splits.items()]
        how = "as the sheet said" if self.run.record[self.half]["split_from_sheet"] else "by patient"
        folds = self.settings.folds
        validated = self.cohort.cases[self.cohort.cases["fold"] > 0]
        return [
            f"Cases were divided {how} into {listed(sets)} sets.",
            f"Development patients were divided into {folds} folds for cross-validation."
            if folds > 1
            else f"Of the development set, {self.cohort.size(validated)} were kept back for validation.",
            self.cohort.separation(),
        ]

    def _training(self) -> list[str]:
        settings = self.settings
        kept = f"the epoch with the highest validation {self.results.tracked}"
        patience = settings.patience or 0
        can_stop = 0 < patience < settings.epochs
        return [
            f"Training ran for {'up to ' * can_stop}{counted(settings.epochs, 'epoch')} in "
            f"batches of {settings.batch_size}, using {OPTIMISERS[settings.optimiser]}.",
            _learning_rate(settings),
            f"It was set to stop after {counted(patience, 'epoch')} with no fall in validation loss."
            if can_stop
            else "",
            self.protocol.augmentation(self.run),
            f"The weights of {kept if settings.keep == 'best' else 'the last epoch'} were kept.",
        ]

    def _chosen_from_data(self) -> str:
        chosen = self.run.record[self.half].get("chosen")
        return (
            f"These settings were chosen by rule from the development data: {listed(chosen)}."
            if chosen
            else ""
        )

    def _selection(self) -> str:
        candidates = len(self.run.candidates(self.half))
        tested = "the average of its folds' predictions" if self.settings.folds > 1 else "it"
        if candidates == 1:
            subject = "The average of the folds' predictions" if self.settings.folds > 1 else "The model"
            return f"{subject} was then scored on the held-out cases."
        return (
            f"Of {candidates} candidates, {label(self.results.best)} was chosen by its validation "
            f"{self.results.tracked}, and {tested} was then scored on the held-out cases."
        )


def _learning_rate(settings: Training) -> str:
    warm_up = settings.warmup_epochs
    after = f" after a warm-up of {warm_up:g} epoch{'s' * (warm_up != 1)}" if warm_up else ""
    return (
        f"The learning rate was {settings.learning_rate:g}, {SCHEDULES[settings.schedule]}{after}, and the "
        f"weight decay {settings.weight_decay:g}."
    )
