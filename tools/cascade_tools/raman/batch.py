"""Many files at once: pooling those that share an axis, and writing what came of each."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..tables import is_npy
from ..tables.writing import opened, write_npy, write_text
from .grid import MIN_POINTS, apply, interpolation, same_range
from .mixtures import MAX_MODELS, correct_all
from .model import BaselineModel, UnlikeError
from .overlay import MAX_PANELS, Panel


@dataclass(eq=False)
class File:
    path: Path
    axis: np.ndarray
    spectra: np.ndarray
    names: list[str]
    baselines: np.ndarray = field(init=False)
    material: np.ndarray = field(init=False)  # each spectrum's model, or −1
    refusal: str = "its bands or its background are unlike the training set's"

    def __post_init__(self) -> None:
        self.baselines = np.full(self.spectra.shape, np.nan)
        self.material = np.full(len(self.spectra), -1)

    def label(self, row: int | np.integer) -> str:
        return f"{self.path}: {self.names[row]}" if len(self.names) > 1 else str(self.path)


def by_axis(files: Sequence[File]) -> list[list[File]]:
    """Files of one range and about one length, whose calibrations may differ a little."""
    groups: list[list[File]] = []
    for file in files:
        for group in groups:
            axis = group[0].axis
            if same_range(axis, file.axis) and abs(len(file.axis) / len(axis) - 1) < 0.05:
                group.append(file)
                break
        else:
            groups.append([file])
    return groups


def pooled(group: Sequence[File]) -> tuple[np.ndarray, np.ndarray]:
    """The group's spectra on the first file's axis, over the range that they all cover."""
    axis = np.unique(group[0].axis)
    inside = (axis >= max(f.axis.min() for f in group)) & (axis <= min(f.axis.max() for f in group))
    axis = axis[inside] if inside.sum() >= MIN_POINTS else axis
    return axis, np.concatenate([_moved(f.axis, axis, f.spectra) for f in group])


def _moved(source: np.ndarray, target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(source, return_index=True)
    return apply(interpolation(distinct, target), rows[:, first])


def correct_afresh(files: Sequence[File], **options: Any) -> list[BaselineModel]:
    """Fill in each file's baselines, training a model for each axis and material."""
    models: list[BaselineModel] = []
    for group in by_axis(files):
        axis, spectra = pooled(group)
        done = correct_all(axis, spectra, max_models=max(MAX_MODELS, len(group)), **options)
        ends = np.cumsum([len(file.spectra) for file in group])[:-1]
        parts = zip(
            group, np.split(done.baselines, ends), np.split(done.material, ends), strict=True
        )
        for file, baselines, material in parts:
            file.baselines = _moved(axis, file.axis, baselines)
            file.material = np.where(material < 0, -1, material + len(models))
        models += done.models
    return models


def correct_with(model: BaselineModel, files: Sequence[File], **options: Any) -> None:
    """Fill in the baselines that one model can give. Files of one axis go through together."""
    groups: dict[bytes, list[File]] = {}
    for file in files:
        groups.setdefault(file.axis.tobytes(), []).append(file)
    for group in groups.values():
        spectra = np.concatenate([file.spectra for file in group])
        try:
            baselines, _ = model.assess(group[0].axis, spectra, **options)
        except UnlikeError as error:
            for file in group:
                file.refusal = str(error)
            continue
        ends = np.cumsum([len(file.spectra) for file in group])[:-1]
        for file, part in zip(group, np.split(baselines, ends), strict=True):
            file.baselines, file.material = part, np.where(np.isnan(part[:, 0]), -1, 0)


def output_paths(paths: Sequence[Path], folder: Path) -> list[list[Path]]:
    """Each input's outputs. Inputs of one name are told apart by their folders and suffixes."""
    uses = Counter(path.stem.casefold() for path in paths)
    root = os.path.commonpath([path.resolve().parent for path in paths])
    outputs = []
    for path in paths:
        long = "_".join((path.resolve().parent.relative_to(root) / path.name).parts)
        stem = path.stem if uses[path.stem.casefold()] == 1 else long
        endings = ("baseline.npy", "corrected.npy") if is_npy(path) else ("corrected.csv",)
        outputs.append([folder / f"{stem}.{ending}" for ending in endings])
    return outputs


def write_result(file: File, paths: Sequence[Path]) -> None:
    results = file.baselines, file.spectra - file.baselines
    if is_npy(file.path):
        for path, values in zip(paths, results, strict=True):
            with opened(path) as stream:
                write_npy(stream, len(values), [values])
        return
    prefixes = [f"{name} " for name in file.names] if len(file.names) > 1 else [""]
    header = [prefix + kind for prefix in prefixes for kind in ("baseline", "corrected")]
    columns = np.stack(results, axis=1).reshape(-1, len(file.axis)).T
    with opened(paths[0]) as stream:
        write_text(stream, paths[0], ["axis", *header], [(file.axis, columns)])


def write_summary(path: Path, files: Sequence[File]) -> None:
    rows = [
        (str(file.path), name, "no" if model < 0 else "yes", "" if model < 0 else str(model + 1))
        for file in files
        for name, model in zip(file.names, file.material, strict=True)
    ]
    with opened(path) as stream:
        write_text(stream, path, ["file", "spectrum", "corrected", "model"], [(np.array(rows),)])


def panels(files: Sequence[File]) -> list[Panel]:
    """One spectrum for each model and one refused, if any is; then others, evenly spread."""
    spots = [(file, row) for file in files for row in range(len(file.spectra))]
    _, firsts = np.unique(np.concatenate([file.material for file in files]), return_index=True)
    firsts = firsts[:MAX_PANELS]
    others = np.setdiff1d(np.arange(len(spots)), firsts)
    count = min(len(others), max(0, 6 - len(firsts)))
    others = others[np.linspace(0, len(others) - 1, count).astype(int)]
    chosen = [spots[i] for i in np.union1d(firsts, others)]
    return [Panel(f.label(row), f.axis, f.spectra[row], f.baselines[row]) for f, row in chosen]
