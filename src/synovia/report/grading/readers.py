"""The reader study's results: junior readers with and without the model's help."""

from functools import partial

import numpy as np
import pandas as pd

from synovia.grading.intervals import view_mean
from synovia.grading.readers.scores import Change, changes, reader_estimates
from synovia.grading.readers.simulation import DESCRIPTION, WASHOUT_DAYS
from synovia.report import page
from synovia.report.cohort import Cohort
from synovia.report.grading import tables
from synovia.report.grading.tables import KAPPA
from synovia.report.quoted import read_quoted
from synovia.report.style import counted, label, number, p_value
from synovia.runs import Run
from synovia.stats import CONFIDENCE, FEWEST_TO_RESAMPLE, Estimate

SCORES = {
    "accuracy": "Accuracy",
    KAPPA: "Quadratic κ",
    "within_one": "Within one",
    "seconds": "Seconds a view",
}
SESSIONS = {"unassisted": "alone", "assisted": "with help"}
JUNIORS, MODEL = "Juniors' mean", "Model"
LONG_SECONDS = 300

REMEDY = (
    "The command “synovia readers RUN --out DIR --junior NAME --senior NAME” writes the reading pages, "
    "and “synovia readings RUN FILE” takes in the files that they save."
)


class ReaderStudy:
    """A run's readings, as tables and as sentences that hold whichever way they fall."""

    def __init__(self, run: Run, readings: pd.DataFrame) -> None:
        self.run, self.cohort = run, Cohort(run, "grading")
        self.simulated = bool(readings["simulated"].all())
        self.credit = f"{'Simulated readers. ' if self.simulated else ''}{self.cohort.credit}"
        readings = readings.merge(self.cohort.cases[["case", "patient", "grade"]], on="case")
        order = readings["reader"].str.extract(r"(\d+)", expand=False).astype(int)
        self.readings = readings.assign(order=order).sort_values(
            ["role", "order", "session", "case"], ascending=[True, True, False, True]
        )
        self.helped = self.readings[self.readings["session"] == "assisted"]
        self.model = self.helped["model"].iloc[0] if len(self.helped) else run.best_model("grading")

        alone = self.readings.query("session == 'unassisted'")[["reader", "case", "given", "seconds", "day"]]
        self.pairs = self.helped.merge(alone, on=["reader", "case"], suffixes=("", "_alone"))
        self.changes = {
            reader: changes(pairs.assign(given=pairs["given_alone"], seconds=pairs["seconds_alone"]), pairs)
            for reader, pairs in _by_junior(self.pairs).items()
        }
        self.groups = self._groups()
        self.estimates = {group: reader_estimates(rows) for group, rows in self.groups.items()}

    def answer(self) -> list[str]:
        """The lead, then the sentences that qualify it."""
        opening = "These readers are simulated: they show how the analysis looks, not whether a model helps."
        found = self._finding()
        return [opening, *found] if self.simulated else [*found, self.cohort.caveat()]

    def who_read(self) -> str:
        counts = self.readings.groupby("role")["reader"].nunique()
        readers = " and ".join(counted(count, f"{role} reader") for role, count in counts.items())
        read = f"{readers} graded {self.cohort.size(self.readings.drop_duplicates('case'))}"
        return f"In all, {read} of the internal test set. {DESCRIPTION if self.simulated else ''}"

    def which_model(self) -> str:
        best = self.run.best_model("grading")
        if self.model == best:
            return f"The model is {label(best)}, which gives this book's headline."
        return (
            f"Readers were helped by {label(self.model)}; the run has since gained {label(best)} as its best."
        )

    def score_table(self, *scores: str) -> pd.DataFrame:
        rows = [
            [
                f"{reader}, {SESSIONS[session]}",
                f"{len(readings):,} ({readings['patient'].nunique():,})",
                *(_estimate(self.estimates[reader, session].get(score), score) for score in scores),
            ]
            for (reader, session), readings in self.groups.items()
        ]
        return pd.DataFrame(
            rows, columns=["Reader", "Readings (patients)", *(SCORES[score] for score in scores)]
        )

    def cautions(self) -> list[str]:
        """What makes the scores harder to compare than they look."""
        sentences = []
        if len({frozenset(readings["case"]) for readings in self.groups.values()}) > 1:
            sentences.append("Not every list was read to the same point, so the rows cover different views.")
        if slow := int((self.readings["seconds"] > LONG_SECONDS).sum()):
            sentences.append(
                f"{counted(slow, 'reading')} took over {LONG_SECONDS // 60} minutes, perhaps through an "
                "interruption; the mean times include that."
            )
        if any(not estimate.has_interval for row in self.estimates.values() for estimate in row.values()):
            sentences.append(
                f"A score has no interval if it rests on fewer than {FEWEST_TO_RESAMPLE} patients, "
                "or varies too little between them."
            )
        return sentences

    def change_table(self) -> pd.DataFrame:
        rows = []
        for reader, pairs in sorted(_by_junior(self.pairs).items(), key=lambda item: item[0] != JUNIORS):
            for score, name in SCORES.items():
                change = self.changes[reader][score]
                heading = [reader, f"{len(pairs):,}"] if score == "accuracy" else ["", ""]
                values = [_number(change.alone, score), _number(change.helped, score)]
                rows.append([*heading, name, *values, _estimate(change.gap, score), p_value(change.p)])
        columns = ["Reader", "Pairs", "Score", "Alone", "With help", "Change (95% interval)", "p"]
        return pd.DataFrame(rows, columns=columns)

    def washout(self) -> list[str]:
        days = self.pairs["day"] - self.pairs["day_alone"]
        apart, total = days.abs().round(), counted(len(days), "pair")
        spread = f" (from {apart.min():.0f} to {apart.max():.0f})" if apart.nunique() > 1 else ""
        sentences = [
            f"A view's two readings lie a median of {counted(round(apart.median()), 'day')} apart{spread}."
        ]
        if short := int((apart < WASHOUT_DAYS).sum()):
            sentences.append(
                f"In {short:,} of {total}, the washout is shorter than the paper's {WASHOUT_DAYS} days, "
                "so readers may have remembered a view."
            )
        if backwards := int((days < 0).sum()):
            sentences.append(
                f"In {backwards:,} of {total}, the assisted reading came first, so the reader had seen the "
                "model's grade before grading “alone”."
            )
        else:
            sentences.append("Help always came second, so any gain from practice is counted as help.")
        return sentences

    def following(self) -> list[str]:
        """How often a wrong suggestion became the reader's grade, and what help mended and spoilt."""
        wrong = self.helped[self.helped["suggested"] != self.helped["grade"]]
        total = counted(len(self.helped), "assisted reading")
        if wrong.empty:
            return [f"The model was never wrong in {total}, so nothing shows what readers do when it is."]
        followed = wrong["given"] == wrong["suggested"]
        share = view_mean(wrong, followed)
        interval = f"; 95% interval {share.low:.0%} to {share.high:.0%}" if share.has_interval else ""
        sentences = [
            f"The model was wrong in {len(wrong):,} of {total}. Readers gave its wrong grade in "
            f"{followed.sum():,} of those ({share.value:.0%}{interval})."
        ]
        if len(self.pairs):
            counts = _following(self.pairs)
            sentences.append(
                f"A reader can make the same mistake unprompted, so the table looks at views read both ways. "
                f"There, readers left the reference grade for the model's wrong one in "
                f"{counted(counts['Led astray'], 'reading')}, and a wrong grade for its right one in "
                f"{counts['Put right']:,}."
            )
        return sentences

    def following_table(self) -> pd.DataFrame:
        rows = [{"Reader": reader} | _following(pairs) for reader, pairs in _by_junior(self.pairs).items()]
        return pd.DataFrame(rows).replace({"Reader": {JUNIORS: "All juniors"}})

    def _groups(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The readings behind each row of the results, by reader and session."""
        juniors, seniors = (self.readings[self.readings["role"] == role] for role in ("junior", "senior"))
        readers = _by_junior(juniors) | dict(list(seniors.groupby("reader", sort=False)))
        groups = {
            (reader, session): readings[readings["session"] == session]
            for reader, readings in readers.items()
            for session in SESSIONS
            if (readings["session"] == session).any()
        }
        if len(self.helped):  # what readers were shown, whatever the run's models say now
            model = self.helped.drop_duplicates(["case", "suggested"]).rename(columns={"suggested": "says"})
        else:
            model = self.run.test("grading").rename(columns={"predicted": "says"})
            model = model[(model["model"] == self.model) & model["case"].isin(self.readings["case"])]
        return groups | {
            (MODEL, "unassisted"): model[["case", "patient", "grade"]].assign(given=model["says"])
        }

    def _finding(self) -> list[str]:
        if self.pairs.empty:
            return [
                "It is too early to say.",
                "No junior has yet graded the same view both alone and with help.",
            ]
        overall = list(self.changes.values())[-1]
        kappa, seconds = overall[KAPPA], overall["seconds"]
        kind = "simulated junior" if self.simulated else "junior"
        return [
            _verdict(kappa, "agreement with the reference grades", "raised", "lowered"),
            f"For {counted(self.pairs['reader'].nunique(), kind)} on {self.cohort.source}, quadratic κ is "
            f"{number(kappa.alone)} alone and {number(kappa.helped)} with help{_evidence(kappa)}, over "
            f"{self.cohort.size(self.pairs.drop_duplicates('case'))}.",
            f"A view takes {seconds.alone:.1f} seconds alone and {seconds.helped:.1f} with help.",
            _verdict(seconds, "the reading time", "lengthened", "shortened"),
        ]


def paper_table(study: ReaderStudy | None) -> pd.DataFrame:
    """The paper's figures, each after this run's where it has them."""
    rows = []
    for _, quoted in read_quoted("grading_readers").iterrows():
        role, session = quoted["reader"], quoted["session"]
        name = f"{role.capitalize()}, {SESSIONS[session]}"
        if study and len(ours := study.readings.query("role == @role and session == @session")):
            origin = "This run: " + ("simulated readers" if study.simulated else study.cohort.source)
            size = f"{counted(len(ours), 'reading')}, {counted(ours['patient'].nunique(), 'patient')}"
            found = reader_estimates(ours)
            cells = [tables.cell(found[score], partial(_number, score=score)) for score in SCORES]
            rows.append([name, tables.stacked(origin, size), *cells])
        given = ["–" if pd.isna(quoted[score]) else _number(quoted[score], score) for score in SCORES]
        rows.append([name, page.QUOTED, *given])
    return tables.table(rows, "Readers", "Source", *SCORES.values())


def _by_junior(readings: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each junior's readings, then those of all juniors if there are several."""
    own = {str(reader): rows for reader, rows in readings.groupby("reader", sort=False)}
    return own | {JUNIORS: readings} if len(own) > 1 else own


def _following(pairs: pd.DataFrame) -> dict[str, int]:
    wrong, follows = pairs["suggested"] != pairs["grade"], pairs["given"] == pairs["suggested"]
    right_alone = pairs["given_alone"] == pairs["grade"]
    marked = {
        "Wrong suggestions": wrong,
        "Same grade with help": wrong & follows,
        "Same grade alone": wrong & (pairs["given_alone"] == pairs["suggested"]),
        "Led astray": wrong & follows & right_alone,
        "Put right": ~wrong & follows & ~right_alone,
    }
    return {name: int(rows.sum()) for name, rows in marked.items()}


def _verdict(change: Change, what: str, rose: str, fell: str) -> str:
    """A finding takes both the test and the interval, which can differ when the evidence is marginal."""
    if change.p < 1 - CONFIDENCE and not change.gap.low <= 0 <= change.gap.high:
        return f"Help {rose if change.gap.value > 0 else fell} {what}."
    return f"The readings do not show that help changed {what}."


def _evidence(change: Change) -> str:
    gap = change.gap
    if np.isnan(gap.value):
        return ""
    interval = f", 95% interval {number(gap.low)} to {number(gap.high)}" if gap.has_interval else ""
    p = p_value(change.p)
    return f" (change {number(gap.value)}{interval}; p {p if p.startswith('<') else f'= {p}'})"


def _number(value: float, score: str) -> str:
    return f"{value:z.1f}".replace("-", "−") if score == "seconds" else number(value)


def _estimate(estimate: Estimate | None, score: str) -> str:
    if not estimate:
        return "–"
    interval = f" ({_number(estimate.low, score)} to {_number(estimate.high, score)})"
    return _number(estimate.value, score) + (interval if estimate.has_interval else "")
