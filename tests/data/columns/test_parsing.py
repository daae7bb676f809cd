import numpy as np
import pytest

from cascade_ref.data import (
    AmbiguousError,
    find_decimal,
    parse_number,
    parse_numbers,
    split_amount,
)
from cascade_ref.data.columns.times import parse_times


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234", ".", 1234),
        ("−2e-1", ".", -0.2),
        ("1,5", ",", 1.5),
        ("-inf", ".", -np.inf),
        ("1,5", ".", np.nan),
        ("1.5", ",", np.nan),
        ("2019_01", ".", np.nan),
        ("", ".", np.nan),
    ],
)
def test_one_cell_and_many_read_alike(cell, decimal, value):
    np.testing.assert_equal(parse_number(cell, decimal), value)
    np.testing.assert_equal(parse_numbers([" 7 ", cell], decimal), [7, value])


def test_amounts_and_words():
    amounts = {"$1,200": "$", "-€5": "€", "(3.5)": "", "7 %": "%", "50kg": "kg", "9 m/s": "m/s"}
    assert {cell: split_amount(cell)[1] for cell in amounts} == amounts
    assert split_amount("($3.5)") == ("-3.5", "$")
    assert split_amount("3.50-") == split_amount("－３．５０") == ("-3.50", "")
    assert not any(map(split_amount, ["A11", "11th", "10-19", "3+", "12 High St", "<5"]))


def test_the_decimal_mark_comes_from_cells_that_show_it():
    assert find_decimal(["1,234", "0,5 kg"]) == ","
    assert find_decimal(["$1,234"]) is find_decimal(["1.234"]) is None
    with pytest.raises(AmbiguousError, match="'1,234'"):
        find_decimal(["7", "1,234"])


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31 1:05", "2024-01-31T01:05"),
        ("2024-01-31T13:05:00+02:00", "2024-01-31T11:05"),
        ("31/01/2024 13:05 -0500", "2024-01-31T18:05"),
        ("1/31/24 12:05 AM", "2024-01-31T00:05"),
        ("02.01.2024", "2024-01-02"),
        ("Wed, 31st January 2024", "2024-01-31"),
        ("Jan 31, 2024 4:05:30 pm", "2024-01-31T16:05:30"),
        ("31-Jan-24", "2024-01-31"),
        ("2024-03", "2024-03-01"),
        ("2024Q3", "2024-07-01"),
        ("13:05", "1970-01-01T13:05"),
        *[(cell, "NaT") for cell in ("May", "1.2.10", "2024-02-30", "25:61", "")],
    ],
)
def test_times(cell, moment):
    np.testing.assert_array_equal(parse_times([cell]), np.array([moment], "datetime64[us]"))


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousError, match="day or the month"):
        parse_times(["01/02/2024"])
    assert parse_times(["01/02/2024", "13/02/2024"])[0] == np.datetime64("2024-02-01")
    assert parse_times(["01/02/2024"], day_first=False)[0] == np.datetime64("2024-01-02")
