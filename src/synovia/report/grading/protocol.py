"""What this run did to its views, in the words of a methods section."""

from synovia.report.style import counted, label, listed
from synovia.runs import Run
from synovia.stats import RESAMPLES

TASK = "Grades a 2D view from 0 to 3, and gives a probability for each grade."
FUSION = {
    "linear": "their features were joined; a learned stand-in replaced a missing Doppler picture",
    "attentive": "their scores were added; a missing Doppler picture added nothing",
}
EXPERIMENTS = {
    "ordinal_weight": "the ordinal weight",
    "inputs": "each picture alone",
    "lesion_crop": "a crop around the reference mask (an upper bound)",
    "outline": "a predicted outline",
    "metadata": "metadata from the sheet",
}
OUTLINE = (
    "For the outline, a segmenter (ridge regression on the frozen backbone's features, refined by logistic "
    "regression on grey levels) learnt from each fold's training masks. A multinomial logistic regression "
    "graded the outline's size, thickness, width and brightness, and any Doppler picture's coloured share "
    "inside it. It learnt from outlines predicted out of fold, by patient, and its logits were averaged with "
    "the network's. No validation or test view's mask was used to grade it."
)


def preparation(run: Run) -> list[str]:
    settings = run.study.grading_settings
    cleaned = (
        "cleared of borders and burnt-in text, lightly smoothed, evened in contrast and " * settings.clean
    )
    return [
        f"Pictures were {cleaned}resized to {settings.size} × {settings.size} pixels.",
        reshaping(run),
        f"One backbone read a view's grey-scale and Doppler pictures, and {FUSION[settings.head]}."
        * run.record["grading"]["fused"],
    ]


def reshaping(run: Run) -> str:
    """What an attentive head does to the square picture, if anything."""
    settings = run.study.grading_settings
    if settings.head != "attentive" or settings.aspect == 1:
        return ""
    side = "height" if settings.aspect < 1 else "width"
    share = min(settings.aspect, 1 / settings.aspect)
    return f"Each was then resampled, with its {side} reduced to about {share:.0%} of that."


def head(run: Run) -> str:
    """How a model differs from the paper's, if it does."""
    if run.study.grading_settings.head != "attentive":
        return ""
    return (
        "In place of a linear last layer, an attention head weighed the features of each cell of a "
        "picture, from the backbone's middle layers, and added them up to one severity score. "
        "The grades' probabilities followed from that score (an adjacent-categories model). "
        "Only the head was trained, and each picture was read both as it is and mirrored."
    )


def models(run: Run) -> list[str]:
    settings = run.study.grading_settings
    start = {"pretrained": "pretrained weights", "random": "random weights"}.get(
        str(settings.weights), "the weights in a local file"
    )
    frozen = f", with the first {counted(settings.frozen_stages, 'stage')} frozen" * bool(
        settings.frozen_stages
    )
    if settings.head == "attentive":
        frozen = ", which stayed frozen"
    ordinal = f", plus a cumulative ordinal term with weight λ = {settings.ordinal_weight:g}"
    experiments = [EXPERIMENTS[name] for name in run.study.experiments("grading")]
    first_fold = ", on the first fold only" * (settings.experiment_folds == "first" and settings.folds > 1)
    return [
        f"We used {listed(map(label, settings.backbones))}, starting from {start}{frozen}.",
        head(run),
        "The loss was cross-entropy, weighted by the inverse of each grade's frequency"
        f"{ordinal * bool(settings.ordinal_weight)}.",
        f"Further trainings with {label(settings.backbones[0])} examined {listed(experiments)}{first_fold}."
        if experiments
        else "",
        OUTLINE * settings.outline,
    ]


def augmentation(run: Run) -> str:
    dropout = run.study.grading_settings.doppler_dropout
    dropped = f", and {dropout:.0%} of Doppler pictures were dropped at random"
    other = "random crops" if run.study.grading_settings.head == "linear" else "dropout of cells and channels"
    return (
        f"Views were augmented with left-right flips and {other}"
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
