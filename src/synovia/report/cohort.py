"""Where a half's cases are from, how they were split, and what they look like."""

from collections.abc import Iterable

import pandas as pd
from pandas.api.types import is_numeric_dtype

from synovia.report import figures, page
from synovia.report.style import CASE_NOUNS, HALF_TITLES, SPLITS, counted
from synovia.runs import PHANTOMS, Run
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
PATIENT_TRAITS = ["age", "sex", "diagnosis"]
MOST_CATEGORIES = 8
FEWEST_FOR_AGES = 3  # patients; the quartiles of fewer would give their own ages away
OTHERS, NOT_RECORDED, SEVERAL = "All others", "Not recorded", "More than one"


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
        origin = "The reference labels came with the data."
        if self.is_phantom:
            origin = "A program made both the pictures and their reference labels."
        if "labelled_frames" in self.cases and self.cases["labelled_frames"].notna().any():
            return f"{origin} Frames without an outline were model-labelled."
        return origin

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

    def levels(self, column: str, cases: pd.DataFrame) -> pd.Series:
        """The name that each of ``cases`` may be shown under, as categories in their order of display.

        Spellings that differ in letter case or spacing are one value. Rare values are gathered, and so is
        text that only one patient of the cohort has, since it could be an id or a note about them.
        """
        values, is_text = self.cases[column].dropna(), not is_numeric_dtype(self.cases[column])
        if is_text:
            if column == "frequency_mhz":
                values = values.str.replace(r"(?i)mhz", "", regex=True)
            values = values.astype(str).str.split().str.join(" ").loc[lambda text: text != ""]
            spelling = values.groupby(values.str.casefold()).agg(lambda alike: alike.mode().iloc[0])
            values = values.str.casefold().map(spelling)
        holders = self.cases["patient"].groupby(values).nunique()
        own = cases["case"].map(values.set_axis(self.cases["case"][values.index]))
        patients = cases["patient"].groupby(own).nunique()
        if is_text:
            patients = patients[patients.index.isin(holders.index[holders > 1])]
        common = sorted(patients.nlargest(MOST_CATEGORIES).index, key=str.casefold if is_text else float)
        names = {value: _category_name(value) for value in common}
        named = pd.Series([NOT_RECORDED if pd.isna(value) else names.get(value, OTHERS) for value in own])
        order = dict.fromkeys([*names.values(), OTHERS, NOT_RECORDED])
        return pd.Series(pd.Categorical(named, list(order)), cases.index).cat.remove_unused_categories()

    def recorded(self, columns: Iterable[str]) -> list[str]:
        """Those of ``columns`` that some case has a value in."""
        return [column for column in columns if column in self.cases and self.cases[column].notna().any()]

    def patient_table(self) -> pd.DataFrame:
        """The traits of people, each of whom counts once however many cases they have."""
        by_patient, traits = self.cases["patient"], {}
        for column in self.recorded(PATIENT_TRAITS):
            if column in MEASURES:
                traits[column] = self._values(column).groupby(by_patient).transform("mean")
            else:
                levels = self._values(column)
                known = levels.where(levels != NOT_RECORDED).groupby(by_patient)
                own = known.transform("first").astype(object).fillna(NOT_RECORDED)
                own = own.mask(known.transform("nunique") > 1, SEVERAL)
                order = dict.fromkeys([*levels.cat.categories, SEVERAL])
                traits[column] = own.astype(pd.CategoricalDtype(list(order)))
        return self._table(traits, self.cases.drop_duplicates("patient"))

    def trait_table(self) -> pd.DataFrame:
        """The traits of single cases."""
        columns = [column for column in self.recorded(CATEGORIES | MEASURES) if column not in PATIENT_TRAITS]
        return self._table({column: self._values(column) for column in columns}, self.cases)

    def show_examples(self) -> None:
        examples = self.run.examples(self.half)
        if self.half == "segmentation":
            panels = examples
            caption = "One frame of each volume, with the reference outline dashed in yellow."
        else:
            grades = self.cases.set_index("case")["grade"]
            panels = {
                f"{case}, grade {grades[case]}\n{name}": figures.view_panel(pictures, kind)
                for case, pictures in examples.items()
                for kind, name in (("grey", "Grey-scale"), ("doppler", "Power Doppler"))
                if kind in pictures
            }
            caption = "Each view's pictures, at the resolution that the model takes in."
        caption = f"{caption} {figures.missing_scale(panels)}".strip()
        page.figure(figures.scans(panels), f"{self.title}. {caption} {self.credit}")

    def _values(self, column: str) -> pd.Series:
        if column in MEASURES:
            return pd.to_numeric(self.cases[column], errors="coerce")  # a sheet may give an age as "90+"
        return self.levels(column, self.cases)

    def _table(self, traits: dict[str, pd.Series], units: pd.DataFrame) -> pd.DataFrame:
        """A block of rows for each trait, and a column for each part of the cohort, as fold 1 uses it."""
        parts = {
            "Overall": units,
            "Training": units.query("split == 'development' and fold != 1"),
            "Validation": units.query("fold == 1"),
            **{SPLITS[split]: units[units["split"] == split] for split in ("test", "external")},
        }
        parts = {name: part for name, part in parts.items() if len(part)}
        if self.run.trained_on:  # every case is a test case
            del parts["Overall"]
        rows = []
        for column, values in traits.items():
            columns = [values[part.index] for part in parts.values()]
            if column == "age":
                columns = [each if each.count() >= FEWEST_FOR_AGES else each[:0] for each in columns]
            block = _measure(columns) if column in MEASURES else _categories(columns)
            name = (CATEGORIES | MEASURES)[column]
            rows += [["" if index else name, *row] for index, row in enumerate(block)]
        headings = [f"{name} (n\u00a0=\u00a0{len(part):,})" for name, part in parts.items()]
        return pd.DataFrame(rows, columns=["Trait", "Value", *headings])


def _categories(parts: list[pd.Series]) -> list[list[str]]:
    """Rows for a trait's values in each part, the first of which is the whole."""
    present = parts[0].cat.remove_unused_categories().cat.categories
    return [[name, *(_share(part == name) for part in parts)] for name in present]


def _measure(parts: list[pd.Series]) -> list[list[str]]:
    digits = 0 if parts[0].median() >= 10 else 1
    rows = [
        ["Mean ± SD", *(_filled("{:,.1f} ± {:,.1f}", part.mean(), part.std()) for part in parts)],
        ["Median", *(_filled(f"{{:,.{digits}f}}", part.median()) for part in parts)],
        [
            "Quartiles",
            *(
                _filled(f"{{:,.{digits}f}} to {{:,.{digits}f}}", *part.quantile([0.25, 0.75]))
                for part in parts
            ),
        ],
    ]
    return (
        [*rows, ["No number given", *(_share(part.isna()) for part in parts)]] if parts[0].hasnans else rows
    )


def _share(member: pd.Series) -> str:
    return f"{member.sum():,} ({member.mean():.0%})" if len(member) else "–"


def _filled(template: str, *values: float) -> str:
    return "–" if any(map(pd.isna, values)) else template.format(*values)


def _category_name(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return f"{value:g}" if isinstance(value, float) else str(value)
