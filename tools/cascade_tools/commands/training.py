"""What `fit` trains on, and what `transform` and `probe` use when they are given no model."""

import argparse
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cascade_ref import Cascade
from cascade_ref.data import Frame, Targets, is_gap

from ..console import epoch_bar, progress_bar
from ..tables import Table
from .config_option import ConfigOption
from .inputs import feature_columns, load_for_rows, open_table
from .targets import file_targets


@dataclass(frozen=True)
class Training:
    """An untrained model, the rows that have a target, and all that the options say of them."""

    model: Cascade
    rows: Frame
    targets: Targets
    groups: np.ndarray | None
    weights: np.ndarray | None
    all_rows: Frame

    @classmethod
    def read(cls, args: argparse.Namespace) -> "Training":
        option, table = ConfigOption.read(args.config), open_table(args)
        group = table.columns.find_all(getattr(args, "group", ()))
        weight = table.columns.find_all(filter(None, [getattr(args, "weight", None)]))
        task = getattr(args, "task", None) or option.known.readout.task
        targets = file_targets(args, table, task)
        known = np.arange(len(table)) if targets.known is None else np.flatnonzero(targets.known)
        if len(known) < 2:
            found = "one row of data" if len(table) == 1 else f"{len(known)} row(s) with a target"
            raise ValueError(f"{args.data} has {found}, and training needs two or more")
        takes_fields = option.known.input == "field"
        all_rows, kinds = feature_columns(args, table, takes_fields, group + weight)
        return cls(
            option.model(args, kinds),
            all_rows if targets.known is None else all_rows.take(known),
            replace(targets, known=None),
            _groups(table, group, known) if group else None,
            _weights(table, weight, known) if weight else None,
            all_rows,
        )

    @contextlib.contextmanager
    def arguments(self, label: str) -> Iterator[dict[str, Any]]:
        """The keywords of a fit, with its progress bars."""
        readout = self.model.known_config.readout
        epochs = None if readout.unused(["epochs"]) else readout.epochs
        with progress_bar(label) as progress, epoch_bar(label, epochs) as callback:
            per_row = {"sample_weight": self.weights, "groups": self.groups}
            yield per_row | {"progress": progress, "callback": callback}


def load_stages(args: argparse.Namespace) -> tuple[Cascade, Frame]:
    """A model that can transform, from a file or from --config, and every row of the data."""
    if args.model and (args.config or args.kind):
        raise ValueError(f"give a model or {'--config' if args.config else '--kind'}, not both")
    if args.model:
        model, _, rows = load_for_rows(args)
        return model, rows
    option = ConfigOption.read(args.config)
    if args.target and not option.config:
        training = Training.read(args)
        return training.model.fit_stages(training.rows, training.targets), training.all_rows
    rows, kinds = feature_columns(args, open_table(args), option.known.input == "field")
    return option.model(args, kinds).fit_stages(rows), rows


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
