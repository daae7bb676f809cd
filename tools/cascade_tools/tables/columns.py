"""Choosing a file's columns by name or by number."""

import difflib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from cascade_ref.base import PathLike
from cascade_ref.data import Names

LISTED = 20


class Columns:
    def __init__(self, path: PathLike, width: int, names: Sequence[str] | None = None) -> None:
        self.path, self.width, self.names = path, width, names

    def name(self, j: int) -> str:
        """The column's name, or one made from its number."""
        return self.names[j] if self.names and self.names[j] else f"column {j}"

    def label(self, j: int) -> str:
        """How a message refers to the column."""
        return f"column {self.names[j]!r}" if self.names and self.names[j] else f"column {j}"

    def listing(self, columns: Sequence[int] | None = None) -> str:
        columns = range(self.width) if columns is None else columns
        shown = [f"{j} {self.names[j]!r}" if self.names else str(j) for j in columns[:LISTED]]
        if len(columns) > LISTED:
            shown.append(f"… ({len(columns)} in all)")
        return ", ".join(shown)

    def named(self, name: str) -> int | None:
        """The column of that name. Letter case counts only where it tells two apart."""
        return self._matcher.find(name)

    def find(self, key: str | int) -> int:
        """Text is a name if any column has it, else a number from 0, or from −1 at the end."""
        if isinstance(key, str) and (j := self.named(key)) is not None:
            return j
        if re.fullmatch(r"-?\d+", str(key)) and -self.width <= int(key) < self.width:
            return int(key) % self.width
        if self.names is None:
            raise ValueError(
                f"{self.path} has no column {key!r}: no line names its {self.width} columns, "
                f"so give a number from 0 to {self.width - 1}"
            )
        near = difflib.get_close_matches(str(key), self.names, n=1)
        hint = f"did you mean {near[0]!r}?" if near else f"it has {self.listing()}"
        raise ValueError(f"{self.path} has no column {key!r}; {hint}")

    def find_all(self, keys: Iterable[str | int]) -> list[int]:
        """Each key may also be a list, "a,b", or a range of numbers, "2-7"."""
        return list(dict.fromkeys(j for key in keys for j in self._expand(key)))

    def _expand(self, key: str | int) -> Sequence[int]:
        if isinstance(key, str) and self.named(key) is None:
            if "," in key:
                return self.find_all(part.strip() for part in key.split(","))
            if span := re.fullmatch(r"(\d+)-(\d+)", key):
                low, high = sorted(self.find(int(end)) for end in span.groups())
                return range(low, high + 1)
        return [self.find(key)]

    @cached_property
    def _matcher(self) -> Names:
        return Names(
            [self.name(j) for j in range(self.width)] if self.names else (), str(self.path)
        )
