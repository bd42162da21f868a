"""Photograph every page of a built book, at desktop and phone width, in the light and the dark theme.

    python measure/screenshots.py _build/html OUT [--page index --page grading]

OUT gets PAGE-WIDTH-THEME.png for each whole page, and first-screen.png, the picture for the README.
"""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer
from playwright.sync_api import sync_playwright

VIEWS: list[tuple[int, Literal["light", "dark"]]] = [
    (1280, "light"),
    (1280, "dark"),
    (390, "light"),
    (390, "dark"),
]


def main(
    book: Path, out: Path, page: Annotated[list[str] | None, typer.Option(help="Only these pages.")] = None
) -> None:
    names = page or sorted({file.stem for file in book.glob("*.html")} - {"genindex", "search"})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width, theme in VIEWS:
            tab = browser.new_page(
                viewport={"width": width, "height": 1100}, color_scheme=theme, offline=True
            )
            for name in names:
                tab.goto((book / f"{name}.html").resolve().as_uri())
                tab.screenshot(
                    path=out / f"{name}-{width}-{theme}.png", full_page=True, animations="disabled"
                )
                if name == "index" and (width, theme) == VIEWS[0]:
                    tab.screenshot(path=out / "first-screen.png")


if __name__ == "__main__":
    typer.run(main)
