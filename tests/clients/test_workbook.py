import subprocess
from datetime import date, datetime, time

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH
from pyarrow import feather


@pytest.fixture
def run(program, tmp_path):
    def sql(text):
        return subprocess.run([program, "--format", "csv", "-c", text], cwd=tmp_path, capture_output=True, text=True)

    return sql


def test_each_value_keeps_its_type_or_becomes_text(run, tmp_path):
    values = {
        "'01067'": "01067",
        "'=1+1'": "=1+1",
        "42": 42,
        "1.5": 1.5,
        "1234567890123456789": "1234567890123456789",
        "'NaN'::DOUBLE": "NaN",
        "true": True,
        "NULL::INT": None,
        "DATE '1970-03-02'": datetime(1970, 3, 2),
        "DATE '1899-03-02'": "1899-03-02",
        "TIMESTAMP '1970-03-02 10:30:00'": datetime(1970, 3, 2, 10, 30),
        "[1, 2]": "[1, 2]",
    }
    columns = ", ".join(f'{sql} AS "={index}"' for index, sql in enumerate(values))
    assert run(f"COPY (SELECT {columns}) TO 'book.xlsx'").stdout.split() == ["count", "1"]
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx").active
    header, row = sheet.iter_rows()
    assert [cell.value for cell in row] == list(values.values())
    assert all(cell.data_type != "f" for cell in header + row)
    assert sheet.freeze_panes == "A2"
    assert sheet.column_dimensions["E"].width > 19 > sheet.column_dimensions["A"].width
    assert not sheet.data_validations.dataValidation


def test_a_review_is_marked_and_comes_back_as_decisions(run, sample, tmp_path):
    link = f"SELECT * FROM PRL_LINK('{sample}/reports.parquet', '{sample}/registry.parquet', model => 'ekr'"
    assert run(f"COPY (SELECT * FROM PRL_REVIEW(({link})), rows => 30)) TO 'review.xlsx'").returncode == 0
    book = openpyxl.load_workbook(tmp_path / "review.xlsx")
    header, *rows = book.active.iter_rows()
    at = {cell.value: index for index, cell in enumerate(header)}
    [choices] = book.active.data_validations.dataValidation
    assert (str(choices.sqref), choices.formula1) == ("A2:A31", '"yes,no,unsure"')
    marks = 0
    for row in rows:
        assert row[at["a_id"]].fill.fill_type is None
        for name in ("surname1", "forename1"):
            left, right = row[at[f"a_{name}"]], row[at[f"b_{name}"]]
            differs = bool(left.value and right.value) and left.value.lower() != right.value.lower()
            assert [cell.fill.fill_type == "solid" for cell in (left, right)] == [differs, differs]
            marks += differs
    assert marks > 0

    for row in rows[:7]:
        row[at["is_match"]].value = "Yes"
    book.save(tmp_path / "review.xlsx")
    assert run(f"SELECT count(*) AS n FROM ({link}, decisions => 'review.xlsx')) WHERE decided").stdout.split() == [
        "n",
        "7",
    ]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT NULL AS x FROM range(1048576)", "room for 1048575 rows"),
        ("SELECT repeat('x', 40000) AS x", "row 1 of x"),
    ],
)
def test_what_does_not_fit_is_an_error_and_leaves_no_file(run, tmp_path, query, words):
    assert words in run(f"COPY ({query}) TO 'book.xlsx'").stderr
    assert not list(tmp_path.iterdir())


def save(path, rows, change=None, epoch=WINDOWS_EPOCH):
    book = openpyxl.Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save(path)


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH], ids=["1900", "1904"])
def test_dates_are_read_in_both_systems(run, tmp_path, epoch):
    days = ["1850-06-15", "1899-12-29", "1900-01-01", "1900-02-28", "1900-03-01", "1904-01-01", "1970-03-02"]
    save(tmp_path / "t.xlsx", [["born", "at"], *([date.fromisoformat(day), time(10, 30)] for day in days)], epoch=epoch)
    assert run("SELECT * FROM 't.xlsx'").stdout.split() == ["born,at", *(f"{day},10:30:00" for day in days)]


def test_a_number_keeps_the_zeros_that_it_is_shown_with(run, tmp_path):
    def show(sheet):
        for column, code in zip("ABCD", ["00000", r"000\-00\-0000", "0.00", '0 "of 100"'], strict=True):
            sheet[f"{column}2"].number_format = code

    save(tmp_path / "t.xlsx", [["zip", "ssn", "size", "score"], [1067, 12345678, 7, 7]], show)
    assert run("SELECT * FROM 't.xlsx'").stdout.split()[1] == "01067,012345678,7,7"


def test_cells_without_a_value_of_their_own_are_named(run, tmp_path):
    def merge(sheet):
        for cells in ["A1:C1", "B3:B4"]:
            sheet.merge_cells(cells)

    rows = [["Visits"], ["id", "town", "size"], [1, "Gera", "#DIV/0!"], [2, None, "=1+1"], [3, None, 5]]
    save(tmp_path / "t.xlsx", rows, merge)
    done = run("SELECT * FROM 't.xlsx'")
    assert done.stdout.split() == ["id,town,size", "1,Gera,", "2,Gera,", "3,,5"]
    for kind, first in [("error", "C3"), ("formulas", "C4"), ("merged", "B3")]:
        assert any(kind in line and f"(1 in all, from {first} on)" in line for line in done.stderr.splitlines())


def test_zeros_that_a_number_format_shows_are_kept(run, tmp_path):
    cells = [
        (1067, "0####", "01067"),
        (123456789, '0#" "##" "##" "##" "##', "0123456789"),
        (2134, "[<=99999]00000;00000-0000", "02134"),
        (21341234, "[<=99999]00000;00000-0000", "021341234"),
    ]
    book = openpyxl.Workbook()
    book.active.append(["code"])
    for row, (value, code, _) in enumerate(cells, 2):
        book.active.cell(row, 1, value).number_format = code
    book.save(tmp_path / "codes.xlsx")
    assert run("SELECT code FROM 'codes.xlsx'").stdout.split()[1:] == [shown for *_, shown in cells]


def test_an_arrow_file_has_plain_strings_in_the_order_of_the_query(run, sample, tmp_path):
    query = f"SELECT surname1, [forename1] AS names, {{a: surname1}} AS part FROM '{sample}/registry.parquet'"
    assert run(f"COPY ({query} WHERE surname1 IS NOT NULL ORDER BY 1) TO 'out.arrow'").returncode == 0
    table = feather.read_table(tmp_path / "out.arrow")
    assert "view" not in str(table.schema)
    assert table.sort_by("surname1")["surname1"] == table["surname1"]
