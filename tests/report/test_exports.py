import csv
import re
from io import BytesIO

import numpy as np
from PIL import Image

from synovia.report import exports, figures
from synovia.report.grading.tables import stacked, table


def test_a_csv_holds_text_and_numbers_but_no_formula(tmp_path):
    rows = table([["=1+1", "−0.25", stacked("<b> & 0.8", "0.7 to 0.9")]], "@joint", "Gap", "κ")
    exports.write_table(rows, "Caption", tmp_path / "table")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["'@joint", "Gap", "κ"],
            ["'=1+1", "-0.25", "<b> & 0.8 (0.7 to 0.9)"],
        ]


def test_a_users_text_is_no_latex_command(tmp_path):
    text = "\\input{x} 5% a_b $1 #2 & ^^5c\n\n}"
    exports.write_table(table([[text, "κ ★"]], text, "[1]"), text, tmp_path / "table")
    latex = (tmp_path / "table.tex").read_text("ascii")
    escaped = r"{\textbackslash}input\{x\} 5\% a\_b \$1 \#2 \& {\textasciicircum}{\textasciicircum}5c \}"
    assert latex.count(escaped) == 3
    assert r"\ensuremath{\kappa} \ensuremath{\bigstar}" in latex


def test_a_figure_is_dark_on_white_and_unsigned(tmp_path):
    drawing = figures.confusion_matrices({"Test": np.eye(4, dtype=int)}, "blue")
    drawing.savefig(BytesIO(), format="svg")
    exports.write_figure(drawing, tmp_path / "figure")
    picture = Image.open(tmp_path / "figure.png")
    assert picture.size == (3.6 * 300, 3.3 * 300)
    assert picture.getpixel((0, 0)) == (255, 255, 255, 255)
    assert picture.convert("L").getextrema()[0] < 60
    assert set(picture.info) == {"dpi"}
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert not re.search(rb"Date|Creator|Producer|Matplotlib", pdf)
    assert b"/FontFile2" in pdf  # TrueType
    assert b"/Type3" not in pdf
