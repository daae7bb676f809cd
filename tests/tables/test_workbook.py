import zipfile

import pytest
from openpyxl import Workbook

from cascade_tools.tables import Format, Hints, read_table, workbook

ROWS = [["town", "rate", "y"], ["A", 0.07, 1], ["A", 0.125, 2], ["B", 1, 3], ["B", 0.5, 4]]


@pytest.fixture
def sheet():
    sheet = Workbook().active
    for row in ROWS:
        sheet.append(row)
    return sheet


@pytest.fixture
def read(sheet, tmp_path):
    """The header and the rows of the sheet, once any `edits` are made to its XML."""

    def run(*edits, **form):
        sheet.parent.save(tmp_path / "saved.xlsx")
        with zipfile.ZipFile(tmp_path / "saved.xlsx") as saved:
            parts = {name: saved.read(name).decode() for name in saved.namelist()}
        with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as edited:
            for name, text in parts.items():
                edited.writestr(name, text.replace(*edits) if edits else text)
        hints = Hints(sure=True, keep_empty_rows=True)
        table = read_table(tmp_path / "t.xlsx", Format(**form), hints)
        return [list(table.columns.names), *map(table.cells, range(len(table)))]

    return run


def spelt(rows):
    return [list(map(str, row)) for row in rows]


@pytest.mark.parametrize("formatted", ["B2 B3 B4 B5", "B3 B4 B5"])
@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ("0%", "7% 12.5% 100% 50%"),
        ("0.00%;[Red]-0.00%", "7% 12.5% 100% 50%"),
        ('0.0" %"', "0.07 0.125 1 0.5"),
        (r"0\%", "0.07 0.125 1 0.5"),
    ],
)
def test_a_percentage_reads_as_in_a_csv(sheet, read, formatted, number_format, expected):
    sheet["B1"], sheet["B3"] = 2024, "0.125"
    for name in formatted.split():
        sheet[name].number_format = number_format
    assert [row[1] for row in read(header=1)] == ["2024", *expected.split()]


def test_a_percentage_above_the_table_leaves_its_column_alone(sheet, read):
    sheet.insert_rows(1, 2)
    sheet["A1"], sheet["B1"] = "Tax", 0.2
    sheet["B1"].number_format = "0%"
    assert read(header=3) == spelt(ROWS)


def test_merged_cells_all_have_the_value_but_a_title_stays_one(sheet, read):
    sheet.insert_rows(1, 2)
    sheet["A1"] = "Rates by town"
    for cells in ("A1:C2", "A4:A5", "A6:A9"):
        sheet.merge_cells(cells)
    assert read() == spelt(ROWS)


def test_a_formula_gives_its_stored_value_or_an_error(sheet, read):
    sheet["C5"] = "=2*2"
    with pytest.raises(ValueError, match="formula with no stored value in cell C5"):
        read()
    assert read(last_line=4) == spelt(ROWS[:4])
    assert read("<f>2*2</f>", "<f>2*2</f><v>4</v>") == spelt(ROWS)
    assert read('<c r="C5"', '<c r="C5" t="str"')[-1] == ["B", "0.5", ""]


def test_a_cell_with_only_a_format_is_no_row_and_no_column(sheet, read):
    for name in ("B6", "B200", "XFD1", "A1048576"):
        sheet[name].number_format = "0.0"
    assert read() == spelt(ROWS)


def test_an_empty_row_inside_the_table_is_a_row_of_gaps(sheet, read):
    sheet.insert_rows(3)
    assert read() == spelt([*ROWS[:2], [""] * 3, *ROWS[2:]])


def test_a_sheet_that_spans_too_many_cells_is_refused(sheet, read):
    sheet["XFD1"] = sheet["A9000"] = "stray"
    with pytest.raises(ValueError, match=f"row 9,000 and column 16,384.*{workbook.MOST_CELLS:,}"):
        read()
