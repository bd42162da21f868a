"""The chosen model's scores by joint, vendor, frequency and plane, with corrected pairwise tests."""

from dataclasses import dataclass
from itertools import combinations
from math import ceil

import pandas as pd

from synovia.grading.intervals import score_differences, score_estimates
from synovia.grading.metrics import confusion, grade_scores
from synovia.report import figures, page
from synovia.report.cohort import NOT_RECORDED, OTHERS
from synovia.report.grading import charts, gallery, tables
from synovia.report.grading.results import OUT_OF_FOLD, GradingResults
from synovia.report.grading.tables import FEWEST_TO_JUDGE, KAPPA, SCORES, grades_only
from synovia.report.quoted import read_quoted
from synovia.report.style import SPLITS, colour, counted, label, listed
from synovia.report.wording import allowance, direction
from synovia.stats import Estimate, corrected
from synovia.variants import Variant

TRAITS = {"joint": "joint", "vendor": "vendor", "frequency_mhz": "frequency", "plane": "plane"}
TESTED = [KAPPA, "accuracy"]
TEST = SPLITS["test"]
MOST_PAIRS = 12


@dataclass(frozen=True)
class Pair:
    """Two subgroups of one set, and the first one's tested scores minus the second's."""

    set_name: str
    first: str
    second: str
    gaps: dict[str, Estimate]

    @property
    def differing(self) -> list[str]:
        return [score for score, gap in self.gaps.items() if direction(gap)]


