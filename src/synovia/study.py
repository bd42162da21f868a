"""Turn a recipe or a study file, and any ``--set`` changes, into validated settings."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from synovia.errors import InputError, suggest
from synovia.project import PROJECT
from synovia.settings import HALVES, Study

RECIPES = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.yml"))}
SHIPPED_STUDIES = {path.stem: path for path in (PROJECT / "data" / "studies").glob("*.yml")}

Tree = dict[str, Any]


def load_study(study: str | Path, changes: Sequence[str] = ()) -> Study:
    """Read ``study``, a YAML file or a shipped one's name, and apply ``changes`` such as ``seed=1``."""
    is_recipe = str(study) in RECIPES
    path = Path(study) if Path(study).is_file() else SHIPPED_STUDIES.get(str(study), Path(study))
    chosen: Tree = {"base": study} if is_recipe else _read_file(path)
    chosen = reduce(_merge, map(_parse_change, changes), chosen)

    names_a_sheet = any(isinstance(chosen.get(half), dict) and chosen[half].get("sheet") for half in HALVES)
    if names_a_sheet or not is_recipe:
        chosen = dict.fromkeys(HALVES) | chosen  # a section that is left out is not run
    settings = _validate(_with_base(chosen, study), study)

    if not settings.halves:
        raise InputError(
            f"{study}: there is nothing to run. Add a 'segmentation' or a 'grading' section; "
            "'segmentation: {}' takes every setting from the recipe."
        )
    for half in settings.halves:
        if names_a_sheet and settings.half(half).sheet is None:
            raise InputError(
                f"{study}: '{half}' names no sheet, and phantoms are never mixed with your data. "
                f"Set {half}.sheet, or remove the '{half}' section."
            )
    return settings


def change_study(study: Tree, changes: Sequence[str]) -> Study:
    """Apply ``changes`` to a study whose every setting is given already."""
    return _validate(reduce(_merge, map(_parse_change, changes), study), "--set")


def _validate(tree: Tree, origin: str | Path) -> Study:
    try:
        return Study.model_validate(tree)
    except ValidationError as error:
        problems = dict.fromkeys(f"{origin}: {_explain(details)}" for details in error.errors())
        raise InputError(*problems) from None


class _StrictLoader(yaml.SafeLoader):
    """PyYAML lets a repeated key win silently, which would drop the first section's settings."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
            seen.append(key.value)
        return super().construct_mapping(node, deep)


def _read_file(path: Path) -> Tree:
    if not path.is_file():
        raise InputError(f"{path}: there is no such study file or recipe. {suggest(str(path), RECIPES)}")
    try:
        with path.open("rb") as file:
            tree = yaml.load(file, _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {error}\nMend that line; put Windows paths in single quotes."
        ) from None
    if not isinstance(tree, dict):
        raise InputError(
            f"{path} is not a study file, which is YAML such as 'grading: {{sheet: images.csv}}'. "
            "To run on a sheet alone, use: synovia run paper --set grading.sheet=FILE"
        )
    return _anchor_paths(tree, path.parent)


def _parse_change(change: str) -> Tree:
    key, _, text = change.partition("=")
    if not key.strip() or not text.strip():
        raise InputError(f"--set {change}: write KEY=VALUE, such as --set grading.epochs=5.")
    try:
        # Plain text stays as typed: YAML would cut 'scans #2.csv' short.
        is_yaml = text.strip().startswith(("[", "{")) or text.strip() == "null"
        value: Any = yaml.safe_load(text) if is_yaml else text.strip()
    except yaml.YAMLError:
        raise InputError(f"--set {change}: close the brackets, as in size=[16,64,64].") from None
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return _anchor_paths(value, Path.cwd())


def _anchor_paths(tree: Tree, folder: Path) -> Tree:
    """Make paths absolute while it is still known what they are relative to."""
    for section in (tree[half] for half in HALVES if isinstance(tree.get(half), dict)):
        for key in ("sheet", "weights"):
            if isinstance(section.get(key), str) and section[key] not in {"pretrained", "random"}:
                section[key] = (
                    folder / Path(PureWindowsPath(section[key]).as_posix()).expanduser()
                ).resolve()
    return tree


def _with_base(tree: Tree, origin: str | Path) -> Tree:
    base = str(tree.pop("base", "paper"))
    if base not in RECIPES:
        raise InputError(f"{origin}: base is '{base}', which is not a recipe. {suggest(base, RECIPES)}")
    recipe = _read_file(RECIPES[base])
    recipe = _with_base(recipe, base) if "base" in recipe else recipe
    for half in HALVES:
        if isinstance(tree.get(half), dict) and "auto" in recipe[half]:  # what the user sets is not chosen
            recipe[half]["auto"] = [name for name in recipe[half]["auto"] if name not in tree[half]]
    return _merge(recipe, tree)


def _merge(below: Tree, above: Tree) -> Tree:
    merged = dict(below)
    for key, value in above.items():
        both_sections = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _merge(below[key], value) if both_sections else value
    return merged


def _explain(details: ErrorDetails) -> str:
    names = [part for part in details["loc"] if isinstance(part, str)]
    key = ".".join(names)
    if details["type"] != "extra_forbidden":
        found = "" if isinstance(details["input"], dict) else f" is {details['input']!r}"
        cause = "it needs a number for each axis" if details["type"] == "missing" else details["msg"]
        return f"'{key}'{found}: {cause.removeprefix('Value error, ')}."

    section: type[BaseModel] = Study
    for name in names[:-1]:
        annotation = section.model_fields[name].annotation
        section = (get_args(annotation) or (annotation,))[0]
    known = [*section.model_fields, *(["base"] if section is Study else [])]
    return f"'{key}' is not a setting. {suggest(names[-1], known)}"
