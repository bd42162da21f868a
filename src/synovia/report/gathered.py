"""The pages that gather what other chapters showed: their answers, their downloads, and the papers' map."""

import re

import pandas as pd
from markupsafe import Markup

from synovia.report import page
from synovia.report.contents import Exhibit, earlier_chapters
from synovia.report.grading.tables import table
from synovia.report.quoted import read_quoted
from synovia.settings import Half

ABSENT = "Not in this run"


def show_answers(names: list[str]) -> None:
    """The question and the answer of each of these chapters that has one."""
    chapters = {chapter.name: chapter for chapter in earlier_chapters() if chapter.answer}
    entries = Markup().join(
        Markup("<div><dt>{}</dt><dd>{}</dd></div>").format(
            page.link(chapters[name].question, f"{name}.html"), chapters[name].answer
        )
        for name in names
        if name in chapters
    )
    if entries:
        page.embed(Markup('<h2>What else did it find?</h2><dl class="glance">{}</dl>').format(entries))


def count_exhibits(kind: str) -> int:
    return sum(exhibit.kind == kind for chapter in earlier_chapters() for exhibit in chapter.exhibits)


def show_downloads() -> None:
    for chapter in earlier_chapters():
        entries = Markup().join(
            Markup("<li>{} <span>{}</span> {}</li>").format(_link(each), each.caption, page.downloads(each))
            for each in chapter.exhibits
        )
        if entries:
            page.heading(chapter.question)
            page.embed(Markup('<ul class="files">{}</ul>').format(entries))


def counterparts(half: Half) -> pd.DataFrame:
    """A paper's tables and figures, each with the ``exhibits`` whose captions say that they answer to it."""
    shown = {chapter.name: chapter.exhibits for chapter in earlier_chapters()}
    items = read_quoted("exhibits").loc[lambda rows: rows["half"] == half].fillna("")
    found = [
        [each for each in shown.get(chapter, []) if re.search(rf"paper's {cited}\b", each.caption)]
        for chapter, cited in zip(items["chapter"], items["cited"], strict=True)
    ]
    return items.assign(exhibits=pd.Series(found, items.index, object))


def map_finding(halves: list[Half]) -> str:
    items = pd.concat(map(counterparts, halves))
    papers = "the two papers" if len(halves) > 1 else f"the {halves[0]} paper"
    return (
        f"Of {len(items)} entries for the tables and figures of {papers}, "
        f"{items['exhibits'].map(bool).sum()} have a counterpart in this book."
    )


def show_map(half: Half, halves: list[Half]) -> None:
    if half not in halves:
        page.left_out(f"{half} half", f"Add a {half} section to the study.")
        return
    rows = [
        [
            item["item"],
            item["subject"],
            Markup(", ").join(map(_link, item["exhibits"])) or _absent(item["needs"]),
        ]
        for _, item in counterparts(half).iterrows()
    ]
    page.table(
        table(rows, "In the paper", "What it shows", "Here"),
        f"The {half} paper's tables and figures. Ours are numbered by chapter.",
    )


def _absent(needs: str) -> str:
    return f"{ABSENT}: it takes {needs}." if needs else f"{ABSENT}."


def _link(exhibit: Exhibit) -> Markup:
    return page.link(exhibit.title, exhibit.link)
