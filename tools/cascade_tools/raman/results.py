"""The folder of results. Its summary records which input each came from, so none is mistaken."""

import csv
import hashlib
import io
import os
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from cascade_ref.data import spell

from ..tables import is_npy
from ..tables.text_table import TextTable
from ..tables.writing import as_text, opened, write_npy, write_text
from .bands.measuring import QUANTITIES
from .batch import NO_MODEL, Outcome
from .layouts import ABSENT
from .model import BaselineModel

SUMMARY, OVERLAY = "summary.csv", "overlay.png"
COLUMNS = ["file", "spectrum", "corrected", "model", "notes", "result", "sha256"]
ENDINGS = "corrected.csv", "corrected.npy", "baseline.npy", "bands.csv", "map.txt", "map.npy"


def is_result(path: Path) -> bool:
    ours = path.name == SUMMARY or path.name.endswith(tuple(f".{end}" for end in ENDINGS))
    return ours and path.with_name(OVERLAY).exists()


def result_names(paths: Sequence[Path]) -> list[str]:
    """Inputs of one name are told apart by their folders and suffixes."""
    uses = Counter(path.stem.casefold() for path in paths)
    wholes = [(*path.resolve().parent.parts, path.name) for path in paths]
    levels = zip(*(whole[:-1] for whole in wholes), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))  # 0 on two drives
    names = []
    for path, whole in zip(paths, wholes, strict=True):
        long = "_".join(part.strip(":\\/") for part in whole[shared:])
        names.append(path.stem if uses[path.stem.casefold()] == 1 else long)
    return names


class Results:
    """Claims a name in the folder for each input, before any work is done."""

    def __init__(self, folder: Path, paths: Sequence[Path], overwrite: bool) -> None:
        self.folder, self.names = folder, dict(zip(paths, result_names(paths), strict=True))
        self.digests = {path: _digest(path) for path in paths}
        self.rows = _earlier_rows(folder / SUMMARY, overwrite)
        makers = {row["result"]: row for row in self.rows}
        self.foreign = []
        for path, name in self.names.items():
            maker = makers.get(as_text(name), {})
            taken = [file for file in self.files(path) if file.exists()]
            if taken and maker.get("sha256") != self.digests[path]:
                source = maker.get("file", "another input")
                if source == as_text(str(path)):
                    source += " as it was then"
                if not overwrite:
                    raise ValueError(
                        f"{taken[0]} holds the result of {source}, and {path} would replace it: "
                        "choose another --out, or give --overwrite"
                    )
                self.foreign.append(path)

    def files(self, path: Path) -> list[Path]:
        return [self.folder / f"{self.names[path]}.{ending}" for ending in ENDINGS]

    def write(
        self,
        outcomes: Sequence[Outcome],
        models: Sequence[BaselineModel],
        as_map: bool,
        bands: bool,
    ) -> None:
        """What these inputs gave before goes, so that it cannot pass for a new result."""
        self.folder.mkdir(parents=True, exist_ok=True)
        renewed, written, rows = {*self.foreign, *(o.file.path for o in outcomes)}, set(), []
        for outcome in outcomes:
            rows += self._summary_rows(outcome)
            stem = f"{self.folder / self.names[outcome.file.path]}."
            if (outcome.material != NO_MODEL).any():
                written |= {*_write_values(outcome, stem)}
                if as_map:
                    written.add(_write_map(outcome, stem))
                if bands:
                    written.add(_write_bands(outcome, models, stem))
        for file in {file for path in renewed for file in self.files(path)} - written:
            file.unlink(missing_ok=True)
        names = {as_text(self.names[path]) for path in renewed}
        kept = [[row[key] for key in COLUMNS] for row in self.rows if row["result"] not in names]
        _write_csv(self.folder / SUMMARY, COLUMNS, np.array(kept + rows, object))

    def _summary_rows(self, outcome: Outcome) -> list[list[str]]:
        path, rows = outcome.file.path, []
        for row, (name, model) in enumerate(zip(outcome.file.names, outcome.material, strict=True)):
            found = outcome.verdict(row), "" if model == NO_MODEL else str(model + 1)
            notes = "; ".join(outcome.notes(row))
            rows.append([str(path), name, *found, notes, self.names[path], self.digests[path]])
        return rows


