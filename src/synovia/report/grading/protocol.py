"""What this run did to its views, in the words of a methods section."""

from synovia.report.grading.tables import listed
from synovia.report.style import counted, label
from synovia.runs import Run
from synovia.stats import RESAMPLES

TASK = "Grades a 2D view from 0 to 3, and gives a probability for each grade."
EXPERIMENTS = {
    "ordinal_weight": "the ordinal weight",
    "inputs": "each picture alone",
    "lesion_crop": "a crop around the reference mask (an upper bound)",
    "metadata": "metadata from the sheet",
}


def preparation(run: Run) -> list[str]:
    settings = run.study.grading_settings
    cleaned = (
        "cleared of borders and burnt-in text, lightly smoothed, evened in contrast and " * settings.clean
    )
    return [
        f"Pictures were {cleaned}resized to {settings.size} × {settings.size} pixels.",
        "One backbone read a view's grey-scale and Doppler pictures, and their features were joined; a "
        "learned stand-in replaced a missing Doppler picture." * run.record["grading"]["fused"],
    ]


def models(run: Run) -> list[str]:
    settings = run.study.grading_settings
    start = {"pretrained": "pretrained weights", "random": "random weights"}.get(
        str(settings.weights), "the weights in a local file"
    )
    frozen = f", with the first {counted(settings.frozen_stages, 'stage')} frozen" * bool(
        settings.frozen_stages
    )
    ordinal = f", plus a cumulative ordinal term with weight λ = {settings.ordinal_weight:g}"
    experiments = [EXPERIMENTS[name] for name in run.study.experiments("grading")]
    first_fold = ", on the first fold only" * (settings.experiment_folds == "first" and settings.folds > 1)
    return [
        f"We trained {listed(map(label, settings.backbones))}, starting from {start}{frozen}.",
        "The loss was cross-entropy, weighted by the inverse of each grade's frequency"
        f"{ordinal * bool(settings.ordinal_weight)}.",
        f"Further trainings of {label(settings.backbones[0])} examined {listed(experiments)}{first_fold}."
        if experiments
        else "",
    ]


def augmentation(run: Run) -> str:
    dropout = run.study.grading_settings.doppler_dropout
    dropped = f", and {dropout:.0%} of Doppler pictures were dropped at random"
    return (
        "Views were augmented with random crops and left-right flips"
        f"{dropped * bool(dropout and run.record['grading']['fused'])}."
    )


def scoring(run: Run) -> list[str]:
    return [
        "The main score was Cohen's κ with quadratic weights.",
        f"Its 95% interval came from {RESAMPLES:,} bootstrap resamples of whole patients, widened for small "
        "samples.",
        "Models were compared on the same resamples, with Bonferroni's correction."
        * (len(run.compared("grading")) > 1),
    ]
