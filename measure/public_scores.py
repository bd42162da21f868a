"""Export the per-case scores of runs on a public data set, for the book's chapter on them.

    python measure/public_scores.py hippocampus paper RUN
    python measure/public_scores.py salivary best RUN_OF_SEED_0 RUN_OF_SEED_1
    python measure/public_scores.py hippocampus nnunet RUN --dice nnunet.csv

The chapter sets the label 'best' against 'paper', and 'nnunet' against both. It finds swindaf3d_fast under
any label. A file given with --dice has the columns case (RUN's study code, or the image's name) and dice.
"""

import json
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from synovia.report import provenance
from synovia.report.public_sets import COLUMNS, FOLDER, SETS
from synovia.runs import Run, write_table
from synovia.settings import Half
from synovia.study import RECIPES


def codes(run: Run, half: Half) -> pd.DataFrame:
    """By study code, a ``case`` and a ``patient`` code that follow the sheet's rows, whatever the seed."""
    key = pd.read_csv(run.splits_file(half), index_col="case")
    first_row = key.groupby("patient_code")["row"].transform("min")
    return pd.DataFrame({"case": key["row"].map("C{:03}".format), "patient": first_row.map("P{:03}".format)})


def own_scores(run: Run, half: Half) -> pd.DataFrame:
    """The compared models' test scores and, for grading, their last epochs' out-of-fold grades."""
    rows = run.test(half).query("split == 'test'").assign(set="test")
    if half == "grading":
        rows = pd.concat([rows, run.validation(half).query("checkpoint == 'last'").assign(set="out of fold")])
    rows = rows[rows["model"].isin(run.compared(half))]
    return rows.assign(chosen=rows["model"] == run.best_model(half))


def foreign_scores(run: Run, file: Path, model: str) -> pd.DataFrame:
    """Another program's Dice on exactly the test cases of ``run``."""
    rows = pd.read_csv(file, dtype={"case": str})
    images = run.files("segmentation").set_index("case")["image_file"]
    by_name = {image.name.partition(".")[0]: case for case, image in images.items()}
    rows["case"] = [by_name.get(case.partition(".")[0], case) for case in rows["case"]]
    tested = run.cases("segmentation").query("split == 'test'")["case"]
    if sorted(rows["case"]) != sorted(tested) or not rows["dice"].between(0, 1).all():
        raise typer.BadParameter(f"{file} must give each of the run's {len(tested)} test cases one Dice.")
    return rows.assign(scan_dice=rows["dice"], model=model, chosen=True, set="test")


def main(
    name: str,
    label: str,
    runs: list[Path],
    dice: Annotated[Path | None, typer.Option(help="Export this file's scores in place of RUN's.")] = None,
    note: Annotated[str, typer.Option(help="How the scores were made, shown beside the settings.")] = "",
    out: Path = FOLDER,
) -> None:
    if name not in SETS:
        raise typer.BadParameter(f"NAME is one of {', '.join(SETS)}.")
    half, recipe = SETS[name].half, label if label in RECIPES else "paper"
    tables, facts = [], []
    for run in map(Run, runs):
        if not dice:  # another program needs only the split
            run.require(half)
        rows = foreign_scores(run, dice, label) if dice else own_scores(run, half)
        rows[["case", "patient"]] = codes(run, half).loc[rows["case"]].to_numpy()
        tables.append(rows.assign(seed=run.study.seed)[COLUMNS[half]])
        settings = {} if dice else {"recipe": recipe, "settings": provenance.departures(run, half, recipe)}
        facts.append({"seed": run.study.seed, "note": note, **settings})
    if len({fact["seed"] for fact in facts}) < len(facts):
        raise typer.BadParameter("Each RUN of one label needs a seed of its own.")
    (out / name).mkdir(parents=True, exist_ok=True)
    write_table(pd.concat(tables), out / name / f"{label}.csv")
    (out / name / f"{label}.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(main)
