"""Which kind a column is, judged by its name and a sample of its cells."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from .cells import BadCell, Texts
from .frames import Frame
from .kinds import FEW_LEVELS, MAX_LEVELS, Boolean, Category, Ignored, Kind, Number, Time
from .names import names_a_time, names_an_id, names_row_numbers
from .numbers import is_gap, is_infinity, is_number, singular, split_amount
from .times import is_time

ID, ROW_NUMBERS = Ignored("it is an ID"), Ignored("it numbers the rows")
UNWANTED, TARGET = Ignored("as asked"), Ignored("it is a target")
# What a user may say that a column is, given its cells and the decimal mark of their file.
OVERRIDES: dict[str, Callable[[np.ndarray, str | None], Kind]] = {
    "number": lambda cells, decimal: Number.fit(cells, decimal or "."),
    "decimal-comma": lambda cells, _: Number.fit(cells, ","),
    "category": lambda cells, _: Category.fit(cells),
    "boolean": lambda cells, _: Boolean.fit(cells),
    "time": lambda cells, _: Time.fit(cells, None),
    "day-first": lambda cells, _: Time.fit(cells, True),
    "month-first": lambda cells, _: Time.fit(cells, False),
    "ignore": lambda *_: UNWANTED,
    "target": lambda *_: TARGET,
}
BOOLEAN_PAIRS = ({"true", "false"}, {"yes", "no"})
MIN_ID_ROWS = 10  # fewer rows may count up, or all differ, by chance
UNLIKELY = 7  # expected repeats; random values then have none once in a thousand times
ID_REPEATS = 5  # a column named as an ID is a category if each value has this many rows
STRAY_SHARE = 0.1  # of the rows: more words than this are not slips
RARE_SHARE = 0.01  # the same among a few repeated numbers, where 3+ may be a level
MAX_UNITS = 3  # 5 kg beside 300 g is a mistake to report; seats 1A to 9F are not amounts
SENTENCE = 40  # characters
JUDGED_TEXTS = 2000  # different cells; more would not change the guess


def guess_kind(sample: Frame, column: int, name: str | None, count: int) -> Kind:
    """`sample` is some of a table's `count` rows, in order. `name` is None in a bare array."""
    cells, decimal = sample.cells(column), sample.origin.decimal
    if cells.dtype.kind == "b":
        return Boolean.fit(cells)
    if cells.dtype.kind == "M":
        return Time.fit(cells, None)
    is_categorical = sample.columns[column] in sample.categorical
    if cells.dtype.kind in "iuf" and not is_categorical:
        return _of_numbers(sample, Number.fit(cells, decimal), column, name, count)
    counts = {text: n for text, n in Texts.of(cells).counts().items() if not is_gap(text)}
    if not counts:
        return _of_gaps(cells)
    if are_booleans(counts):
        return Boolean.fit(cells)
    if not is_categorical and are_amounts(counts):
        return _of_numbers(sample, Number.fit(cells, decimal), column, name, count)
    if not is_categorical and _are_times(counts):
        return Time.fit(cells, None)
    return _of_labels(cells, counts, name)


def are_booleans(counts: Mapping[str, int]) -> bool:
    words = {text.casefold() for text in counts}
    return words in BOOLEAN_PAIRS or words < BOOLEAN_PAIRS[0]


def are_amounts(counts: Mapping[str, int]) -> bool:
    """Whether these texts are numbers, perhaps with a unit. Any word among them is then a slip."""
    counts = _some(counts)
    amounts = {text: singular(found[1]) for text in counts if (found := split_amount(text))}
    units = Counter(filter(None, amounts.values()))
    amount_rows = sum(counts[text] for text in amounts)
    repeated = len(amounts) <= FEW_LEVELS and amount_rows >= 2 * len(amounts)
    fitting = {"", *(unit for unit, _ in units.most_common(1 if repeated else MAX_UNITS))}
    numbers = {text for text in amounts if amounts[text] in fitting}
    numbers |= set(filter(is_infinity, counts))
    words, rows = counts.keys() - numbers, sum(counts.values())
    word_rows = sum(counts[text] for text in words)
    if repeated:
        return word_rows <= max(1, RARE_SHARE * rows) and 2 * word_rows < rows
    few_words = len(words) <= max(1, STRAY_SHARE * len(numbers)) and len(words) < len(numbers)
    return few_words or word_rows <= STRAY_SHARE * rows


def _some(counts: Mapping[str, int]) -> Mapping[str, int]:
    step = -(-len(counts) // JUDGED_TEXTS)
    return counts if step <= 1 else dict(list(counts.items())[::step])


def _are_times(counts: Mapping[str, int]) -> bool:
    counts = _some(counts)
    others = sum(n for text, n in counts.items() if is_number(text) or not is_time(text))
    return others <= STRAY_SHARE * sum(counts.values())


def _of_gaps(cells: np.ndarray) -> Kind:
    return Category.fit(cells) if len(Texts.of(cells).distinct) > 1 else Ignored("it is empty")


def _of_numbers(sample: Frame, number: Number, column: int, name: str | None, count: int) -> Kind:
    cells = sample.cells(column)
    values = number.values(cells, sample.origin.decimal)
    if np.isnan(values).all():
        return Ignored("it is empty")
    if name is None or number.unit or (values % 1 > 0).any():
        return number
    if names_an_id(name):
        return _of_labels(cells, Texts.of(cells).counts(), name)
    if names_a_time(name) and _are_packed_dates(values):
        return Time.fit(cells, None)
    if names_a_time(name) or number.flagged or len(np.unique(values)) < len(values):
        return number
    # A table's only column is what its owner wants to learn from, even if it counts up.
    if names_row_numbers(name) or (sample.width > 1 and _count_rows(values, sample, count)):
        return ROW_NUMBERS
    return number


def _are_packed_dates(values: np.ndarray) -> bool:
    """As 20240131 is."""
    days = np.unique(values[~np.isnan(values)]).tolist()
    return all(1000_00_00 < day < 3000_00_00 and is_time(f"{day:.0f}") for day in days)


def _count_rows(distinct: np.ndarray, sample: Frame, count: int) -> bool:
    """Whether different whole numbers are row numbers, even once shuffled or split in two."""
    span = np.ptp(distinct) + 1
    if len(distinct) >= MIN_ID_ROWS and (np.diff(distinct) == np.diff(sample.rows)).all():
        return True
    return bool(span <= 2 * count and len(distinct) ** 2 / (2 * span) >= UNLIKELY)


def _of_labels(cells: np.ndarray, counts: Mapping[str, int], name: str | None) -> Kind:
    kinds, rows = len(counts), sum(counts.values())
    named_id = name is not None and names_an_id(name)
    if named_id and (kinds > MAX_LEVELS or rows < ID_REPEATS * kinds):
        return ID
    is_prose = sum(map(len, counts)) > SENTENCE * kinds
    if (kinds > FEW_LEVELS and (2 * kinds > rows or is_prose)) or MIN_ID_ROWS <= kinds == rows:
        spaced = 2 * sum(" " in text for text in counts) > kinds
        if spaced:
            return Ignored("it is free text")
        return ID if kinds == rows else Ignored("too few of its values repeat")
    return Category.fit(cells)


def is_id(frame: Frame, column: int) -> bool:
    """For named tables that are not coded: fields, or targets."""
    name = frame.names[column] if frame.names else None
    try:
        return guess_kind(frame, column, name, len(frame)) in (ID, ROW_NUMBERS)
    except BadCell:  # whoever reads the column will report it
        return False
