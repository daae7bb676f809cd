"""Column names: the one way to match them, and what they hint at."""

import re
import unicodedata
from collections.abc import Sequence

TIME_WORD = re.compile(
    r"(date|time|datetime|timestamp|timestep|year|yr|quarter|month|week|day|hour|minute|second"
    r"|period|epoch|step|datum|zeit|fecha)s?"
)
INDEX_NAMES = re.compile(r"|rownames?|unnamed: 0|__index_level_0__")  # as pandas and R write them
ROW_NUMBER_NAMES = re.compile(r"index|row|no\.?|nr\.?")  # or a measure, if its values repeat


def folded(name: str) -> str:
    """A name, whatever its letter case, spacing or form of accent."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).lstrip("#")


class Names:
    """Finds a column by its name. Letter case counts only where it tells two apart."""

    def __init__(self, names: Sequence[str], owner: str) -> None:
        self._names, self._owner = names, owner
        self._places: dict[str, list[int]] = {}
        for j, name in enumerate(names):
            self._places.setdefault(folded(name), []).append(j)

    def find(self, name: str) -> int | None:
        alike = self._places.get(folded(name), [])
        found = [j for j in alike if self._names[j] == name] or alike
        if len(found) > 1:
            raise ValueError(
                f"{self._owner} repeats a column name: columns {found[0]} and {found[1]} "
                f"both match {name!r}; rename one"
            )
        return found[0] if found else None

    def match(self, wanted: Sequence[str]) -> list[int]:
        """Where each of a model's columns is."""
        if tuple(wanted) == tuple(self._names):
            return list(range(len(wanted)))
        found = [self.find(name) for name in wanted]
        taken = {j for name, j in zip(wanted, found, strict=True) if self._is_exactly(j, name)}
        missing = [
            name
            for name, j in zip(wanted, found, strict=True)
            if j is None or (j in taken and not self._is_exactly(j, name))
        ]
        if missing:
            raise ValueError(
                f"{self._owner} lacks {len(missing)} column(s) that the model was trained on: "
                f"{_some(missing)}; it has {_some(self._names)}"
            )
        if len(set(found)) < len(found):
            raise ValueError("the model repeats a column name, so give its columns in their order")
        return [j for j in found if j is not None]

    def _is_exactly(self, j: int | None, name: str) -> bool:
        return j is not None and self._names[j] == name


def match_columns(
    names: Sequence[str] | None, wanted: Sequence[str] | None, owner: str
) -> list[int] | None:
    """Where a model's columns are, or None if one side has no names and order must decide."""
    if names is None or wanted is None:
        return None
    if are_positions(names) != are_positions(wanted) and set(wanted).isdisjoint(names):
        return None
    return Names(names, owner).match(wanted)


def spell_name(label: object) -> str:
    """A wavelength is the same name as 400 and as 400.0."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def are_positions(names: Sequence[str]) -> bool:
    """Whether they are 0, 1, 2, …, as pandas names columns that were given no names."""
    return all(name == str(j) for j, name in enumerate(names))


def names_a_time(name: str) -> bool:
    return name == "t" or any(map(TIME_WORD.fullmatch, _words(name)))


def names_an_id(name: str) -> bool:
    """As in id, sample_id and PassengerId, but not acid."""
    return _words(name)[-1:] == ["id"] or bool(INDEX_NAMES.fullmatch(folded(name)))


def names_row_numbers(name: str) -> bool:
    return bool(ROW_NUMBER_NAMES.fullmatch(folded(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _some(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown}, … ({len(names)} in all)"
