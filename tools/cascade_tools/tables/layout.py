"""Finding a table among titles and notes: its header, and its first and last rows.

A line that could be a row of data is kept as one, so that it is read or reported, never lost.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cascade_ref.data import is_gap, is_infinity, is_number, is_time, parse_number, split_amount

from .cells import Format, split, trimmed

SAMPLE_CELLS, SAMPLE_ROWS = 4000, 60  # of the last rows, from which a row's shape is learnt
HEADER_REACH = 3  # how far above the data a header may be, past units and notes
TITLE_LINES = 200  # how far down a header that the caller expects is looked for
CENSORED = re.compile(r"[<>≤≥]=? ?[-.\d].*")  # a measurement past an instrument's limit
IN_ORDER = 5  # steps in one direction that are unlikely to be chance
COMMENT = re.compile(r"#|//|```|>>>|\[.*\]$")
SETTING = re.compile(r"^(##|```|sep=)|[:=]$")
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\s*:?", re.I)


@dataclass(frozen=True)
class Hints:
    """What the caller knows of a line's cells: that they are column names, or units."""

    is_header: Callable[[list[str]], bool] = lambda cells: False
    is_units: Callable[[list[str]], bool] = lambda cells: False
    sure: bool = False  # a line that `is_header` takes is the header even if its length is wrong
    keep_empty_rows: bool = False  # a line of separators alone is a row of gaps, not a blank
    flat_is_row: bool = False  # a 1-D array is one row, not one column


@dataclass(frozen=True)
class TableLayout:
    names: list[str] | None
    start: int  # the table is rows[start:stop]
    stop: int
    stored: int  # cells in a row, with any empty ones that a trailing separator makes
    width: int


