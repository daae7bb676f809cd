"""A stream's rows so far, in a resumable model file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from ..backends import BackendChoice
from ..data.columns import Frame, spell
from ..data.columns.coder import checked_overrides
from ..data.intake import targets_alone
from ..fitting import Lesson, Recipe
from ..pipeline import Pipeline
from ..streaming import Backlog
from .archive import stored
from .model_file import Arrays, Header

KINDS = "biufU"


def pack(backlog: Backlog) -> tuple[Header, Arrays]:
    lesson, recipe = backlog.whole(), backlog.recipe
    frame = lesson.X
    assert lesson.y is not None
    header = {
        "chosen_at": backlog.chosen_at,
        "settings": None if recipe.stages else _plain(recipe.settings, recipe.config.to_dict()),
        "kinds": [[k if isinstance(k, str) else int(k), kind] for k, kind in recipe.kinds.items()],
        "names": frame.names,
        "categorical": sorted(frame.categorical),
        "task": lesson.task,
        "width": frame.width,
    }
    arrays = {"y": lesson.y.source, "weights": lesson.weights, "groups": lesson.groups}
    arrays["classes"] = lesson.classes
    if frame.is_array:
        arrays["x"] = frame.array()
    else:
        arrays |= {str(j): frame.cells(j) for j in range(frame.width)}
    return header, {
        f"rows.{k}": _storable(np.asarray(a)) for k, a in arrays.items() if a is not None
    }


def unpack(header: Header, arrays: Arrays, pipeline: Pipeline, backend: BackendChoice) -> Backlog:
    y, width = arrays["rows.y"], checks.integer("its width", header["width"], 1, 2**31)
    if "rows.x" in arrays:
        frame = Frame.of_array(arrays["rows.x"].reshape(len(y), width))
    else:
        frame = Frame.of_columns(
            [arrays[f"rows.{j}"].reshape(len(y)) for j in range(width)], len(y)
        )
    names = header["names"] and tuple(map(str, header["names"]))
    frame = replace(frame, header=names, categorical=frozenset(header["categorical"]))
    weights, groups = (
        stored(arrays, name, KINDS, (len(y),)) if name in arrays else None
        for name in ("rows.weights", "rows.groups")
    )
    classes = arrays.get("rows.classes")
    lesson = Lesson(
        frame, targets_alone(y), weights, groups, header["task"], classes, pipeline.images
    )
    settings, kinds = header["settings"], checked_overrides(dict(header["kinds"]))
    recipe = Recipe(
        pipeline.stages if settings is None else None, dict(settings or {}), kinds, backend
    )
    return Backlog(
        recipe, (lesson,), checks.integer("its row count", header["chosen_at"], 1, len(y))
    )


def _plain(settings: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings, with the JSON values that they have in their config."""
    return {
        name: _plain(value, config[name]) if isinstance(value, Mapping) else config[name]
        for name, value in settings.items()
    }


def _storable(cells: np.ndarray) -> np.ndarray:
    if cells.dtype.kind in KINDS:
        return cells
    return np.array(list(map(spell, cells.ravel())), str).reshape(cells.shape)