class Subgroups:
    def __init__(self, results: GradingResults) -> None:
        self.results, self.cohort = results, results.cohort
        sets = results.held_out(results.best)
        if not results.run.trained_on:
            sets[OUT_OF_FOLD] = results.last_epochs[results.last_epochs["model"] == results.best]
        self.groups = {
            trait: {name: self._split(trait, cases) for name, cases in sets.items()}
            for trait in self.cohort.recorded(TRAITS)
        }
        self.pairs = {trait: _compare(groups) for trait, groups in self.groups.items()}

    def finding(self) -> list[str]:
        """The chapter's answer, lead first."""
        model, source = label(self.results.best), self.cohort.source
        differing = [
            TRAITS[trait] for trait, pairs in self.pairs.items() if any(pair.differing for pair in pairs)
        ]
        compared = [TRAITS[trait] for trait, pairs in self.pairs.items() if pairs]
        alike = [name for name in compared if name not in differing]
        untold = [name for name in TRAITS.values() if name not in compared]
        if not compared:
            return [
                f"The data ({source}) cannot tell.",
                f"A comparison takes two subgroups with at least {FEWEST_TO_JUDGE} patients each.",
            ]
        if differing:
            sentences = [f"On {source}, the scores of {model} differ by {listed(differing)}."]
            sentences += [f"No difference is shown by {listed(alike, 'or')}."] if alike else []
        else:
            sentences = [
                f"On {source}, no difference in the scores of {model} is shown by {listed(alike, 'or')}."
            ]
        if untold:
            # Part of the lead, which the first page repeats alone.
            sentences[0] += f" There are too few data to compare by {listed(untold, 'or')}."
        return [*sentences, "A difference that is not shown may still be there.", self.cohort.caveat()]

    def whose_views(self) -> str:
        if self.results.run.trained_on:
            return "Every view here is a test view, new to the model."
        return (
            "Subgroups of the test set are small, so the development patients stand beside them, each graded "
            "out of fold: by the last epoch of a training that left them out."
        )

    def show(self, trait: str) -> None:
        """A trait's verdict, its scores and its pairwise tests."""
        if trait not in self.groups:
            page.left_out(f"scores by {TRAITS[trait]}", f"It takes a {trait} column in the sheet.")
            return
        sets, model = self.groups[trait], label(self.results.best)
        panel = "Figure 2b and c" if trait == "joint" else "Supplementary Figure 1"
        page.say(self._verdict(trait))
        rows = [tables.score_row(level, cases) for level, cases in sets[TEST].items()]
        text = f"{model} on the test set, by {TRAITS[trait]}, with 95% intervals."
        page.table(tables.score_table(rows, TRAITS[trait].capitalize()), self.results.caption(text, panel))
        if any(len(groups) > 1 for groups in sets.values()):
            points = {
                (SCORES[score], level, name): estimates[score]
                for name, groups in sets.items()
                for level, cases in groups.items()
                for estimates in [score_estimates(cases)]
                for score in (*TESTED, "auc")
            }
            sizes = "; ".join(f"{name.lower()} set, {tables.size(pd.concat(sets[name]))}" for name in sets)
            text = f"{model} by {TRAITS[trait]} ({sizes}). {charts.KEY}"
            page.figure(charts.intervals(points), self.results.caption(text, panel))
        if self.pairs[trait]:
            self._show_pairs(trait)
        _show_quoted(trait)

    def show_joints(self) -> None:
        """The rest of Figure 2."""
        joints = self.groups["joint"][TEST] if "joint" in self.groups else {}
        if len(joints) > 1:
            self._show_models_by_joint()
            self._show_matrices(joints)
            scores = {joint: grade_scores(cases) for joint, cases in joints.items()}
            text = "Joints on the test set. A disc's area is its views; a joint with no AUC has none."
            figure = charts.bubbles(scores, {joint: len(cases) for joint, cases in joints.items()})
            page.figure(figure, self.results.caption(text, "Figure 2g"))
            gallery.show_representative(self.results, "Figure 2h and i")

    def _split(self, trait: str, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The whole cohort names the subgroups, so that “All others” is the same in every set."""
        levels = self.cohort.levels(trait, self.cohort.cases).set_axis(self.cohort.cases["case"])
        groups = cases.groupby(levels[cases["case"]].set_axis(cases.index), observed=True)
        unit = " MHz" * (trait == "frequency_mhz")
        return {f"{level}{unit * str(level)[-1].isdigit()}": rows for level, rows in groups}

    def _verdict(self, trait: str) -> str:
        pairs = self.pairs[trait]
        if not pairs:
            return (
                f"No set has two such subgroups with at least {FEWEST_TO_JUDGE} patients each, "
                "so none are compared."
            )
        found = [pair for pair in pairs if pair.differing]
        opening = f"Of {counted(len(pairs), 'pair')} large enough to compare,"
        if not found:
            return f"{opening} none is shown to differ in κ or accuracy."
        pair, score = found[0], found[0].differing[0]
        higher, lower = (pair.first, pair.second)[:: direction(pair.gaps[score])]
        return (
            f"{opening} {len(found)} {'differs' if len(found) == 1 else 'differ'}. "
            f"In the {pair.set_name.lower()} set, "
            f"{'κ' if score == KAPPA else score} is higher for “{higher}” than for “{lower}”"
            f"{'; the table has the rest' * (len(found) > 1)}."
        )

    def _show_pairs(self, trait: str) -> None:
        pairs = sorted(self.pairs[trait], key=lambda pair: not pair.differing)
        shown = pairs[: max(MOST_PAIRS, sum(bool(pair.differing) for pair in pairs))]
        rows = []
        for pair in shown:
            groups = self.groups[trait][pair.set_name]
            patients = " and ".join(
                str(groups[level]["patient"].nunique()) for level in (pair.first, pair.second)
            )
            verdict = (
                f"In {listed(SCORES[score].lower() for score in pair.differing)}"
                if pair.differing
                else "Not shown"
            )
            names = tables.stacked(f"{pair.first} minus {pair.second}", f"{patients} patients")
            rows.append([names, pair.set_name, *map(tables.cell, pair.gaps.values()), verdict])
        text = allowance(len(pairs) * len(TESTED))
        if len(shown) < len(pairs):
            text += f" Not listed: {counted(len(pairs) - len(shown), 'more pair')} with no difference shown."
        page.table(
            tables.table(rows, "Pair", "Set", *(SCORES[score] for score in TESTED), "Differs?"),
            self.results.caption(f"Pairwise differences by {TRAITS[trait]}. {text}", "section 3.5"),
        )

    def _show_models_by_joint(self) -> None:
        results = self.results
        own = Variant.parse(results.best).architecture
        models = [results.best, *(model for model in results.models if model not in (results.best, own))]
        if len(models) == 1:
            page.left_out("comparison of backbones by joint", "It takes a study with two backbones or more.")
            return
        points = {
            (SCORES[score], joint, label(model)): estimates[score]
            for model in models
            for joint, cases in self._split("joint", results.cases(model)).items()
            for estimates in [score_estimates(grades_only(cases))]
            for score in ("macro_f1", KAPPA)
        }
        tested = self.cohort.size(results.cases(results.best))
        text = f"The models by joint, on the test set ({tested}). {charts.KEY}"
        figure = charts.intervals(points, {label(model): colour(model) for model in models})
        page.figure(figure, results.caption(text, "Figure 2a"))

    def _show_matrices(self, joints: dict[str, pd.DataFrame]) -> None:
        counts = [
            (
                f"{place}. {charts.short(joint)}\n{counted(len(cases), 'view')}",
                confusion(cases["grade"], cases["predicted"]),
            )
            for place, (joint, cases) in enumerate(joints.items(), start=1)
        ]
        across = ceil(len(counts) / ceil(len(counts) / 3))
        for start in range(0, len(counts), across):
            text = (
                f"Test views of {listed(list(joints)[start : start + across])}, by their reference grade "
                f"and the grade from {label(self.results.best)}."
            )
            figure = figures.confusion_matrices(
                dict(counts[start : start + across]), colour(self.results.best)
            )
            figure.set_size_inches(figure.get_size_inches() * (0.74, 0.85))  # three then fit across a page
            page.figure(figure, self.results.caption(text, "Figure 2d to f"))


def _compare(sets: dict[str, dict[str, pd.DataFrame]]) -> list[Pair]:
    """Every pair of real subgroups that are large enough, corrected for all tests of this trait."""
    judged = {
        name: {
            level: grades_only(cases)
            for level, cases in groups.items()
            if level not in (OTHERS, NOT_RECORDED) and tables.can_judge(cases)
        }
        for name, groups in sets.items()
    }
    pairs = [(name, *levels) for name, groups in judged.items() for levels in combinations(groups, 2)]
    confidence = corrected(len(pairs) * len(TESTED))
    return [
        Pair(name, first, second, {score: gaps[score] for score in TESTED})
        for name, first, second in pairs
        for gaps in [score_differences(judged[name][first], judged[name][second], confidence)]
    ]


def _show_quoted(trait: str) -> None:
    paper = read_quoted("grading_subgroups").set_index("value").query("trait == @trait").dropna(axis=1)
    if len(paper):
        scores = [score for score in SCORES if score in paper]
        rows = [[value, *tables.quoted_cells(row, scores)] for value, row in paper.iterrows()]
        table = tables.table(rows, TRAITS[trait].capitalize(), *(SCORES[score] for score in scores))
        caption = f"The paper's own subgroups by {TRAITS[trait]}, {paper['source'].iloc[0]}."
        page.table(tables.quoted_table(table), caption)
