"""Show results in the terminal and in the docs. Run as a module, it rewrites the docs' figures."""

from collections.abc import Sequence

import rich.table
from rich import box
from rich.console import Console

from synovia.project import PROJECT
from synovia.report.benchmarks.results import MACHINES, Results, recorded_runs
from synovia.report.benchmarks.tables import provenance, tables

PAGE = PROJECT / "docs" / "benchmarks.md"
MARK = "<!-- 'make benchmark-page' writes the rest of this page from data/benchmarks. -->"


def print_tables(results: Results) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 150  # A log is not as narrow as Rich supposes.
    for title, note, rows in tables([results]):
        if results["device"] == "cpu":  # It is float32 throughout, and a terminal is narrow.
            rows = rows.drop(columns="Precision", errors="ignore")
        columns = (rich.table.Column(heading, overflow="fold") for heading in rows)
        shown = rich.table.Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for row in rows.itertuples(index=False):
            shown.add_row(*row)
        console.print(title, style="bold")
        console.print(note, shown)
    console.print(provenance([results]))


def current_page() -> str:
    """The docs' page, with the figures that the results files hold now."""
    prose = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    sections = (f"## On a {title}\n\n{markdown(recorded_runs(kind))}" for kind, title in MACHINES.items())
    return "\n\n".join([prose + MARK, *sections]) + "\n"


def markdown(runs: Sequence[Results]) -> str:
    if not runs:
        return "Not measured."
    blocks = [provenance(runs), "\n".join(f"    {run['command']}" for run in runs)]
    for title, note, rows in tables(runs):
        lines = [rows.columns, ["---"] * len(rows.columns), *rows.itertuples(index=False)]
        blocks += [f"### {title}", note, "\n".join(f"| {' | '.join(cells)} |" for cells in lines)]
    return "\n\n".join(blocks)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
