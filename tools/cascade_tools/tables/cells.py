"""From lines to cells: the separator, blank lines, and quoted cells that span lines."""

import csv
import re
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from .numbers import is_number

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}  # a tie goes to the first
BLANK = ' \t\u00a0\f,;|"\x1a'  # a line of nothing else is no row
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.I)
SAMPLE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Format:
    """What the user says of a file. Whatever is None is read off the file. Lines count from 1."""

    separator: str | None = None  # " " stands for any run of spaces and tabs
    decimal: str | None = None
    encoding: str | None = None
    header: int | None = None  # the line of the column names, or 0 if there is none
    first_line: int | None = None
    last_line: int | None = None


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
    """The separator that leaves most of the last lines' characters in cells that are numbers."""
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    sample, size = [], 0
    for line in reversed(lines):
        if line.strip(BLANK):
            sample.append(line[:SAMPLE_CHARACTERS])
            size += len(line)
        if size > SAMPLE_CHARACTERS or len(sample) == 30:
            break
    scores = {separator: _score(sample, separator) for separator in SEPARATORS.values()}
    if any(scores[separator] for separator in "\t;|"):
        del scores[" "]  # it would also split "class 5"
    if decimal == "," and sample and is_number(sample[0].strip()):  # a single column
        del scores[","]
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return next((s for s in "\t;," if s in scores and all(s in line for line in sample)), "\t")


def _score(sample: list[str], separator: str) -> int:
    rows = [cells for line in sample if len(cells := split(line, separator)) > 1]
    if separator == " " and 2 * len(rows) < len(sample):  # a title over a single column
        return 0
    return sum(
        len(cell) + 1 for cells in rows for cell in cells if " " not in cell and is_number(cell)
    )


def gather_rows(lines: list[str], separator: str) -> tuple[list[str], np.ndarray]:
    """The rows that are not blank, and the line on which each starts. `lines` is used up."""
    for i in [i for i, line in enumerate(lines) if '"' in line and line.count('"') % 2]:
        if lines[i]:
            end = i + _span(lines, i, separator)
            lines[i:end] = ["\n".join(lines[i:end])] + [""] * (end - i - 1)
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
