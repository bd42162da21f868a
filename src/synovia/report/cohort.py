"""Where a half's cases are from, how they were split, and what they look like."""

import pandas as pd

from synovia.report import figures, page
from synovia.report.style import CASE_NOUNS, HALF_TITLES, SPLITS, counted
from synovia.runs import PHANTOMS, TEXT_TRAITS, Run
from synovia.settings import Half

CATEGORIES = {
    "grade": "Reference grade",
    "has_doppler": "Doppler picture",
    "joint": "Joint",
    "diagnosis": "Diagnosis",
    "sex": "Sex",
    "vendor": "Vendor",
    "plane": "Plane",
    "frequency_mhz": "Frequency, MHz",
}
MEASURES = {"age": "Age, years", "reference_mm3": "Outlined volume, mm³"}
MOST_CATEGORIES = 8


class Cohort:
    """One half's cases."""

    def __init__(self, run: Run, half: Half) -> None:
        self.run, self.half = run, half
        self.cases = run.cases(half)
        self.title = HALF_TITLES[half]
        self.noun = CASE_NOUNS[half]
        self.is_phantom = run.source(half) == PHANTOMS
        self.source = PHANTOMS if self.is_phantom else f"“{run.source(half)}”"
        self.credit = f"Data: {self.source}."
        self.splits = {
            name: self.cases[self.cases["split"] == split]
            for split, name in SPLITS.items()
            if (self.cases["split"] == split).any()
        }

    def size(self, cases: pd.DataFrame) -> str:
        """Such as ``12 volumes from 4 patients``."""
        patient = "simulated patient" if self.is_phantom else "patient"
        return f"{counted(len(cases), self.noun)} from {counted(cases['patient'].nunique(), patient)}"

    def origin(self) -> str:
        return f"{self.title} uses {self.source}: {self.size(self.cases)}."

    def labels(self) -> str:
        if self.is_phantom:
            return "A program made both the pictures and their reference labels."
        return "The reference labels came with the data."

    def caveat(self) -> str:
        """What phantom results are good for; nothing on real scans."""
        if self.is_phantom:
            return "A phantom result shows how the method runs; it is no evidence about patients."
        return ""

    def separation(self) -> str:
        """Check, from the cases themselves, that no patient's scans lie on both sides of a split."""
        shared = int((self.cases.groupby("patient")[["split", "fold"]].nunique() > 1).any(axis=1).sum())
        if shared:
            return f"Warning: splits or folds share {counted(shared, 'patient')}, so scores are inflated."
        return "No patient is in more than one split or fold."

    def split_table(self) -> pd.DataFrame:
        folds = self.run.study.folds(self.half)
        development = self.splits[SPLITS["development"]]
        groups = [(SPLITS["development"], development, "Training and every choice")]
        for fold in folds:
            use = f"Validating fold {fold}" if len(folds) > 1 else "Validation"
            groups.append(("\u2003of which", development[development["fold"] == fold], use))
        groups += [
            (name, cases, "Final scores only")
            for name, cases in self.splits.items()
            if cases is not development
        ]
        return pd.DataFrame(
            [(name, cases["patient"].nunique(), len(cases), use) for name, cases, use in groups],
            columns=["Split", "Patients", f"{self.noun.capitalize()}s", "Used for"],
        )

    def trait_table(self) -> pd.DataFrame:
        """A block of rows for each trait that the cases have, and a column for each split."""
        rows = []
        for column, trait in (CATEGORIES | MEASURES).items():
            if column in self.cases and self.cases[column].notna().any():
                block = self._measure(column) if column in MEASURES else self._categories(column)
                rows += [["" if index else trait, *row] for index, row in enumerate(block)]
        headings = [f"{name} (n\u00a0=\u00a0{len(cases):,})" for name, cases in self.splits.items()]
        return pd.DataFrame(rows, columns=["Trait", "Value", *headings])

    def show_examples(self) -> None:
        examples = self.run.examples(self.half)
        if self.half == "segmentation":
            panels = examples
            caption = "One frame of each volume, with the reference outline dashed in yellow."
        else:
            grades = self.cases.set_index("case")["grade"]
            panels = {
                f"{case}, grade {grades[case]}\n{name}": {
                    "image": pictures[kind],
                    "aspect": pictures["aspect"],
                }
                for case, pictures in examples.items()
                for kind, name in (("grey", "Grey-scale"), ("doppler", "Power Doppler"))
                if kind in pictures
            }
            caption = "Each view's pictures, at the resolution that the model takes in."
        page.figure(figures.scans(panels), f"{self.title}. {caption} {self.credit}")

    def _categories(self, column: str) -> list[list[str]]:
        patients = self.cases.groupby(column)["patient"].nunique()
        if column in TEXT_TRAITS:  # one patient's own text could be an id or a note about them
            patients = patients[patients > 1]
        common = sorted(patients.nlargest(MOST_CATEGORIES).index)
        members = [(_category_name(value), self.cases[column] == value) for value in common]
        members.append(("All others", self.cases[column].notna() & ~self.cases[column].isin(common)))
        members.append(("Not recorded", self.cases[column].isna()))
        return [[name, *self._shares(member)] for name, member in members if member.any()]

    def _measure(self, column: str) -> list[list[str]]:
        values = pd.to_numeric(self.cases[column], errors="coerce")  # a sheet may give an age as "90+"
        rows = [["Median (quartiles)", *(_quartiles(values[cases.index]) for cases in self.splits.values())]]
        missing = values.isna()
        return [*rows, ["No number given", *self._shares(missing)]] if missing.any() else rows

    def _shares(self, member: pd.Series) -> list[str]:
        parts = [member[cases.index] for cases in self.splits.values()]
        return [f"{part.sum():,} ({part.mean():.0%})" for part in parts]


def _category_name(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _quartiles(values: pd.Series) -> str:
    if values.isna().all():
        return "–"
    low, median, high = values.quantile([0.25, 0.5, 0.75])
    digits = 0 if median >= 10 else 1
    return f"{median:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
