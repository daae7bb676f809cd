"""What `fit` trains on, and what `transform` and `probe` use when they are given no model."""

import argparse
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cascade_ref import Cascade, ReadoutConfig
from cascade_ref.data.columns import Frame, is_gap
from cascade_ref.data.intake import targets_alone
from cascade_ref.data.rows import Rows
from cascade_ref.data.table_intake import guess_table_task
from cascade_ref.spec.head import Task

from ..console import epoch_bar, progress_bar
from ..tables import Table
from .inputs import feature_columns, load_for_rows, open_table
from .recipe import Recipe
from .targets import TargetColumns


@dataclass(frozen=True)
class Training:
    """The rows that have a target, and all that the options say about them."""

    args: argparse.Namespace
    recipe: Recipe
    rows: Frame
    kinds: dict[int, str]
    y: np.ndarray
    task: Task
    groups: np.ndarray | None
    weights: np.ndarray | None
    all_rows: Frame

    @classmethod
    def read(cls, args: argparse.Namespace) -> "Training":
        recipe, table = Recipe.read(args.config), open_table(args)
        group = table.columns.find_all(getattr(args, "group", ()))
        weight = table.columns.find_all(filter(None, [getattr(args, "weight", None)]))
        stored = TargetColumns(args, table)
        targets = stored.read(getattr(args, "task", None) or recipe.readout.get("task"))
        known = np.flatnonzero(targets.known)
        if len(known) < 2:
            found = "one row of data" if len(table) == 1 else f"{len(known)} row(s) with a target"
            raise ValueError(f"{args.data} has {found}, and training needs two or more")
        all_rows, kinds = feature_columns(args, table, recipe.takes_fields, group + weight)
        rows = all_rows if targets.known.all() else all_rows.take(known)
        task = targets.task
        if task is None:
            task = guess_table_task(rows, targets.y, kinds)
            targets = stored.read(task)
        groups = _groups(table, group, known) if group else None
        weights = _weights(table, weight, known) if weight else None
        return cls(args, recipe, rows, kinds, targets.y, task, groups, weights, all_rows)

    @property
    def targets(self) -> Rows:
        """In this form the library takes them as they are, and looks for no more gaps."""
        return targets_alone(self.y)

    def part(self, index: np.ndarray) -> "Training":
        groups, weights = (None if a is None else a[index] for a in (self.groups, self.weights))
        return replace(
            self, rows=self.rows.take(index), y=self.y[index], groups=groups, weights=weights
        )

    def fit(self, label: str, readout: dict[str, Any] | None = None, **settings: Any) -> Cascade:
        readout = {"task": self.task, **(readout or {})}
        model = self.recipe.model(self.args, self.kinds, readout, **settings)
        epochs = self.recipe.readout.get("epochs", ReadoutConfig().epochs)
        with progress_bar(label) as progress, epoch_bar(label, epochs) as callback:
            return model.fit(
                self.rows,
                self.targets,
                sample_weight=self.weights,
                groups=self.groups,
                progress=progress,
                callback=callback,
            )


def load_stages(args: argparse.Namespace) -> tuple[Cascade, Frame]:
    """A model that can transform, from a file or from --config, and every row of the data."""
    if args.model and (args.config or args.kind):
        raise ValueError(f"give a model or {'--config' if args.config else '--kind'}, not both")
    if args.model:
        model, _, rows = load_for_rows(args)
        return model, rows
    recipe = Recipe.read(args.config)
    if args.target and not recipe.config:
        # Only `fit` chooses gains by the targets. The readout is not needed, so it is the cheapest.
        training = Training.read(args)
        return training.fit("choosing a config", {"method": "ridge"}), training.all_rows
    rows, kinds = feature_columns(args, open_table(args), recipe.takes_fields)
    return recipe.model(args, kinds, {}).fit_stages(rows), rows


def _groups(table: Table, columns: list[int], known: np.ndarray) -> np.ndarray:
    """A number for each group. A row that names none is a group of its own."""
    keys = list(zip(*map(table.text, columns), strict=True))
    first: dict[tuple[str, ...], int] = {}
    rows = known.tolist()
    return np.array(
        [i if all(map(is_gap, keys[i])) else first.setdefault(keys[i], i) for i in rows]
    )


def _weights(table: Table, columns: list[int], known: np.ndarray) -> np.ndarray:
    if len(columns) > 1:
        raise ValueError(f"--weight takes one column, got {len(columns)}")
    weights = table.numbers(columns, gaps=True)[known, 0]
    if not (weights >= 0).all():
        row = int(known[np.argmin(weights >= 0)])
        cell = table.cells(row)[columns[0]]
        raise ValueError(
            f"{table.place(row, columns[0])}: a weight must be 0 or more, got {cell!r}"
        )
    return weights
