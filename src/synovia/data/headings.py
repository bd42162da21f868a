"""Notice a column that the user means Synovia to read, but under a heading that it does not know."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from synovia.data.sheets import Sheet, tidy_heading

# Words that stand for a column anywhere in a heading, beside its own name.
_SYNONYMS = {
    "split": ["subset", "partition", "train", "training", "set"],
    "doppler": ["pd", "pdus", "pdi", "cdi", "cfm"],
    "mask": ["segmentation", "outline", "roi"],
    "vendor": ["manufacturer", "scanner", "machine", "device", "brand"],
    "diagnosis": ["dx", "disease"],
    "sex": ["gender"],
    "plane": ["view"],
    "frequency_mhz": ["frequency", "freq", "mhz"],
    "labelled_frames": ["frames"],
    "reader_*": ["reader", "rater", "observer", "grader"],
}
# Words that make it another thing: 'Doppler grade', 'Date of birth', 'Disease duration'.
_OTHER_THINGS = {"grade", "score", "birth", "duration", "activity", "count", "id", "name"}


def ignored_columns(sheet: Sheet, optional: Sequence[str], renamed: Iterable[str]) -> list[str]:
    """A warning for each unread heading that resembles an ``optional`` column which the sheet lacks."""
    read = {*sheet.table, *map(tidy_heading, renamed)}
    lacking = [name for name in dict.fromkeys(optional) if name not in read and name != "source"]
    notices = []
    for heading in sheet.original:
        if tidy_heading(heading) not in read and (name := _meant(heading, lacking)):
            fix = (
                "If it holds a reader's grades, start its heading with 'reader_'."
                if name == "reader_*"
                else f"If it is the '{name}' column, rename it, or set columns: {{{name}: {heading}}}."
            )
            notices.append(f"{sheet.path}: the column '{heading}' is ignored. {fix}")
    return notices


def _meant(heading: str, names: list[str]) -> str | None:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
    for name in names:
        if _OTHER_THINGS.intersection(words) - ({"grade", "score"} if name == "reader_*" else set()):
            continue
        is_misspelt = any(
            word[0] == name[0] and len(word) > 2 and get_close_matches(word, [name], cutoff=0.8)
            for word in [*words, "_".join(words)]
            if word
        )
        if is_misspelt or set(words).intersection(_SYNONYMS.get(name, [])):
            return name
    return None
