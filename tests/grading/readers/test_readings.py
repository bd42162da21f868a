import pandas as pd
import pytest

from synovia.errors import InputError
from synovia.grading.readers import add_readings, simulate_readings, write_reading_pages
from synovia.runs import Run


@pytest.fixture
def pages(run, tmp_path):
    return write_reading_pages(run, tmp_path / "out", juniors=["007"], seniors=[], cases=6)


@pytest.fixture
def save(tmp_path):
    def write(table, name="saved.csv", **options):
        path = tmp_path / "back" / name
        path.parent.mkdir(exist_ok=True)
        table.to_csv(path, index=False, **options)
        return path

    return write


def test_readings_are_stored_under_their_cases_without_names_or_dates(run, pages, answers, save):
    add_readings(run, [save(answers(pages[1], "2026-03-30"))])
    add_readings(run, [save(answers(pages[0], "2026-03-02").head(4))])  # handed in later, and incomplete
    stored = run.table("grading", "readings")
    assert stored.groupby(["reader", "session", "day"]).size().to_dict() == {
        ("Junior 1", "assisted", 28): 6,
        ("Junior 1", "unassisted", 0): 4,
    }
    assert (stored["given"] == stored["case"].str[1:].astype(int) % 3).all()
    assert (stored["seconds"] == 12.25).all()
    helped = stored.query("session == 'assisted'").merge(run.test("grading"), on=["case", "model"])
    assert helped["suggested"].tolist() == helped["predicted"].tolist()
    assert len(helped) == 6
    text = run.table_file("grading", "readings").read_text()
    assert "007" not in text
    assert "2026" not in text


def test_a_trip_through_excel_changes_nothing_and_repeats_count_once(run, pages, answers, save, tmp_path):
    table = answers(pages[0])
    reshaped = table.assign(reader=7, read_at=pd.Timestamp("2026-03-02 09:00")).iloc[::-1, ::-1]
    first = add_readings(run, [save(reshaped.head(3), "german.csv", sep=";", decimal=",")])
    reshaped.to_excel(tmp_path / "back" / "book.xlsx", index=False)
    (tmp_path / "back" / "~$book.xlsx").write_text("Excel's lock")
    second = add_readings(run, [tmp_path / "back"])
    assert (len(first), len(second)) == (3, 6)
    assert second[["seconds", "day"]].drop_duplicates().to_numpy().tolist() == [[12.25, 0]]
    pd.testing.assert_frame_equal(add_readings(run, [save(table)]), second)


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("grade", "4"),
        ("grade", ""),
        ("seconds", "-1"),
        ("seconds", "nan"),
        ("seconds", "1,225"),
        ("read_at", "02/03/2026 09:00"),
        ("case", "bcdfg"),
        ("reader", "Bo"),
        ("session", "assisted"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_taken(run, pages, answers, save, column, text):
    table = answers(pages[0]).astype(str)
    table.loc[2, column] = text
    with pytest.raises(InputError, match=rf"^\S*saved\.csv, row 4: .*{column}"):
        add_readings(run, [save(table)])
    assert len(add_readings(run, [save(table.head(1))])) == 1


def test_two_grades_for_one_reading_are_refused(run, pages, answers, save):
    table = answers(pages[0])
    changed = save(table.head(1).assign(grade=3), "changed.csv")
    with pytest.raises(InputError, match=r"changed\.csv, row 2: grade is 3.*saved\.csv, row 2"):
        add_readings(run, [save(table), changed])
    add_readings(run, [save(table)])
    with pytest.raises(InputError, match=r"changed\.csv, row 2: .*added earlier"):
        add_readings(run, [changed])


def test_files_that_are_not_this_runs_are_refused(run_with_pictures, pages, answers, save, tmp_path):
    other, saved = run_with_pictures("other"), save(answers(pages[0]))
    with pytest.raises(InputError, match="has no reading pages"):
        add_readings(other, [saved])
    write_reading_pages(other, tmp_path / "others", juniors=["007"], seniors=[], cases=6)
    with pytest.raises(InputError, match=r"saved\.csv, row 2 and on: .*no reading page of this run"):
        add_readings(other, [saved])
    with pytest.raises(InputError, match="no column headed seconds"):
        add_readings(other, [save(answers(pages[0]).drop(columns="seconds"))])
    with pytest.raises(InputError, match="holds no CSV"):
        add_readings(other, [tmp_path / "others"])


def test_one_study_has_one_model(run_with_pictures, answers, save, embedded, tmp_path, monkeypatch):
    run = run_with_pictures("two", "grading.backbones=swin_t,resnet50")

    def assisted_page(name, best):
        monkeypatch.setattr(Run, "best_model", lambda *_: best)
        return write_reading_pages(run, tmp_path / name, juniors=[name], seniors=[])[1]

    def hints(page):
        return sorted(tuple(case["hint"].values()) for case in embedded(page, "case"))

    older, newer = assisted_page("Ana", "swin_t"), assisted_page("Bo", "resnet50")
    assert set(add_readings(run, [save(answers(older))])["model"]) == {"swin_t"}
    with pytest.raises(InputError, match=r"row 2: this page showed the grades of resnet50.*helped by swin_t"):
        add_readings(run, [save(answers(newer))])
    assert hints(assisted_page("Cy", "resnet50")) == hints(older) != hints(newer)


def test_pages_stay_valid_when_they_are_written_again(run, pages, answers, save):
    saved = save(answers(pages[0]))
    write_reading_pages(run, pages[0].parent, juniors=["007"], seniors=[], cases=2, overwrite=True)
    assert len(add_readings(run, [saved])) == 6


def test_real_readings_replace_simulated_ones_for_good(run, pages, answers, save):
    simulate_readings(run)
    add_readings(run, [save(answers(pages[0]))])
    simulate_readings(run)
    assert run.table("grading", "readings")["simulated"].tolist() == [False] * 6


def test_a_lost_key_does_not_start_the_study_afresh(run, pages, answers, save, tmp_path):
    add_readings(run, [save(answers(pages[0]))])
    run.reader_key.unlink()
    with pytest.raises(InputError, match="missing or damaged"):
        write_reading_pages(run, tmp_path / "again", juniors=["Bo"], seniors=[])
