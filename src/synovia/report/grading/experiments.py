"""The paper's experiments and ours: each arm against its control, on the same cases and folds."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from synovia.grading.intervals import score_differences, score_estimates
from synovia.report import page
from synovia.report.grading import charts, gallery, performance, tables
from synovia.report.grading.results import OUT_OF_FOLD, GradingResults
from synovia.report.grading.tables import KAPPA, SCORES
from synovia.report.quoted import read_quoted
from synovia.report.style import SPLITS, counted, label, listed, number
from synovia.report.wording import allowance, direction, gap_text
from synovia.settings.grading import FEWEST_MASKED, FEWEST_MASKS
from synovia.stats import Estimate, corrected

TEST, LAST, BEST = SPLITS["test"], f"{OUT_OF_FOLD}, last epoch", f"{OUT_OF_FOLD}, best epoch"
MULTICLASS = "0"
ARMS = {
    "inputs": {"grey": "Grey-scale alone", "doppler": "Doppler alone", "fused": "Both pictures"},
    "lesion_crop": {"without": "Whole picture", "with": "With the lesion crop"},
    "outline": {"without": "Without an outline", "with": "With its own outline"},
    "metadata": {"without": "Pictures alone", "with": "With metadata"},
}
UPPER_BOUND = "The lesion crop is cut with the reference mask, so any gain from it is an upper bound."
PANELS = {"ordinal_weight": "Figure 1e", "inputs": "Figure 3a to c and f"}
REMEDIES = {
    "ordinal_weight": (
        "comparison with a multiclass model",
        "Put 0 and a value above it in ordinal_weights.",
    ),
    "inputs": (
        "comparison of inputs",
        "It takes compare_inputs: true, and Doppler pictures in the test set and in every fold.",
    ),
    "lesion_crop": ("lesion crop", "It takes lesion_crop: true, and a mask column in the sheet."),
    "outline": (
        "model that outlines the synovium itself",
        f"It takes outline: true, and masks for {FEWEST_MASKS} training views of {FEWEST_MASKED} patients "
        "in every fold.",
    ),
    "metadata": (
        "model with metadata",
        "Name columns of the sheet, such as diagnosis and joint, under metadata.",
    ),
}


@dataclass(frozen=True)
class Contrast:
    """One question: does ``arm`` grade better than ``control``?"""

    experiment: str
    arm: str
    control: str
    change: str  # what the arm adds, as the subject of a sentence


class Experiments:
    def __init__(self, results: GradingResults) -> None:
        self.results, self.run, self.cohort = results, results.run, results.cohort
        self.settings = self.run.study.grading_settings
        self.arms = self.run.study.experiments("grading")
        self.sets = {name: self._sets(name) for name in self.arms}
        self.contrasts = self._contrasts()

    @cached_property
    def gaps(self) -> dict[Contrast, dict[str, dict[str, Estimate]]]:
        """The paired differences by contrast, set and score, corrected for the number of contrasts."""
        confidence = corrected(len(self.contrasts))
        return {
            contrast: {
                name: score_differences(arms[contrast.arm], arms[contrast.control], confidence)
                for name, arms in self.sets[contrast.experiment].items()
            }
            for contrast in self.contrasts
        }

    @cached_property
    def search(self) -> pd.Series:
        """Each λ's best validation κ, averaged over the folds that every λ was trained on."""
        models = self.arms["ordinal_weight"]
        kept = self.run.history("grading").query("kept")
        by_fold = kept.pivot(index="fold", columns="model", values="validation_score")
        shared = min((self.run.study.folds("grading", model) for model in models.values()), key=len)
        return by_fold.loc[list(shared), list(models.values())].mean().set_axis(list(models))

    def finding(self) -> list[str]:
        """The chapter's answer, lead first."""
        if not self.contrasts:
            lead = "only searches over λ" if self.arms else "compares no variants of its model"
            return [f"This run {lead}.", "An experiment that is off says what would turn it on."]
        found = {
            name: {
                sign: [each.change for each in self.contrasts if self._direction(each, name) == sign]
                for sign in (1, -1)
            }
            for name in (TEST, LAST)
        }
        backbone, tried = label(self.settings.backbones[0]), counted(len(self.contrasts), "change")
        return [
            f"On {self.cohort.source}, {backbone} was tried with {tried}. "
            f"On the test set, {_effects(found[TEST])}.",
            f"On the development patients, out of fold, {_effects(found[LAST])}.",
            UPPER_BOUND * ("lesion_crop" in self.arms),
            "A change that is not shown to matter may still do so: see how wide its interval is.",
            self.cohort.caveat(),
        ]

    def show(self, experiment: str) -> None:
        """An experiment's verdicts, its arms' test scores and its paired differences."""
        contrasts = [contrast for contrast in self.contrasts if contrast.experiment == experiment]
        if not contrasts:
            page.left_out(*REMEDIES[experiment])
            return
        for contrast in contrasts:
            page.say(
                self._verdict(contrast, TEST, "On the test set"), self._verdict(contrast, LAST, "Out of fold")
            )
        arms = list(dict.fromkeys([*(each.control for each in contrasts), contrasts[0].arm]))
        self._show_scores(experiment, arms)
        for contrast in contrasts:
            self._show_differences(contrast)

    def show_search(self) -> None:
        if "ordinal_weight" not in self.arms:
            page.left_out("search over λ", "Name the values to try under ordinal_weights.")
            return
        sets = self.sets["ordinal_weight"]
        estimates = {
            (name, arm): self.results.estimate(cases)
            for name in (BEST, LAST)
            for arm, cases in sets[name].items()
        }
        page.say(*self._choice())
        rows = [
            [arm, number(mean), *(tables.cell(estimates[name, arm]) for name in (BEST, LAST))]
            for arm, mean in self.search.items()
        ]
        text = (
            f"Validation κ by λ, on {self.cohort.size(sets[BEST][self.search.index[0]])}, with 95% "
            "intervals. The first column of scores chooses λ. It and the next are optimistic, since these "
            "patients picked the best epoch."
        )
        page.table(
            tables.table(rows, "λ", "Mean of folds' best", BEST, LAST),
            self.results.caption(text, "section 2.4"),
        )

    def show_outline(self) -> None:
        self.show("outline")
        if "outline" in self.arms:
            page.say(self._use_of(self.arms["outline"]["with"], "The model with the outline"))

    def show_inputs(self) -> None:
        """The rest of Figure 3."""
        if "inputs" not in self.arms:
            return
        arms = {ARMS["inputs"][arm]: cases for arm, cases in self.sets["inputs"][TEST].items()}
        text = (
            "Recall on the test set: the share of each grade's views that were given it, with 95% intervals."
        )
        page.table(performance.recall_table(arms, "Input"), self.results.caption(text, "Figure 3d"))
        text = (
            f"Calibration on the test set. On the diagonal, confidence can be taken at its word. {charts.KEY}"
        )
        page.figure(charts.calibration(arms), self.results.caption(text, "Figure 3e"))
        gallery.show_representative(self.results, "Figure 3g to i")

    def _sets(self, experiment: str) -> dict[str, dict[str, pd.DataFrame]]:
        """An experiment's cases by set and arm."""
        rows = self.run.experiment("grading", experiment)
        best = rows[rows["split"] == "development"]
        sets = {SPLITS[split]: rows[rows["split"] == split] for split in self.results.splits}
        sets |= {LAST: best[["arm", "model", "case"]].merge(self.results.last_epochs), BEST: best}
        return {
            name: dict(list(cases.groupby("arm", sort=False))) for name, cases in sets.items() if len(cases)
        }

    def _contrasts(self) -> list[Contrast]:
        contrasts = []
        if MULTICLASS in self.arms.get("ordinal_weight", {}):
            own = f"{self.settings.ordinal_weight:g}"
            ordinal = own if own != MULTICLASS else self.search.drop(MULTICLASS).fillna(-2).idxmax()
            contrasts.append(Contrast("ordinal_weight", ordinal, MULTICLASS, "the ordinal term"))
        contrasts += [
            Contrast("inputs", "fused", "grey", "adding Doppler to grey-scale"),
            Contrast("inputs", "fused", "doppler", "adding grey-scale to Doppler"),
            Contrast("lesion_crop", "with", "without", "the lesion crop (an upper bound)"),
            Contrast("outline", "with", "without", "the predicted outline"),
            Contrast("metadata", "with", "without", "metadata"),
        ]
        return [contrast for contrast in contrasts if contrast.experiment in self.arms]

    def _choice(self) -> list[str]:
        search = self.search
        leaders = list(search.index[search == search.max()])
        if len(leaders) != 1:
            return ["Validation scores do not single out a value of λ."]
        use = self._use_of(self.arms["ordinal_weight"][leaders[0]], "That model")
        return [f"Of {len(search)} values, λ = {leaders[0]} scores highest on validation data.", use]

    def _use_of(self, model: str, subject: str) -> str:
        best = self.results.best
        if model == best:
            return f"{subject} gives the book's headline."
        if model in self.run.candidates("grading"):
            return f"The headline is from {label(best)}, which validated at least as well over all folds."
        return (
            f"{subject} was trained on the first fold alone, so it cannot give the headline; "
            "experiment_folds: all would let it."
        )

    def _direction(self, contrast: Contrast, name: str) -> int | None:
        """Which way κ moves on one set. None if the set has too few patients to judge."""
        cases = self.sets[contrast.experiment][name][contrast.arm]
        return direction(self.gaps[contrast][name][KAPPA]) if tables.can_judge(cases) else None

    def _verdict(self, contrast: Contrast, name: str, opening: str) -> str:
        gap = self.gaps[contrast][name][KAPPA]
        effect = {
            1: "raises κ",
            -1: "lowers κ",
            0: "is not shown to change κ",
            None: "cannot be judged on so few patients",
        }[self._direction(contrast, name)]
        return f"{opening}, {contrast.change} {effect} (difference {gap_text(gap)})."

    def _show_scores(self, experiment: str, arms: list[str]) -> None:
        tested = self.sets[experiment][TEST]
        estimates = {arm: score_estimates(tested[arm]) for arm in arms}
        paper = read_quoted("grading_experiments").set_index(["experiment", "arm"])
        rows = []
        for arm in arms:
            rows.append([_arm_name(experiment, arm), *tables.cells(estimates[arm])])
            if (experiment, arm) in paper.index:
                rows.append([page.QUOTED, *tables.quoted_cells(paper.loc[experiment, arm])])
        folds = self.settings.folds
        weights = (
            "fold 1's weights" if folds == 1 or self.settings.experiment_folds == "first" else "all folds"
        )
        compared = listed(f"“{_arm_name(experiment, arm)}”" for arm in arms)
        subject = (
            f"{compared}: {label(self.settings.backbones[0])} with {weights}, on the test set "
            f"({self.cohort.size(tested[arms[0]])})."
        )
        quotes = " A quoted row is the paper's Swin-T for the arm above." * (len(rows) > len(arms))
        panel = PANELS.get(experiment, "section 2.4, which gives no scores" * (experiment != "outline"))
        page.table(
            tables.score_table(rows, "Arm"),
            self.results.caption(f"{subject} Intervals are 95%.{quotes}", panel),
        )
        if experiment in PANELS:
            points = {
                (name, _arm_name(experiment, arm), ""): estimates[arm][score]
                for score, name in SCORES.items()
                for arm in arms
            }
            page.figure(charts.intervals(points), self.results.caption(f"{subject} {charts.KEY}", panel))

    def _show_differences(self, contrast: Contrast) -> None:
        sets = self.sets[contrast.experiment]
        rows = [
            [tables.stacked(name, tables.size(sets[name][contrast.arm])), *tables.cells(gaps)]
            for name, gaps in self.gaps[contrast].items()
            if not (name == BEST and self.results.keeps_last)
        ]
        arm, control = (_arm_name(contrast.experiment, each) for each in (contrast.arm, contrast.control))
        text = f"Paired differences: “{arm}” minus “{control}”. {allowance(len(self.contrasts))}"
        page.table(tables.score_table(rows, "Difference on"), self.results.caption(text))


def _arm_name(experiment: str, arm: str) -> str:
    if experiment in ARMS:
        return ARMS[experiment][arm]
    return f"{'Multiclass' if arm == MULTICLASS else 'Ordinal'} (λ = {arm})"


def _effects(changes: dict[int, list[str]]) -> str:
    parts = [
        f"κ {verb} with {listed(changes[sign])}"
        for sign, verb in ((1, "rises"), (-1, "falls"))
        if changes[sign]
    ]
    return "; ".join(parts) or "no change is shown to move κ"
