"""The chapter on public data sets: each recipe's scores, and the recipes set against each other."""

import pandas as pd

from synovia.grading.intervals import score_differences, score_estimates
from synovia.report import page
from synovia.report.grading.tables import KAPPA, table
from synovia.report.public_sets import SETS, read_facts, read_scores
from synovia.report.style import label, listed, with_interval
from synovia.report.wording import direction
from synovia.stats import Estimate, patient_mean

CONTENDERS = {"best": "our recipe", "paper": "the paper recipe", "nnunet": "nnU-Net"}
PAIRS = [("best", "paper"), ("best", "nnunet"), ("paper", "nnunet")]
FAST, FULL = "swindaf3d_fast", "swindaf3d"
CASE = ["seed", "set", "case"]
SET_NAMES = {"test": "Test", "out of fold": "Out-of-fold"}


class PublicResults:
    """One data set's scores. With repeated splits, a patient counts once however often they were tested."""

    def __init__(self, name: str) -> None:
        self.name, self.source, self.scores = name, SETS[name], read_scores(name)
        self.is_grading = self.source.half == "grading"
        self.score = "κ" if self.is_grading else "Dice"
        self.credit = f"Data: {self.source.credit}, standing in for synovitis."
        self.chosen = {name: rows[rows["chosen"]] for name, rows in self.scores.items()}

    def finding(self) -> str:
        tested = {name: rows[rows["set"] == "test"] for name, rows in self.chosen.items()}
        scores = [
            f"{with_interval(self._estimate(tested[name]))} with {words}"
            for name, words in CONTENDERS.items()
            if name in self.chosen
        ]
        return f"On {self.source.title}, the test {self.score} is {listed(scores)}."

    def gaps(self) -> dict[tuple[str, str], dict[str, Estimate]]:
        """By pair of contenders and by set: one's score minus the other's, on the cases they share."""
        pairs = {
            (CONTENDERS[first], CONTENDERS[second]): (self.chosen[first], self.chosen[second])
            for first, second in PAIRS
            if first in self.chosen and second in self.chosen
        }
        for rows in self.scores.values():
            if FAST in set(rows["model"]):
                rivals = rows if FULL in set(rows["model"]) else self.scores["paper"]
                pairs[label(FAST), label(FULL)] = rows[rows["model"] == FAST], rivals[rivals["model"] == FULL]
        return {names: gaps for names, pair in pairs.items() if (gaps := self._differences(*pair))}

    def show(self) -> None:
        self._show_scores()
        if gaps := self.gaps():
            self._show_gaps(gaps)
        rows = [row for name in self.scores for row in self._settings(name)]
        page.table(
            table(rows, "Run", "Seeds", "How it was made"),
            f"The runs on {self.source.title}, with every setting that differs from the recipe's file. "
            "Those that our recipe chose for itself are among them.",
        )

    def _estimate(self, cases: pd.DataFrame) -> Estimate:
        if self.is_grading:
            return score_estimates(cases)[KAPPA]
        return patient_mean(cases["scan_dice"], cases["patient"]).within(0, 1)

    def _differences(self, first: pd.DataFrame, second: pd.DataFrame) -> dict[str, Estimate]:
        gaps = {}
        for name, title in SET_NAMES.items():
            shared = first.loc[first["set"] == name, CASE].merge(second[CASE])
            ours, theirs = shared.merge(first), shared.merge(second)
            if shared.empty:
                continue
            if self.is_grading:
                gaps[title] = score_differences(ours, theirs)[KAPPA]
            else:
                gaps[title] = patient_mean(ours["scan_dice"] - theirs["scan_dice"], ours["patient"])
        return gaps

    def _show_scores(self) -> None:
        everything = pd.concat(self.scores.values())
        sets = [name for name in SET_NAMES if name in set(everything["set"])]
        rows = []
        for name, scores in self.scores.items():
            for model, cases in scores.groupby("model", sort=False):
                star = " ★" * bool(cases["chosen"].any() and scores["model"].nunique() > 1)
                cells = [with_interval(self._estimate(cases[cases["set"] == each])) for each in sets]
                patients = cases.loc[cases["set"] == "test", "patient"].nunique()
                rows.append(
                    [name, CONTENDERS.get(str(model), label(str(model))) + star, *cells, str(patients)]
                )
        headings = [f"{SET_NAMES[name]} {self.score}" for name in sets]
        last_epoch = " Out-of-fold grades are from the last epoch, on the other patients." * self.is_grading
        page.table(
            table(rows, "Run", "Model", *headings, "Test patients"),
            f"Scores on {self.source.title}, with 95% intervals over patients. ★ marks a model that "
            f"validation data chose, in at least one split.{last_epoch} {self.credit}",
        )

    def _show_gaps(self, gaps: dict[tuple[str, str], dict[str, Estimate]]) -> None:
        relations = {1: "is ahead of", -1: "is behind", 0: "is not shown to differ from"}
        for name, opening in zip(SET_NAMES.values(), ("On the test set", "Out of fold"), strict=True):
            clauses = [
                f"{first} {relations[direction(sets[name])]} {second}"
                for (first, second), sets in gaps.items()
                if name in sets
            ]
            if clauses:
                page.say(f"{opening}, {'; '.join(clauses)}.")
        rows = [
            [f"{first[0].upper()}{first[1:]} minus {second}", name, with_interval(gap), str(gap.patients)]
            for (first, second), sets in gaps.items()
            for name, gap in sets.items()
        ]
        page.table(
            table(rows, "Pair", "Set", f"Difference in {self.score}", "Patients"),
            "Paired differences on the cases that both sides scored, with 95% intervals that are not "
            f"corrected for their number. A recipe is represented by its chosen model. {self.credit}",
        )

    def _settings(self, name: str) -> list[list[str]]:
        seeds: dict[str, list[str]] = {}
        for fact in read_facts(self.name, name):
            made = "Outside Synovia, and scored on the same test cases."
            if "recipe" in fact:
                changes = "; ".join(f"{setting}: {value}" for setting, value in fact["settings"].items())
                made = f"base: {fact['recipe']}{f'; {changes}' if changes else ''}."
            seeds.setdefault(f"{made} {fact['note']}".strip(), []).append(str(fact["seed"]))
        return [[name, ", ".join(numbers), made] for made, numbers in seeds.items()]
