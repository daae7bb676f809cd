"""Numbers as people write them: either decimal mark, with or without thousands separators."""

import math
import re

GAPS = " \u00a0\u202f\u2009'’"  # between thousands, under either decimal mark
MISSING = re.compile(r"|-+|\?|n/?a|[-+]?(nan|inf|infinity)|null|none|#[a-z/0]+[!?]|#n/a", re.I)


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{GAPS}]\d{{3}})+"
    return re.compile(
        rf"[-+−]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+−]?\d+)?"
    )


def _to_plain(decimal: str, thousands: str) -> dict[int, str | None]:
    return str.maketrans({decimal: ".", "−": "-"} | dict.fromkeys(thousands + GAPS))


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
TO_PLAIN = {".": _to_plain(".", ","), ",": _to_plain(",", ".")}


def is_number(cell: str) -> bool:
    return bool(PATTERNS["."].fullmatch(cell) or PATTERNS[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    """Empty, or one of the marks that programs write where a number is lacking."""
    return bool(MISSING.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number: both for 12 and for 1,234."""
    return [mark for mark, pattern in PATTERNS.items() if pattern.fullmatch(cell)]


def parse(cell: str, decimal: str) -> float:
    """The cell's value, or NaN if it is not a number."""
    if PATTERNS[decimal].fullmatch(cell):
        return float(cell.translate(TO_PLAIN[decimal]))
    return math.nan
