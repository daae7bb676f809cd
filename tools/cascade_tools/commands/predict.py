"""`cascade predict MODEL DATA`"""

import argparse
import itertools
import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from cascade_ref import Cascade
from cascade_ref.data.rows import Progress, Rows

from ..tables import is_npy
from ..tables.writing import opened, refuse_overwriting, write_npy, write_text
from . import options
from .samples import in_blocks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model from `cascade fit`")
    parser.add_argument("-o", "--out", help="a .csv, .tsv, .json or .npy file (default: stdout)")
    parser.add_argument("--proba", action="store_true", help="add each class's probability")
    options.add_columns_option(parser, "--keep", "columns to copy to the output, such as an ID")
    options.add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    refuse_overwriting([args.out], options.input_paths(args))
    model, to_npy = Cascade.load(args.model, args.backend, args.threads), is_npy(args.out or "")
    if args.proba and model.classes is None:
        raise ValueError(f"--proba needs a classifier, but {args.model} does regression")
    if to_npy and (args.keep or args.json):
        raise ValueError("a .npy file holds one array, so it cannot take --keep or --json")
    with opened(args.out) as file:
        data = options.open_data(args, model.columns)
        keep = data.columns.find_all(args.keep)
        kept = [np.array(data.cells(j), object if data.table else None) for j in keep]
        samples = data.matching(model.columns, options.unused_columns(args, data))
        options.checked(model, samples, data)
        outputs = model.readout.config.num_outputs or 1
        predict = partial(_predict, model, args.proba)
        blocks = in_blocks("predicting", predict, samples, model.backend, outputs)
        header = [*map(data.columns.name, keep), *_header(model, outputs, args.proba)]
        if to_npy:
            write_npy(file, len(samples), (block[-1] for block in blocks))
        elif args.json or Path(args.out or "").suffix.lower() == ".json":
            _write_json(file, header, _beside(kept, blocks))
        else:
            write_text(file, args.out, header, _beside(kept, blocks))
    return 0


def _predict(model: Cascade, proba: bool, rows: Rows, progress: Progress) -> list[np.ndarray]:
    if not proba:
        return [model.predict(rows, progress=progress)]
    probabilities = model.predict_proba(rows, progress=progress)
    return [np.asarray(model.classes)[probabilities.argmax(axis=1)], probabilities]


def _header(model: Cascade, outputs: int, proba: bool) -> list[str]:
    if model.classes is not None:
        return ["prediction", *(f"p({label})" for label in model.classes.tolist() if proba)]
    return ["prediction"] if outputs == 1 else [f"prediction_{k}" for k in range(outputs)]


def _beside(
    kept: list[np.ndarray], blocks: Iterable[list[np.ndarray]]
) -> Iterator[list[np.ndarray]]:
    start = 0
    for block in blocks:
        stop = start + len(block[0])
        yield [*(column[start:stop] for column in kept), *block]
        start = stop


def _write_json(file: BinaryIO, header: list[str], blocks: Iterable[list[np.ndarray]]) -> None:
    """A list with an object for each row."""
    if len(set(header)) < len(header):
        raise ValueError("a column of --keep has the name of another output column: rename it")
    before = "["
    for arrays in blocks:
        parts = [array.reshape(len(array), -1).tolist() for array in arrays]
        for row in zip(*parts, strict=True):
            record = dict(zip(header, itertools.chain(*row), strict=True))
            file.write(f"{before}\n{json.dumps(record)}".encode())
            before = ","
    file.write(b"\n]\n")
