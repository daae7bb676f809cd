"""A model as a JSON header and named arrays, and back with every field checked.

docs/files.md describes the format.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, TypeAlias

import numpy as np

from .. import checks
from ..auto.encoder import Scaling, TableEncoder
from ..backends import Backend
from ..config import CascadeConfig
from ..data.columns import ColumnCoder
from ..data.columns.kinds import Number
from ..data.columns.stored import coder_from_json, coder_to_json
from ..data.images import Images
from ..data.sampling import Sample
from ..data.targets import Labels, TargetCoding, Values
from ..frozen.stages import Calibration, FrozenStages
from ..pipeline import Pipeline, readout_for
from ..readout import Readout, Trained
from ..readout.cnn.network import Network
from ..readout.cnn.training import Epoch
from ..readout.ridge.statistics import Statistics
from ..readout.ridge.sums import Sums
from ..spec.layers import RUNNING
from ..spec.optimiser import MOMENT_COUNT
from .archive import require_format, stored

FORMAT, VERSION = "cascade-ref model", 2
Header: TypeAlias = dict[str, Any]
Arrays: TypeAlias = dict[str, np.ndarray]


def pack(pipeline: Pipeline, resumable: bool) -> tuple[Header, Arrays]:
    calibration = pipeline.stages.calibrated(pipeline.readout.backend)
    header: Header = {
        "format": FORMAT,
        "version": VERSION,
        "config": pipeline.stages.config.to_dict(),
        "calibration": calibration and asdict(calibration),
        "columns": pipeline.columns and list(pipeline.columns),
        "coder": pipeline.coder and coder_to_json(pipeline.coder),
        "images": pipeline.images and list(pipeline.images.shape),
    }
    arrays = _encoder_arrays(pipeline.encoder) if pipeline.encoder else {}
    header["readout"], readout_arrays = pack_readout(pipeline.readout, resumable)
    return header, arrays | readout_arrays


def unpack(header: Header, arrays: Arrays, backend: str | Backend, threads: int | None) -> Pipeline:
    require_format(header, FORMAT, VERSION)
    config = CascadeConfig.from_dict(header["config"])
    calibration = header["calibration"] and Calibration(
        checks.number("its scale", header["calibration"]["scale"], 0, above=True),
        checks.number("its radius", header["calibration"]["realized_radius"], 0),
    )
    readout = readout_for(config, backend, threads)
    readout.trained = unpack_readout(readout, header["readout"], arrays)
    encoder = _encoder(config, arrays, header["version"]) if "table.mean" in arrays else None
    if readout.trained and (encoder is None) != (config.input == "field"):
        raise ValueError("its table scaling does not match its config")
    columns = None if header["columns"] is None else tuple(header["columns"])
    images = _images(header["images"], encoder) if header.get("images") else None
    coder = _coder(header, encoder, columns) if encoder and not images else None
    width = len(coder.used) if coder else config.N
    if columns is not None and (len(columns) != width or any(type(c) is not str for c in columns)):
        checks.refuse("its columns", f"{width} names", columns)
    return Pipeline(
        FrozenStages(config, calibration or None), readout, encoder, columns, coder, images
    )


def _images(shape: Any, encoder: TableEncoder | None) -> Images:
    images = Images(tuple(checks.integer("an image's side", side, 1, 2**20) for side in shape))
    if encoder is None or len(shape) not in (2, 3) or images.width != encoder.width:
        raise ValueError("its image shape does not match its table scaling")
    return images


def _coder(header: Header, encoder: TableEncoder, columns: tuple[str, ...] | None) -> ColumnCoder:
    if header["version"] == 1:  # its columns were all numbers, with no gaps
        return ColumnCoder(tuple(map(Number, encoder.scaling.mean.tolist())), columns)
    coder = coder_from_json(header["coder"])
    if coder.width != encoder.width:
        raise ValueError("its column coder does not match its table scaling")
    return coder


def pack_readout(readout: Readout, resumable: bool) -> tuple[Header | None, Arrays]:
    trained = readout.trained
    if trained is None:
        return None, {}
    coding = trained.coding
    header: Header = {
        "task": trained.config.task,
        "num_outputs": coding.outputs,
        "flat": isinstance(coding, Values) and coding.flat,
        "ridge_penalty": trained.ridge_penalty,
        "history": [asdict(epoch) for epoch in trained.history],
    }
    arrays = {"weights": readout.weights}
    arrays |= {f"targets.{k}": a for k, a in vars(coding).items() if isinstance(a, np.ndarray)}
    if resumable and (statistics := trained.statistics):
        arrays |= {f"ridge.{k}": a for k, a in vars(statistics.kept).items()}
        header["rows"] = statistics.seen
        if statistics.sums:
            arrays |= {f"sums.{k}": np.asarray(a) for k, a in vars(statistics.sums).items()}
    if resumable and trained.network.moments:
        header["steps"] = trained.network.steps
        host = trained.network.memory.to_host
        for (i, name), moments in trained.network.moments.items():
            arrays[f"moments.{i}.{name}"] = np.stack([host(moment) for moment in moments])
    return header, arrays


def unpack_readout(readout: Readout, header: Header | None, arrays: Arrays) -> Trained | None:
    if header is None:
        return None
    config = readout.config.replace(task=header["task"], num_outputs=header["num_outputs"])
    architecture = readout.architecture_for(config)
    weights = stored(arrays, "weights", "f", (architecture.weight_count,))
    network = Network.from_weights(architecture, weights)
    if "steps" in header:
        network.steps = checks.integer("its step count", header["steps"], 0, 2**63)
        for (i, name), shape in architecture.shapes().items():
            if name not in RUNNING:
                shape = (MOMENT_COUNT[config.optimiser], *shape)
                moments = stored(arrays, f"moments.{i}.{name}", "f", shape)
                network.moments[i, name] = list(moments.astype(np.float32))
    penalty = header["ridge_penalty"]
    return Trained(
        config,
        _coding(header, arrays),
        network,
        [_epoch(epoch) for epoch in header["history"]],
        _statistics(header, arrays, network) if "ridge.x" in arrays else None,
        None if penalty is None else float(penalty),
    )


def _epoch(values: Mapping[str, Any]) -> Epoch:
    number, rate, loss, accuracy = (values[field.name] for field in fields(Epoch))
    return Epoch(int(number), float(rate), float(loss), accuracy and float(accuracy))


def _coding(header: Header, arrays: Arrays) -> TargetCoding:
    shape = (header["num_outputs"],)
    if header["task"] == "classification":
        classes = stored(arrays, "targets.classes", "biufU", shape)
        if not (classes[1:] > classes[:-1]).all():
            raise ValueError("its classes are not sorted and distinct")
        return Labels(classes)
    flat = checks.flag("flat", header["flat"])
    if "targets.offset" not in arrays:
        return Values(shape[0], flat)
    offset, scale = (stored(arrays, f"targets.{name}", "f", shape) for name in ("offset", "scale"))
    if (scale <= 0).any():
        raise ValueError("its target scale is not positive")
    return Values(shape[0], flat, offset, scale)


def _encoder_arrays(encoder: TableEncoder) -> Arrays:
    named = vars(encoder.scaling) | vars(encoder)
    return {f"table.{name}": a for name, a in named.items() if isinstance(a, np.ndarray)}


def _encoder(config: CascadeConfig, arrays: Arrays, version: int) -> TableEncoder:
    def table(name: str, *shape: int, kind: str = "f") -> np.ndarray:
        return stored(arrays, f"table.{name}", kind, shape)

    width = columns = arrays["table.mean"].size
    scaling = Scaling(table("mean", width), table("scale", width))
    if "table.basis" in arrays:
        columns = arrays["table.basis"].shape[-1]
        scaling = replace(scaling, basis=table("basis", width, columns))
    if version == 1:  # it had no ramps, and took each source as it was
        arrays = arrays | {
            "table.ramp_columns": np.zeros(0, np.int64),
            "table.ramps": np.zeros((2, 0)),
            "table.centre": np.zeros(2 * width + 2),
            "table.weight": np.ones(2 * width + 2),
        }
    ramps = arrays["table.ramp_columns"].size
    sources = 2 * columns + 2 + ramps
    encoder = TableEncoder(
        scaling=scaling,
        bounds=table("bounds", 2, columns),
        radius=table("radius", 2),
        ramp_columns=table("ramp_columns", ramps, kind="i"),
        ramps=table("ramps", 2, ramps),
        centre=table("centre", sources),
        weight=table("weight", sources),
        column=table("column", len(arrays["table.column"]), config.N, kind="i"),
        gain=table("gain", config.N).astype(np.float32),
        seen=table("seen", 2, width) if "table.seen" in arrays else None,
    )
    for index, size in ((encoder.column, sources), (encoder.ramp_columns, columns)):
        if ((index < 0) | (index >= size)).any() or not encoder.column.size:
            raise ValueError("its table layout is out of range")
    return encoder


def _statistics(header: Header, arrays: Arrays, network: Network) -> Statistics:
    a, count = network.architecture, arrays["ridge.numbers"].size
    width, outputs = a.input_channels << a.dim, a.outputs
    x, y = (
        stored(arrays, f"ridge.{k}", "f", (count, n)) for k, n in (("x", width), ("y", outputs))
    )
    kept = replace(Sample.of(x, y), numbers=stored(arrays, "ridge.numbers", "i", (count,)))
    if "ridge.weights" in arrays:  # version 1 had neither of these
        weights = stored(arrays, "ridge.weights", "f", (count,))
        kept = replace(kept, weights=weights, groups=stored(arrays, "ridge.groups", "i", (count,)))
    sums = None
    if "sums.count" in arrays:
        shapes = {"mean_x": (width,), "mean_y": (outputs,), "xx": (width, width)}
        shapes["xy"] = (width, outputs)
        total = checks.number("its total weight", arrays["sums.count"].item(), 0, above=True)
        sums = Sums(total, *(stored(arrays, f"sums.{k}", "f", s) for k, s in shapes.items()))
    seen = header.get("rows", int(sums.count) if sums else count)
    return Statistics(kept, sums, checks.integer("its row count", seen, count, 2**62))