class Finder:
    """Learns what a row looks like from the last ones, then looks for the first."""

    def __init__(
        self, rows: Sequence[str], lines: np.ndarray, separator: str, form: Format, hints: Hints
    ) -> None:
        self.rows, self.lines, self.separator = rows, lines, separator
        self.form, self.hints = form, hints
        self.top = self._index(form.first_line or (form.header or 0) + 1)
        self.stop = len(rows)
        while self.stop > self.top and self._is_footer(self.stop - 1):
            self.stop -= 1
        if self.stop <= self.top:
            raise ValueError("there are no rows of data")
        tail = self._tail()
        self.stored = Counter(map(len, tail)).most_common(1)[0][0]
        self.tail = [cells for cells in tail if len(cells) == self.stored]
        columns = list(zip(*self.tail, strict=True))
        self.used = [j for j, column in enumerate(columns) if any(column)]
        self.numeric = [j for j in self.used if _mostly_values(columns[j])]
        self.plain = {j for j in self.numeric if any(map(is_number, columns[j]))}

    def layout(self) -> TableLayout:
        header, start = self._given() if self.form.header is not None else self._found()
        if start >= self.stop:
            raise ValueError("there are no rows of data")
        self._refuse_total(start)
        self._refuse_split_numbers(start)
        names = None if header is None else self._names(header)
        if header is not None and names is None:
            raise ValueError(
                f"the header on line {self.lines[header]} has {len(trimmed(self.cells(header)))} "
                f"cells, but the rows have {self.stored}"
            )
        spread = np.linspace(start, self.stop - 1, len(self.tail) + 8).astype(int)
        filled = max(len(trimmed(self.cells(i))) for i in spread)
        width = min(self.stored, max(filled, self.used[-1] + 1, len(names or ())))
        names = names and names + [""] * (width - len(names))
        return TableLayout(names, start, self.stop, self.stored, width)

    def cells(self, i: int) -> list[str]:
        return split(self.rows[i], self.separator)

    def _index(self, line: int) -> int:
        return int(np.searchsorted(self.lines, line))

    def _is_footer(self, i: int) -> bool:
        cells = trimmed(self.cells(i))
        is_comment = bool(cells and COMMENT.match(cells[0])) and not is_gap(cells[0])
        alone = len(cells) == 1 or self.separator == " "
        return is_comment and alone and not any(map(is_number, cells))

    def _tail(self) -> list[list[str]]:
        """The last run of rows that hold numbers, or the last rows if none does."""
        tail: list[list[str]] = []
        for i in range(self.stop - 1, max(self.top, self.stop - SAMPLE_ROWS) - 1, -1):
            cells = self.cells(i)
            if any(map(_is_value, cells)) and not (tail and _is_note(cells)):
                tail.append(cells)
            elif len(tail) > 1 or (tail and len(trimmed(cells)) == len(trimmed(tail[0]))):
                break
            if len(tail) > 2 and len(tail) * len(cells) > SAMPLE_CELLS:
                break
        return tail[::-1] or [self.cells(self.stop - 1)]

    def _given(self) -> tuple[int | None, int]:
        if not self.form.header:
            return None, self.top
        header = self._index(self.form.header)
        if header >= self.top or self.lines[header] != self.form.header:
            raise ValueError(f"--header {self.form.header} is blank, or is not above the data")
        return header, self.top

    def _found(self) -> tuple[int | None, int]:
        if self.form.first_line:
            return self._header_above(self.top), self.top
        if (header := self._expected_header()) is not None:
            rest = range(header + 1, self.stop)
            return header, next((i for i in rest if not self._is_aside(i)), self.stop)
        if self.cells(0)[:2] == [str(self.stop - 1), str(self.stored - 1)] and self._is_odd(0):
            return None, 1  # scikit-learn's files begin with their counts of rows and features
        start = self._first_clean()
        if start is None:
            return self._header_of_words()
        if self._is_hinted(start):
            return start, start + 1
        for i in range(start - 1, -1, -1):
            if self._is_hinted(i) or not self._may_be_data(self.cells(i)):
                break
            start = i
        header = self._header_above(start)
        if header is None:
            return self._header_of_numbers(start)
        below = [i for i in range(header + 1, start) if not self._is_aside(i)]
        if self._is_hinted(header) or any(re.search(r"\d", self.rows[i]) for i in below):
            return header, min(below, default=start)
        return (None if below else header), start  # with words below it, it was part of a title

    def _is_odd(self, i: int) -> bool:
        cells = self.cells(i)
        return len(cells) != self.stored or any(_is_word(cells[j]) for j in self.numeric)

    def _expected_header(self) -> int | None:
        lines = range(min(self.stop, TITLE_LINES) if self.hints.sure else 0)
        whole = (i for i in lines if len(trimmed(self.cells(i))) > self.used[-1])
        return next((i for i in whole if self._is_hinted(i)), None)

    def _header_of_words(self) -> tuple[int | None, int]:
        """With no numbers to go by, the first full line is a header unless its cells come again."""
        first = next((i for i in range(self.stop) if self._fits(self._names(i) or [])), 0)
        below = [self.cells(i) for i in range(first + 1, min(self.stop, first + SAMPLE_CELLS))]
        again = [
            any(row[j : j + 1] == [cell] for row in below)
            for j, cell in enumerate(self.cells(first))
        ]
        return (None, first) if 2 * sum(again) > len(again) else (first, first + 1)

    def _first_clean(self) -> int | None:
        for i in range(self.stop if self.numeric else 0):
            cells = self.cells(i)
            if len(trimmed(cells)) <= self.stored and len(cells) > self.numeric[-1]:
                numbers = sum(self._suits(j, cells[j]) for j in self.numeric)
                if 2 * numbers > len(self.numeric) and not _is_word(cells[self.numeric[0]]):
                    return i
        return None

    def _may_be_data(self, cells: list[str]) -> bool:
        """Whether a line just above the clean rows could be a damaged row."""
        cells = trimmed(cells)
        values = [cells[j] for j in self.numeric if j < len(cells)]
        whole, number_first = len(cells) == self.used[-1] + 1, self.numeric[:1] == [0]
        if not values or (_is_note(cells) and (number_first or not whole)):
            return False
        if number_first and not whole and _is_word(cells[0]):
            return False  # as in "Pixel count,2048"
        return any(map(self._suits, self.numeric, values)) or all(map(is_gap, values))

    def _suits(self, column: int, cell: str) -> bool:
        """Over a column of plain numbers, "5 mM" or a date is a name."""
        return _is_measure(cell) if column in self.plain else _is_value(cell)

    def _is_aside(self, i: int) -> bool:
        cells = self.cells(i)
        return self.hints.is_units(cells) or (_is_note(cells) and not self._may_be_data(cells))

    def _is_hinted(self, i: int) -> bool:
        names = self._names(i)
        if names is None or not self._is_expected(names):
            return False
        # A label may be spelt like its column's name, as in a column "spam" of spam and ham.
        above = (self._names(k) or [] for k in range(max(i - HEADER_REACH, 0), i))
        return not (any(map(is_number, names)) and any(map(self._is_expected, above)))

    def _is_expected(self, names: list[str]) -> bool:
        return self._fits(names) and self.hints.is_header(names)

    def _header_above(self, start: int) -> int | None:
        reach = start if self.hints.sure or self.form.first_line else HEADER_REACH
        above = range(start - 1, -1, -1)[:reach]
        if hinted := [i for i in above if self._is_hinted(i)]:
            return next((i for i in hinted if not self.hints.is_units(self.cells(i))), hinted[0])
        if self.hints.sure and start and self.hints.is_header(self.cells(start - 1)):
            return start - 1
        fitting = [
            i
            for i in (above if self.form.first_line else above[:HEADER_REACH])
            if self._fits(self._names(i) or []) and not self._may_be_data(self.cells(i))
        ]
        if not fitting:
            return None
        lower = fitting[0]
        if lower - 1 not in fitting or self.lines[lower] - self.lines[lower - 1] > 1:
            return lower
        if self.hints.is_units(self.cells(lower)):
            return lower - 1
        if _is_note(self.cells(lower - 1)):
            return lower
        raise ValueError(
            f"line {self.lines[lower - 1]} or line {self.lines[lower]} could hold the column "
            f"names: give --header LINE --first-line {self.lines[start]}"
        )

    def _names(self, i: int) -> list[str] | None:
        """The line as column names, or None if it has too many or too few cells."""
        row = self.rows[i].lstrip(" ")
        names = trimmed(split(re.sub(r"^(#|//) +(?![,;|\t])", "", row), self.separator))
        if len(names) > self.stored:  # some instruments double the tabs of the header
            names = [name for name in names if name]
        elif len(names) <= self.used[-1] and len(self.cells(i)) < self.stored:
            return None
        return names if len(names) <= self.stored else None

    def _fits(self, names: list[str]) -> bool:
        if not names or SETTING.search(names[0]):
            return False
        named = [j for j in self.used if j < len(names) and names[j]]
        return 2 * len(named) > len(self.used) or (bool(named) and named == self.used[1:])

    def _header_of_numbers(self, start: int) -> tuple[int | None, int]:
        """Columns may be named 0, 1, 2, …, as pandas names them, or by their wavelengths."""
        cells = trimmed(self.cells(start))
        counting = [str(j) for j in range(len(cells))]
        if (len(cells) > 2 or self.hints.sure) and cells == ["", *counting[:-1]]:
            return start, start + 1
        if (len(cells) > 2 and cells == counting) or (self.hints.sure and self._stands_out(cells)):
            line = self.lines[start]
            raise ValueError(
                f"the numbers on line {line} are in order, and could be column names or data: "
                f"give --header {line} or --header none"
            )
        return None, start

    def _stands_out(self, cells: list[str]) -> bool:
        """Whether this row's numbers are in order, or evenly spaced, unlike those below."""
        below = [_regularity(row) for row in self.tail if row != cells]
        return _regularity(cells) > max(below, default=0)

    def _refuse_split_numbers(self, start: int) -> None:
        """Under one name, 12,5 could be one number, or two under a title."""
        if self.separator != "," or self.form.separator or self.form.decimal or not start:
            return
        above = self.cells(start - 1)
        pairs = self.stored == 2 and all(is_number(",".join(cells)) for cells in self.tail)
        if pairs and len(above) == 1 and not _is_note(above):
            raise ValueError(
                f"line {self.lines[start]}, {self.rows[start][:40]!r}, could be one number or "
                "two: give --decimal comma or --decimal point"
            )

    def _refuse_total(self, start: int) -> None:
        label = next((cell for cell in self.cells(self.stop - 1) if cell), "")
        if self.form.last_line or not TOTAL.fullmatch(label):
            return
        if not any(label in self.rows[i] for i in range(start, self.stop - 1)):
            line = self.lines[self.stop - 1]
            raise ValueError(
                f"line {line} starts with {label!r}, like a row of totals: give --last-line "
                f"{line - 1} to leave it out, or --last-line {line} to keep it"
            )


