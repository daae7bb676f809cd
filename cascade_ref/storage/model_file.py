"""A model as a JSON header and named arrays, and back with every field checked.

docs/files.md describes the format.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any, TypeAlias

import numpy as np

from .. import checks
from ..auto.encoder import TableEncoder
from ..backends import Backend
from ..config import CascadeConfig
from ..data.columns import ColumnCoder
from ..data.columns.kinds import Number
from ..data.columns.stored import coder_from_json, coder_to_json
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
    }
    arrays = (
        {f"table.{name}": a for name, a in vars(pipeline.encoder).items()}
        if pipeline.encoder
        else {}
    )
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
    encoder = _encoder(config, arrays) if "table.mean" in arrays else None
    if readout.trained and (encoder is None) != (config.input == "field"):
        raise ValueError("its table scaling does not match its config")
    columns = None if header["columns"] is None else tuple(header["columns"])
    coder = _coder(header, encoder, columns) if encoder else None
    width = len(coder.used) if coder else config.N
    if columns is not None and (len(columns) != width or any(type(c) is not str for c in columns)):
        checks.refuse("its columns", f"{width} names", columns)
    return Pipeline(FrozenStages(config, calibration or None), readout, encoder, columns, coder)


def _coder(header: Header, encoder: TableEncoder, columns: tuple[str, ...] | None) -> ColumnCoder:
    if header["version"] == 1:  # its columns were all numbers, with no gaps
        return ColumnCoder(tuple(map(Number, encoder.mean.tolist())), columns)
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
        arrays |= {f"ridge.{k}": a for k, a in vars(statistics).items() if k != "sums"}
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
        _statistics(arrays, network) if "ridge.x" in arrays else None,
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


def _encoder(config: CascadeConfig, arrays: Arrays) -> TableEncoder:
    width = arrays["table.mean"].size
    mean, scale = (stored(arrays, f"table.{name}", "f", (width,)) for name in ("mean", "scale"))
    column = stored(arrays, "table.column", "i", (len(arrays["table.column"]), config.N))
    if column.min() < 0 or column.max() > width + 1:
        raise ValueError("its table layout is out of range")
    radius = stored(arrays, "table.radius", "f", (2,))
    bounds = stored(arrays, "table.bounds", "f", (2, width))
    gain = stored(arrays, "table.gain", "f", (config.N,)).astype(np.float32)
    return TableEncoder(mean, scale, bounds, radius, column, gain)


def _statistics(arrays: Arrays, network: Network) -> Statistics:
    a, kept = network.architecture, arrays["ridge.numbers"].size
    width, outputs = a.input_channels << a.dim, a.outputs
    sums = None
    if "sums.count" in arrays:
        shapes = {"mean_x": (width,), "mean_y": (outputs,), "xx": (width, width)}
        shapes["xy"] = (width, outputs)
        count = checks.integer("its row count", arrays["sums.count"].item(), kept, 2**62)
        sums = Sums(count, *(stored(arrays, f"sums.{k}", "f", s) for k, s in shapes.items()))
    return Statistics(
        stored(arrays, "ridge.numbers", "i", (kept,)),
        stored(arrays, "ridge.x", "f", (kept, width)),
        stored(arrays, "ridge.y", "f", (kept, outputs)),
        sums,
    )
