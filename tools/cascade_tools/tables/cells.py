"""From lines to cells: the separator, blank lines, and quoted cells that span lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from cascade_ref.data import is_number, split_amount

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}  # a tie goes to the first
BLANK = ' \t\u00a0\f,;|"\x1a'  # a line of nothing else is no row
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.I)
SPACED = re.compile(r"\d \d")
SAMPLE_CHARACTERS, SAMPLE_LINES = 20_000, 30


@dataclass(frozen=True)
class Format:
    """What the user says of a file. Whatever is None is read off the file. Lines count from 1."""

    separator: str | None = None  # " " stands for any run of spaces and tabs
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # the line of the column names, or 0 if there is none
    first_line: int | None = None
    last_line: int | None = None
    sheet: str | None = None  # of a workbook


def split(row: str, separator: str) -> list[str]:
    """A row's cells, without their quotes or the spaces around them."""
    if '"' not in row:
        return row.split() if separator == " " else [cell.strip() for cell in row.split(separator)]
    row = row.replace("\t", " ").strip() if separator == " " else row
    try:
        cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"cannot split the row that starts {row[:40]!r}: {error}") from None
    return [cell.strip() for cell in cells]


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def find_separator(lines: list[str], decimal: str | None) -> str:
    """The separator that leaves most of the last lines' characters in cells that are numbers.

    One that cuts them into equally many cells beats one that does not.
    """
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    sample, size = [], 0
    for line in reversed(lines):
        if line.strip(BLANK):
            sample.append(line[:SAMPLE_CHARACTERS])
            size += len(line)
        if size > SAMPLE_CHARACTERS or len(sample) == SAMPLE_LINES:
            break
    tables = {mark: [split(line, mark) for line in sample] for mark in SEPARATORS.values()}
    even = {mark for mark, rows in tables.items() if _is_even(rows)}
    scores = {mark: _score(rows) for mark, rows in tables.items()}
    spaced = [cell for row in tables[" "] for cell in row if "," in cell]
    commas_are_marks = all(is_number(cell) and not cell.endswith(",") for cell in spaced)
    if (
        any(scores[mark] or mark in even for mark in "\t;|")  # a space would also split "class 5"
        or ("," in even and not commas_are_marks)
        or 2 * sum(len(row) > 1 for row in tables[" "]) < len(sample)  # a title over one column
    ):
        del scores[" "]
    if decimal == "," and sample and is_number(sample[0].strip()):  # a single column
        del scores[","]
    likely = [mark for mark in scores if mark in even and scores[mark]]
    likely = likely or [mark for mark in scores if mark in even and mark != " "]
    return max(likely or scores, key=scores.__getitem__)


def _is_even(rows: list[list[str]]) -> bool:
    """Whether most rows have the same number of cells, and more than one."""
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    return 2 * max(lengths.values(), default=0) > len(rows)


def _score(rows: list[list[str]]) -> int:
    cells = [cell for row in rows if len(row) > 1 for cell in row]
    # "1 234" may be two numbers, so it shows nothing.
    return sum(len(cell) + 1 for cell in cells if split_amount(cell) and not SPACED.search(cell))


def join_quoted_lines(lines: list[str], separator: str) -> None:
    """Gather each row that spans lines on its first, and leave its other lines empty."""
    for i in [i for i, line in enumerate(lines) if '"' in line and line.count('"') % 2]:
        if lines[i]:
            end = i + _span(lines, i, separator)
            lines[i:end] = ["\n".join(lines[i:end])] + [""] * (end - i - 1)


def filled_rows(lines: list[str]) -> tuple[list[str], np.ndarray]:
    """The lines that are not blank, and their numbers."""
    filled = bytes(map(bool, map(str.strip, lines, repeat(BLANK))))
    return list(compress(lines, filled)), np.flatnonzero(np.frombuffer(filled, bool)) + 1


def _span(lines: list[str], start: int, separator: str) -> int:
    """How many lines the row at `start` takes."""
    rest = (lines[i] for i in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        raise ValueError(f"line {start + 1} opens a quote that is not closed") from None
    return reader.line_num
