import numpy as np
import pytest

from cascade_tools.tables import Format, Hints, read_line, read_table, text_table
from cascade_tools.tables import text as source

ROWS = [["1.5", "-2", "1234.25", "cat"], ["0.25", "4", "7", "dög"], ["3", "5e2", "2000000", "cat"]]
VALUES = [[1.5, -2, 1234.25], [0.25, 4, 7], [3, 500, 2e6]]
NAMES = ["a", "b", "c", "label"]
CLEAN = "".join(",".join(row) + "\n" for row in [NAMES, *ROWS])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": "# " + CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234").replace("2000000", "2.000.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "minus sign": CLEAN.replace("-", "−"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "titles": "Survey, spring 2020\nRows,3\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN + ",,,\n",
    "blank rows": CLEAN.replace("\n", "\n\n  \n"),
    "quoted": "".join('"' + '","'.join(row) + '"\n' for row in [NAMES, *ROWS]),
    "spaces": CLEAN.replace(",", ", ").replace("cat", '"cat"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "one trailing separator": CLEAN.replace("dög", "dög,,"),
    "excel hint": "sep=;\n" + GERMAN,
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", hints=None, **form):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "t.csv", Format(**form), hints)

    return read


def assert_clean(found):
    assert found.columns.names == NAMES
    assert found.numbers([0, 1, 2]).tolist() == VALUES
    assert found.text(3) == ["cat", "dög", "cat"]


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_like_the_clean_file(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert_clean(read(CLEAN, encoding))


@pytest.mark.parametrize("label", ["é", "Ã", "µ€", "猫", "Жук", "😀", "°C"])
def test_utf8_wins_wherever_its_one_odd_character_is(read, label):
    assert read("a,b\n" + "1,x\n" * 3000 + f"2,{label}\n").text(1)[-1] == label


def test_another_encoding_can_be_named(tmp_path):
    (tmp_path / "t").write_bytes("a,b\n1,Жук\n".encode("cp1251"))
    assert read_table(tmp_path / "t", Format(encoding="cp1251")).text(1) == ["Жук"]
    with pytest.raises(ValueError, match="--encoding utf-8"):
        read_table(tmp_path / "t", Format(encoding="utf-8"))


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("1, 2, a\n3, 4, b\n5, 6, a\n", None, ["1", "2", "a"]),
        ("3,2,no,yes\n1,2,0\n3,4,1\n5,6,0\n", None, ["1", "2", "0"]),
        ("note,n\nroom 101 or 102,1\nroom 103 or 104,2\n", ["note", "n"], ["room 101 or 102", "1"]),
        ("Title\ncap,odor\nx,p\nx,a\nb,a\n", ["cap", "odor"], ["x", "p"]),
        ("x,p\nx,a\nb,p\n", None, ["x", "p"]),
        ("day;cost\n1.2.2024;5,00 €\n2.2.2024;7,50 €\n", ["day", "cost"], ["1.2.2024", "5,00 €"]),
        ("nm,1 mM,2 mM\n400,5,6\n401,7,8\n", ["nm", "1 mM", "2 mM"], ["400", "5", "6"]),
    ],
)
def test_tables_with_words_dates_and_amounts(read, text, names, first):
    assert (read(text).columns.names, read(text).cells(0)) == (names, first)


def test_no_header(read):
    found = read(CLEAN.partition("\n")[2])
    assert found.columns.names is None
    assert found.numbers([2, 0]).tolist() == [[row[2], row[0]] for row in VALUES]


def test_quoted_cells_hold_separators_quotes_and_line_breaks(read):
    found = read('note,x\n"a,\n\nb",1\n"say ""hi""",2\n5" disk,3\nlast,oops\n')
    assert found.text(0) == ["a,\n\nb", 'say "hi"', '5" disk', "last"]
    with pytest.raises(ValueError, match="line 7, column 'x': 'oops'"):
        found.numbers([1])


@pytest.mark.parametrize("header", ["", "a,b,c\n", "Title\n\na,b,c\n"])
@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize("bad", ["x,2,3", "1,,3", "1,2,", "1,2", "1,2,3,4", "NA,NA,NA", "1,inf,3"])
def test_a_damaged_row_is_reported_and_never_dropped(read, header, row, bad):
    rows = ["7,8,9"] * 5
    rows[row] = bad
    line = header.count("\n") + row + 1
    with pytest.raises(ValueError, match=rf"line {line}\b"):
        read(header + "\n".join(rows)).numbers([0, 1, 2])


