"""A column coder as JSON, and back with every field checked. docs/files.md gives the format."""

from dataclasses import fields
from typing import Any

from ... import checks
from .coder import ColumnCoder
from .kinds import PERIODS, Boolean, Category, Ignored, Kind, Number, Time


def coder_to_json(coder: ColumnCoder) -> dict[str, Any]:
    kinds = [
        {"kind": type(kind).__name__.lower()}
        | {f.name: getattr(kind, f.name) for f in fields(kind)}
        for kind in coder.kinds
    ]
    return {"kinds": kinds, "names": coder.names, "time_order": coder.time_order}


def coder_from_json(stored: dict[str, Any]) -> ColumnCoder:
    kinds = tuple(map(_kind, stored["kinds"]))
    names = None if stored["names"] is None else _texts(stored["names"])
    if names is not None and len(names) != len(kinds):
        checks.refuse("its column names", f"{len(kinds)} texts", names)
    return ColumnCoder(kinds, names, checks.integer("its time order", stored["time_order"], -1, 1))


def _kind(stored: dict[str, Any]) -> Kind:
    name = stored["kind"]
    if name == "ignored":
        return Ignored(*_texts([stored["reason"]]))
    if name == "category":
        levels, rest = _texts(stored["levels"]), tuple(map(_finite, stored["rest"]))
        if len(levels) != len(rest):
            raise ValueError("a category's levels and shares differ in number")
        return Category(levels, rest)
    flagged = checks.flag("a column's flagged", stored["flagged"])
    if name == "boolean":
        return Boolean(_finite(stored["share"]), flagged)
    if name == "time":
        cycles = tuple(checks.choice("a cycle", cycle, list(PERIODS)) for cycle in stored["cycles"])
        order = stored["day_first"]
        day_first = None if order is None else checks.flag("day_first", order)
        return Time(_finite(stored["fill"]), flagged, cycles, day_first)
    checks.choice("a column's kind", name, ("number", "boolean", "category", "time", "ignored"))
    decimal = checks.choice("a decimal mark", stored["decimal"], (".", ","))
    return Number(_finite(stored["fill"]), flagged, _texts([stored["unit"]])[0], decimal)


def _finite(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < float("inf"):
        checks.refuse("a column's fill", "a finite number", value)
    return float(value)


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list | tuple) or any(type(value) is not str for value in values):
        checks.refuse("a column's name, unit or level", "text", values)
    return tuple(values)