def _regularity(cells: list[str]) -> int:
    """1 if the numbers are in order, 2 if they are also evenly spaced, and else 0."""
    steps = np.diff([parse_number(cell.replace(",", ".")) for cell in cells if is_number(cell)])
    if len(steps) < IN_ORDER or not ((steps > 0).all() or (steps < 0).all()):
        return 0
    return 2 if np.allclose(steps, steps[0]) else 1


def _is_measure(cell: str) -> bool:
    return is_number(cell) or is_infinity(cell) or bool(CENSORED.fullmatch(cell))


def _is_value(cell: str) -> bool:
    """A number, an amount or a date: what a column's name seldom is."""
    if _is_measure(cell):
        return True
    return any(map(str.isdigit, cell)) and (bool(split_amount(cell)) or is_time(cell))


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and not is_gap(cell)


def _mostly_values(column: Sequence[str]) -> bool:
    numbers = sum(map(_is_value, column))
    return numbers > 0 and numbers >= sum(map(_is_word, column))


def _is_note(cells: list[str]) -> bool:
    """A comment, or a setting such as "Laser: 532"."""
    first = cells[0] if cells else ""
    if is_gap(first):
        return False
    return first.endswith((":", "=")) or bool(COMMENT.match(first) and not first[1:].isdigit())
