"""The sensitivity study: SwinDAF3D with other feature sizes and windows (the paper's Table 3)."""

import pandas as pd

from synovia.report import page
from synovia.report.quoted import read_quoted
from synovia.report.segmentation.results import SCORES, SegmentationResults
from synovia.report.style import listed, number, span
from synovia.report.wording import direction
from synovia.stats import patient_mean

SETTINGS = {"feature_size": "feature size", "window": "window"}


class Sensitivity:
    """One setting's values, each scored on the folds that all of them were trained on."""

    def __init__(self, results: SegmentationResults, setting: str) -> None:
        run = results.run
        self.results, self.setting, self.name = results, setting, SETTINGS[setting]
        self.settings = run.study.segmentation_settings
        self.own = str(getattr(self.settings, setting))
        arms = run.study.experiments(results.half)[setting]
        kept = run.history(results.half).query("kept").pivot(index="fold", columns="model")
        shared = kept["validation_score"][list(arms.values())].dropna()
        self.folds = len(shared)
        self.validation = shared.mean().set_axis(list(arms))
        self.leaders = list(self.validation.index[self.validation == self.validation.max()])
        tested = run.experiment(results.half, setting).query("split == 'test'")
        self.test = {arm: tested[tested["arm"] == arm].reset_index(drop=True) for arm in arms}

    def table(self) -> pd.DataFrame:
        rows = []
        for arm, cases in self.test.items():
            mark = " ★" if self.leaders == [arm] else ""
            scores = self.results.grid_scores(cases)
            rows.append([arm + mark, "This run", number(self.validation[arm]), *scores])
        quoted = read_quoted("segmentation_sensitivity").set_index("experiment").loc[self.setting]
        rows += [
            [str(row["arm"]), page.QUOTED, "–", *(number(row[column]) for column in SCORES)]
            for _, row in quoted.iterrows()
        ]
        tested = [f"{name} (test)" for name in SCORES.values()]
        return pd.DataFrame(rows, columns=[self.name.capitalize(), "Source", "Dice (validation)", *tested])

    def finding(self) -> str:
        opening = f"On {self.results.cohort.source}, validation Dice"
        if len(self.leaders) > 1:
            return f"{opening} does not single out a {self.name}: {listed(self.leaders)} are level."
        (chosen,) = self.leaders
        opening += f" is highest with a {self.name} of {chosen}"
        if chosen == self.own:
            return f"{opening}, the study's own setting."
        cases = self.test[chosen]
        gap = patient_mean(cases["dice"] - self.test[self.own]["dice"], cases["patient"]).within(-1, 1)
        opening += f". Its test Dice minus that with the study's own {self.own} is {number(gap.value)}"
        if not gap.has_interval:
            return f"{opening}, but one patient is too few for an interval."
        verdicts = {1: "bears the choice out", -1: "goes against the choice", 0: "does not show a difference"}
        return f"{opening} (95% interval {span(gap)}), so the test set {verdicts[direction(gap)]}."

    def caption(self) -> str:
        (other,) = SETTINGS.keys() - {self.setting}
        models = "fold 1's model alone" if self.folds == 1 else f"the average of {self.folds} folds"
        width = self.settings.width
        scaled = (
            "" if width == 1 else f"Our feature sizes are then scaled by the study's width of {width:g}. "
        )
        return (
            f"After the paper's Table 3: SwinDAF3D by {self.name}, with our {SETTINGS[other]} fixed at "
            f"{getattr(self.settings, other)}. {scaled}★ marks the choice made on validation data, at each "
            f"best epoch. Test scores are on the network's grid, for {models}. {self.results.cohort.credit}"
        )


def show_sensitivity(results: SegmentationResults) -> None:
    experiments = results.run.study.experiments(results.half)
    for setting, name in SETTINGS.items():
        if setting in experiments:
            study = Sensitivity(results, setting)
            page.say(study.finding())
            page.table(study.table(), study.caption())
        else:
            remedy = f"List values under segmentation.{setting}s, with swindaf3d among the networks."
            page.left_out(f"comparison of {name}s", remedy)
