import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cascade_ref import ColumnCoder
from cascade_ref.base.records import from_json, to_json
from cascade_ref.data import as_frame

COUNT = 200
RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=COUNT).round(2)
DAYS = pd.date_range("2020-01-01", periods=COUNT, freq="3D")
MIXED = pd.DataFrame(
    {
        "x": np.where(np.arange(COUNT) == 3, np.nan, VALUES),
        "town": pd.Categorical(np.tile(["a", "b", None, "a"], COUNT // 4)),
        "sold": VALUES > 0,
        "price": [f"${1000 + 7 * k:,}" for k in range(COUNT)],
        "day": DAYS,
        "note": [f"row number {k}" for k in range(COUNT)],
    }
)


def fit(X, **kinds):
    frame = as_frame(X)
    return ColumnCoder.fit(frame, kinds)


def code(coder, X):
    return coder.code(coder.select(as_frame(X)))


def read_as(cells, name="c"):
    return str(fit(pd.DataFrame({name: cells, "x": VALUES})).kinds[0])


def repeated(*cells):
    return np.resize(cells, COUNT)


def test_the_matrix_and_what_each_of_its_columns_is():
    coder = fit(MIXED)
    matrix = code(coder, MIXED)
    assert [(coder.names[c.source], c.role) for c in coder.coded[:8]] == [
        *[("x", "number"), ("x", "gap"), ("town", "gap"), ("town", "indicator")],
        *[("town", "indicator"), ("sold", "indicator"), ("price", "number"), ("day", "time")],
    ]
    median = np.nanmedian(MIXED.x)
    assert matrix[3, :8].tolist() == [median, 1, 0, 1, 0, VALUES[3] > 0, 1021, 18262 + 9]
    assert matrix.shape == (COUNT, 8 + 4 + 7)
    assert coder.time_order == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda d: d.to_numpy(),
        lambda d: d.to_dict("records"),
        lambda d: d.to_numpy().tolist(),
        lambda d: d.astype(str),
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.assign(day=d.day.dt.date),
        lambda d: d.assign(day=d.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    ],
)
def test_every_container_is_coded_alike(convert):
    expected, other = code(fit(MIXED), MIXED), convert(MIXED)
    np.testing.assert_array_equal(code(fit(MIXED), other), expected)
    np.testing.assert_array_equal(code(fit(other), other), expected)


def test_an_array_of_numbers_is_coded_as_its_columns_are():
    X = np.c_[np.arange(COUNT), MIXED.x, VALUES]
    np.testing.assert_array_equal(code(fit(X), X), code(fit(X.astype(object)), X.astype(object)))
    assert code(fit(X), X).shape == (COUNT, 4)
    clean = X[:, ::2].astype(np.float32)
    assert np.shares_memory(code(fit(clean), clean), clean)


def test_the_stored_coder_is_the_same():
    coder = fit(MIXED)
    assert from_json(ColumnCoder, json.loads(json.dumps(to_json(coder))), "coder") == coder


@pytest.mark.parametrize(
    ("cells", "name", "expected"),
    [
        (np.arange(COUNT), "anything", "left out: it numbers"),
        (RNG.permutation(COUNT + 60)[:COUNT], "dose", "number"),
        (np.arange(COUNT) * 97, "No", "left out: it numbers"),
        (RNG.permutation(COUNT), "Unnamed: 0", "left out: it is an ID"),
        (np.arange(COUNT) // 2, "pipe ID", "number"),
        (np.where(np.arange(COUNT) == 9, np.nan, np.arange(COUNT)), "c", "left out: it numbers"),
        ([f"k{k}" for k in range(COUNT)], "SampleID", "left out: it is an ID"),
        ([f"k{k // 2}" for k in range(COUNT)], "SampleID", "category of 100"),
        (repeated(*(f"{'a long name ' * 5}{k}" for k in range(25))), "c", "category of 25"),
        (pd.Categorical(np.arange(COUNT)), "id", "category of 128"),
        (repeated("Yes", "No", "None", ""), "c", "category of 4"),
        ([f"k{k}" for k in range(COUNT)], "c", "left out: none of its values repeats"),
        ([None] * COUNT, "c", "left out: it is empty"),
        (np.arange(COUNT), "day", "number"),
        (np.arange(COUNT) ** 2, "acid", "number"),
        (np.arange(COUNT) % 4, "store_id", "category of 4"),
        (repeated("0", "1", "2", "3+"), "c", "category of 4"),
        (repeated("1st", "2nd", "3rd"), "c", "category of 3"),
        (repeated("Yes", "no", "?"), "c", "boolean; a gap"),
        (repeated("1 day", "2 days", "3 days", "4 days"), "c", "amount in days"),
        (repeated("1,5", "NA", "2,25", "-"), "c", "number; a gap"),
        (DAYS.strftime("%m/%d/%Y"), "c", "time, month first"),
        (DAYS.strftime("%Y%m%d").astype(int), "date", "time"),
        (DAYS - DAYS[0], "c", "number"),
    ],
)
def test_the_guess(cells, name, expected):
    assert read_as(cells, name).startswith(expected)


@pytest.mark.parametrize(
    ("cells", "bad", "cause"),
    [
        (VALUES.astype(str), "oops", "not a number; correct it, or give kinds={'c': 'category'}"),
        (repeated("0", "1"), "oops", "not a number"),
        (VALUES, np.inf, "infinity"),
        (VALUES.astype(str), "-inf", "infinity"),
        ([f"{v} kg" for v in VALUES], "5 g", "not in kg"),
        (DAYS.astype(str), "soon", "not a date"),
    ],
)
def test_a_stray_cell_is_an_error_with_its_place(cells, bad, cause):
    cells = [*cells[:41], bad, *cells[42:]]
    with pytest.raises(ValueError, match=f"row 41, column 'c': .*{cause}"):
        read_as(cells)


def test_an_override_settles_a_doubt():
    X = pd.DataFrame({"a": ["01/02/2024", "01/03/2024"], "b": ["1,234", "2,500"]})
    with pytest.raises(ValueError, match=r"'a': 'day-first'"):
        fit(X)
    with pytest.raises(ValueError, match=r"'b': 'decimal-comma'"):
        fit(X, a="ignore")
    first, second = code(fit(X, a="month-first", b="decimal-comma"), X)
    assert (second[0] - first[0], first[-1]) == (1, 1.234)
    with pytest.raises(ValueError, match="names the column 'z'"):
        fit(X, z="number")


def test_new_levels():
    coder = fit(pd.DataFrame({"c": ["007", "Aa", "aa", "Aa", "aa", "x", "x", "x", "X"]}))
    found = code(coder, pd.DataFrame({"c": [7.0, "aa", " X", "new"]}))
    assert found.tolist() == [
        [1, 0, 0, 0],
        [0, 0, 1, 0],
        [0, 0, 0, 1],
        [0.125, 0.25, 0.25, 0.375],
    ]


@pytest.mark.parametrize(("rows", "width"), [(5000, 128), (20_000, 512)])
def test_a_wide_category_is_bounded(rows, width):
    X = np.array([f"level {k % 1000}" for k in range(rows)] + ["common"] * 50)[:, None]
    coder = fit(X)
    assert coder.width == width
    assert code(coder, X[-1:]).sum() == 1


@pytest.mark.parametrize("names", [["a", "b", "c"], [400, 500.5, 600], ["a", 2020, ("t", 1)], None])
def test_columns_are_matched_by_any_name(names):
    X = pd.DataFrame(RNG.normal(size=(20, 3)), columns=names)
    coder, back = fit(X), X.iloc[:, ::-1]
    np.testing.assert_array_equal(code(coder, back.assign(more=[{}] * 20)), X)
    np.testing.assert_array_equal(code(coder, back.iloc[4]), X[4:5])
    np.testing.assert_array_equal(code(coder, X.to_numpy()), X)
    with pytest.raises(ValueError, match="lacks 1 column"):
        code(coder, X.iloc[:, 1:])


def test_arrow_batches_and_records_are_matched_by_name():
    coder, back = fit(MIXED), MIXED.iloc[:, ::-1]
    for other in (pa.RecordBatch.from_pandas(back), back.to_dict("records")):
        np.testing.assert_array_equal(code(coder, other), code(coder, MIXED))


def test_one_dict_is_one_row():
    coder, row = fit(MIXED), MIXED.iloc[0].to_dict()
    assert as_frame(row).single
    np.testing.assert_array_equal(code(coder, row), code(coder, MIXED)[:1])


def test_a_date_is_never_read_by_the_others_in_its_batch():
    coder = fit(pd.DataFrame({"day": DAYS.astype(str)}))
    written, iso = ["13/02/2021", "02/14/2021"], ["2021-02-13", "2021-02-14"]
    found, expected = (code(coder, pd.DataFrame({"day": days})) for days in (written, iso))
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(ValueError, match=r"row 1.*'01/02/2021' could have the day or the month"):
        code(coder, pd.DataFrame({"day": ["13/02/2021", "01/02/2021"]}))


def test_a_column_of_lists_is_refused_by_name():
    with pytest.raises(ValueError, match=r"column 'c': .* not list"):
        read_as([[1]] * COUNT)


def test_a_name_is_not_matched_to_its_twin_in_another_case():
    coder = fit(pd.DataFrame({"t": VALUES, "T": VALUES}))
    with pytest.raises(ValueError, match=r"lacks 1 column.*'T'"):
        code(coder, pd.DataFrame({"t": VALUES, "u": VALUES}))


def test_time_order():
    years = pd.DataFrame({"Year": np.arange(COUNT) // 20, "x": VALUES})
    tables = (
        years,
        years[::-1],
        years.sample(frac=1, random_state=0),
        years.set_axis(["a", "b"], axis=1),
    )
    assert [fit(table).time_order for table in tables] == [1, -1, 0, 0]
