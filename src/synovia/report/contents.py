"""What the chapters of a build have shown, for the pages that gather it."""

from dataclasses import dataclass, field
from pathlib import Path

FOLDER = "downloads"  # in the built book


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure."""

    chapter: str
    kind: str
    number: str  # the chapter's number, then its own within the chapter: 4.2
    caption: str

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()}\u00a0{self.number}"

    @property
    def name(self) -> str:
        """Both its anchor and the stem of its files."""
        return f"{self.kind}-{self.number.replace('.', '-')}"

    @property
    def link(self) -> str:
        return f"{self.chapter}.html#{self.name}"


@dataclass
class Chapter:
    name: str
    number: int
    question: str
    answer: str = ""
    exhibits: list[Exhibit] = field(default_factory=list)

    def add(self, kind: str, caption: str) -> Exhibit:
        place = 1 + sum(exhibit.kind == kind for exhibit in self.exhibits)
        self.exhibits.append(Exhibit(self.name, kind, f"{self.number}.{place}", caption))
        return self.exhibits[-1]


@dataclass(frozen=True)
class Build:
    """The chapter being run, the chapters that ran before it in the book's order, and where files go."""

    chapter: Chapter
    earlier: list[Chapter]
    book: Path


build: Build | None = None  # None outside a book's build, where nothing is recorded or written


def earlier_chapters() -> list[Chapter]:
    return build.earlier if build else []
