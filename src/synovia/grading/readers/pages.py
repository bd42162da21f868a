"""Self-contained reading pages, which work offline in any current browser."""

import json
import re
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from synovia.data.cohorts import refuse_changed_files
from synovia.data.images import read_image
from synovia.errors import InputError
from synovia.grading.cleaning import cut_out_tissue
from synovia.grading.readers.key import Entry, Role, assisting_model, read_key, write_key
from synovia.grading.readers.lists import SESSIONS, Roles, case_lists, choose_cases, suggestions
from synovia.outputs import claim_outputs
from synovia.runs import Run

LONGEST_SIDE = 1600  # pixels: more than half a monitor can show
PICTURES = {"grey_file": "Grey-scale", "doppler_file": "Power Doppler"}

Json = dict[str, Any]


def write_reading_pages(
    run: Run,
    out: Path,
    *,
    juniors: list[str],
    seniors: list[str],
    cases: int | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write an unassisted page for every reader, and an assisted one for each junior.

    They hold the internal test views, or a random ``cases`` of them. The best model assists, unless
    readers have already been helped by another: one study has one model.
    """
    run.require("grading")
    key = read_key(run)
    suggested = suggestions(run, assisting_model(key) or run.best_model("grading"))
    shown = {case: suggested[case] for case in choose_cases(run, cases)}
    lists = case_lists(key, _roles(juniors, "junior") + _roles(seniors, "senior"), shown)
    paths = [out / f"{_file_stem(entries[0])}.html" for entries in lists]
    views = _views(run, list(shown))
    claim_outputs(paths, inputs=[], overwrite=overwrite)
    write_key(run, key)  # first, since a page without its key would be read in vain
    for path, entries in zip(paths, lists, strict=True):
        _write_page(path, entries, views)
    return paths


def _roles(names: list[str], role: Role) -> Roles:
    return [(" ".join(name.split()), role) for name in names]


def _file_stem(entry: Entry) -> str:
    """Such as ``Junior-1_Ana-Ruiz_1-unassisted``: safe on any system, and sorted in the order of use."""
    words = [re.sub(r"\W+", "-", text[:40]).strip("-") for text in (entry.reader, entry.name)]
    return "_".join([*words, f"{SESSIONS[entry.role].index(entry.session) + 1}-{entry.session}"])


def _views(run: Run, cases: list[str]) -> dict[str, list[Json]]:
    """Each case's pictures, encoded once for all the pages."""
    if not run.splits_file("grading").exists():
        raise InputError(
            f"{run.path} lacks {run.splits_file('grading').name}, which says where its pictures are. "
            "Use the run folder that 'synovia run' wrote."
        )
    refuse_changed_files(run, "grading")  # or the readers would not see what the models saw
    paths = run.files("grading").set_index("case")

    def view(case: str) -> list[Json]:
        present = paths.loc[case, list(PICTURES)].dropna()
        return [{"title": PICTURES[column], **_picture(Path(path))} for column, path in present.items()]

    with ThreadPoolExecutor(max_workers=4) as pool:
        return dict(zip(cases, pool.map(view, cases), strict=True))


def _picture(path: Path) -> Json:
    """The tissue field, without loss and without the file's metadata, and its true width over its height."""
    picture = read_image(path)
    _, field = cut_out_tissue(picture)  # only its box: filling in ink could paint over a real echo
    image = Image.fromarray(picture.pixels[field])
    ratio = image.width / (image.height * picture.aspect)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    file = BytesIO()
    image.save(file, "WEBP", lossless=True, method=1, quality=20)  # both set the effort, not the fidelity
    return {"source": f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}", "ratio": ratio}


def _write_page(path: Path, entries: list[Entry], views: dict[str, list[Json]]) -> None:
    first = entries[0]
    parts = {name: (files(__package__) / f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    opening, closing = parts["html"].replace("/* page.css */", parts["css"]).split("<!-- cases -->")
    with path.open("w", encoding="utf-8") as page:
        page.write(opening)
        page.write(_data("list", {"reader": first.name, "session": first.session, "file": path.stem}))
        for entry in entries:  # an element each, since a browser limits the length of one text
            case: Json = {"token": entry.token, "pictures": views[entry.case]}
            if entry.suggestion:
                case["hint"] = entry.suggestion.model_dump(exclude={"model"})
            page.write(_data("case", case))
        page.write(closing.replace("/* page.js */", parts["js"]))


def _data(kind: str, content: Json) -> str:
    text = json.dumps(content).replace("<", r"\u003c")  # or a name could close the element
    return f'<script type="application/json" class="{kind}">{text}</script>\n'
