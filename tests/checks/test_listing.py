import pytest

from synovia.checks.listing import describe_rows, raise_folded, raise_together
from synovia.errors import InputError


def raised(report, problems):
    with pytest.raises(InputError) as error:
        report(problems)
    return error.value


def test_a_flood_is_counted_in_full_and_hides_no_other_problem():
    flood = [f"a.csv, row {row}: grey is '{row}.png', but it is missing. Add it." for row in range(2, 1002)]
    other = "a.csv, row 700: doppler is 'x.png', but it is missing. Add it."
    lines = str(raised(raise_folded, [*flood, other])).split("\n- ")
    assert lines == ["1001 problems:", *flood[:5], "995 more like these, in rows 7-1001.", other]


def test_lists_are_joined_under_one_count():
    errors = [
        raised(raise_folded, ["a", "b"]),
        InputError("c\nand its fix"),
        raised(raise_folded, ["d", "e"]),
    ]
    assert str(raised(raise_together, errors)) == "5 problems:\n- a\n- b\n- c\nand its fix\n- d\n- e"
    assert str(raised(raise_together, [InputError("alone")])) == "alone"


def test_rows_are_written_as_ranges():
    assert describe_rows([9, 2, 3, 4, 3]) == "rows 2-4, 9"
    assert describe_rows([7]) == "row 7"
    assert describe_rows(range(2, 200, 2)).count(",") == 98