def _digest(path: Path) -> str:
    if not path.is_file() or not os.access(path, os.R_OK):
        return ""  # reading it will say why
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _earlier_rows(summary: Path, overwrite: bool) -> list[dict[str, str]]:
    if not summary.exists():
        return []
    text = summary.read_text("utf-8-sig", errors="replace")
    rows = csv.DictReader(io.StringIO(text), restval="")
    if rows.fieldnames == COLUMNS:
        return list(rows)
    if overwrite:
        return []
    raise ValueError(
        f"{summary} does not say which inputs its results came from: "
        "choose another --out, or give --overwrite"
    )


def _write_csv(path: Path, header: Sequence[str], *columns: np.ndarray) -> Path:
    with opened(path) as stream:
        write_text(stream, path, header, [columns] if len(columns[0]) else [])
    return path


def _write_array(path: Path, values: np.ndarray) -> Path:
    with opened(path) as stream:
        write_npy(stream, len(values), [values])
    return path


def _write_values(outcome: Outcome, stem: str) -> list[Path]:
    file, found = outcome.file, {"baseline": outcome.baselines, "corrected": outcome.corrected}
    if is_npy(file.path):
        shape = *(file.cube or [-1]), len(outcome.axis)
        return [_write_array(Path(f"{stem}{k}.npy"), v.reshape(shape)) for k, v in found.items()]
    prefixes = [f"{name} " for name in file.names] if len(file.names) > 1 else [""]
    header = ["axis", *(prefix + kind for prefix in prefixes for kind in found)]
    columns = np.stack([*found.values()], axis=1).reshape(-1, len(outcome.axis)).T
    return [_write_csv(Path(f"{stem}corrected.csv"), header, outcome.axis, columns)]


def _write_map(outcome: Outcome, stem: str) -> Path:
    """The input again, with corrected values in place of the measured ones."""
    file, table, text = outcome.file, outcome.file.table, Path(f"{stem}map.txt")
    values = np.full(file.spectra.shape, np.nan)
    values[:, outcome.kept] = outcome.corrected
    if file.cube:
        return _write_array(Path(f"{stem}map.npy"), values.reshape(*file.cube, -1))
    if table is None or file.cells is None:  # an instrument's format: a row for each spectrum
        header = ["spectrum", *map(spell, file.axis)]
        return _write_csv(text, header, np.array(file.names, object), values)
    places, values = file.cells[file.cells != ABSENT], values[file.cells != ABSENT]
    if is_npy(file.path):
        array = np.load(file.path).astype(np.float64)
        array.flat[places] = values
        return _write_array(Path(f"{stem}map.npy"), array)
    cells = np.array([list(map(as_text, table.cells(i))) for i in range(len(table))], object)
    cells.flat[places] = np.char.replace(values.astype(str), ".", table.decimal or ".")
    if not isinstance(table, TextTable):
        return _write_csv(text, table.columns.names or (), cells)
    separator, lines = table.separator, io.StringIO()
    lines.writelines(
        separator.join(map(as_text, s.split(separator))) + "\n" for s in table.preamble
    )
    csv.writer(lines, delimiter=separator, lineterminator="\n").writerows(cells.tolist())
    with opened(text) as stream:
        stream.write(lines.getvalue().encode())
    return text


def _write_bands(outcome: Outcome, models: Sequence[BaselineModel], stem: str) -> Path:
    names, numbers, tables = list[str](), list[int](), [np.empty((0, len(QUANTITIES)))]
    for row in np.flatnonzero(outcome.material != NO_MODEL):
        table = models[outcome.material[row]].measure_bands(outcome.axis, outcome.spectra[row])
        names += [outcome.file.names[row]] * len(table)
        numbers += range(1, len(table) + 1)
        tables.append(table)
    columns = np.array(names, object), np.array(numbers), np.vstack(tables).astype(np.float32)
    return _write_csv(Path(f"{stem}bands.csv"), ["spectrum", "band", *QUANTITIES], *columns)