@pytest.mark.parametrize("bad", ["x,2", "x,y,z", "x"])
def test_an_expected_header_keeps_all_that_is_below_it(read, bad):
    hints = Hints(lambda cells: "c" in cells, sure=True)
    with pytest.raises(ValueError, match=r"line 2\b.*--first-line 3"):
        read(f"a,b,c\n{bad}\n" + "7,8,9\n" * 4, hints=hints).numbers([0, 1, 2])


def test_a_label_spelt_like_its_column_is_not_the_header(read):
    found = read("x,spam\n1,spam\n2,ham\n", hints=Hints(lambda cells: "spam" in cells, sure=True))
    assert found.text(1) == ["spam", "ham"]


@pytest.mark.parametrize(
    ("text", "option", "form", "first"),
    [
        ("a;b\n1,234;5\n2,500;6\n", "--decimal", {"decimal": ","}, [1.234, 2.5]),
        ("a\tb\n1,234\t5\n2,500\t6\n", "--decimal", {"decimal": "."}, [1234, 2500]),
        ("a;b\n1.234;5\n2.500;6\n", "--decimal", {"decimal": ","}, [1234, 2500]),
        ("0,1,2\n5,6,7\n8,9,3\n", "--header 1", {"header": 1}, [5, 8]),
        ("0,1,2\n5,6,7\n8,9,3\n", "--header none", {"header": 0}, [0, 5, 8]),
        ("a,b\ncm,kg\n1,2\n3,4\n", "--first-line 3", {"header": 1, "first_line": 3}, [1, 3]),
        ("a,b\n1,2\n3,4\nTotal,6\n", "--last-line 3", {"last_line": 3}, [1, 3]),
        ("a,b\n1,2\n3,4\nSource: us\n", "--last-line 3", {"last_line": 3}, [1, 3]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, option, form, first):
    with pytest.raises(ValueError, match=option):
        read(text).numbers([0, 1])
    assert read(text, **form).numbers([0, 1])[:, 0].tolist() == first


def test_a_late_decimal_comma_applies_to_the_earlier_blocks(read, monkeypatch):
    monkeypatch.setattr(text_table, "MIN_BLOCK_ROWS", 2)
    monkeypatch.setattr(text_table, "BLOCK_CELLS", 4)
    found = read("a\tb\n" + "1.234\t1\n" * 6 + "0,5\t2\n")
    assert found.numbers([0])[:, 0].tolist() == [1234] * 6 + [0.5]


def test_one_column_of_decimal_commas(read):
    with pytest.raises(ValueError, match="one number or two: give --decimal"):
        read("y\n1,5\n-2,25\n")
    assert read("y\n1,5\n-2,25\n", decimal=",").numbers([0]).tolist() == [[1.5], [-2.25]]


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(ValueError, match=r"line 3, column 'a': '2\.5'.*--decimal"):
        read("a;b\n1,5;1\n2.5;2\n").numbers([0])


def test_a_value_after_a_trailing_separator_is_not_lost(read):
    rows = ["1,2,"] * 400
    rows[3] = "1,2,5"
    with pytest.raises(ValueError, match="line 5 has 3 cells"):
        read("a,b\n" + "\n".join(rows)).numbers([0, 1])


def test_every_bit_survives(read):
    values = np.random.default_rng(0).normal(size=(50, 7)) * 10.0 ** np.arange(-30, 40, 10)
    found = read("".join(",".join(map(repr, row)) + ",x\n" for row in values.tolist()))
    np.testing.assert_array_equal(found.numbers(range(7)), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of data"),
        ("a,b\n", "no rows of data"),
        ('a,b\n1,"x\n2,y\n', "line 2 opens a quote"),
        ("PK\3\4\0\0", "save it as CSV"),
    ],
)
def test_unusable_files(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_TEXT_BYTES", 10)
    with pytest.raises(ValueError, match=r"save it as Parquet"):
        read(CLEAN)


def test_columns_by_name_number_list_and_range(read):
    columns = read("Größe,a,A,1,x\n1,2,3,4,5\n", header=1).columns
    assert [columns.find(key) for key in ("größe", "a", "A", "1", 1, "-1")] == [0, 1, 2, 3, 1, 4]
    assert columns.find_all(["x,a", "0-2"]) == [4, 1, 0, 2]
    with pytest.raises(ValueError, match="did you mean 'Größe'"):
        columns.find("Grße")


def test_one_line_of_numbers(tmp_path):
    path = tmp_path / "0.data.txt"
    path.write_text("\ufeff1.5, -2,3e1,\r\n", "utf-8")
    assert read_line(path).tolist() == [1.5, -2, 30]
    for text, column in [("1,,3", 1), ("1,2,nan", 2), ("1,2\n3,4", 1), ("", 0)]:
        path.write_text(text)
        with pytest.raises(ValueError, match=f"column {column} has"):
            read_line(path)
