"""The .arch.json file beside an .hcnw, in the dialects of the original's two libraries."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

from ..base import checks
from ..config.sections import MAX_LAYERS, ReadoutConfig
from ..readout import Readout
from ..spec.layers import Conv, Layer, Pool

Dialect: TypeAlias = Literal["cascade", "hcnn"]
FORMATS = {"cascade": "hypercube_cascade_readout_arch", "hcnn": "hcnn_arch"}

# Each dialect's keys for: the cube's dim, a conv's bias and batch norm, and a pool's kind.
_KEYS = {
    "cascade": ("start_dim", "bias", "bn", "type"),
    "hcnn": ("dim", "use_bias", "use_bn", "pool_type"),
}
_POOLS = {"max": "max", "average": "avg"}


def uniform_stack(
    dim: int, count: int, conv: Conv, pool: Pool | None, growth: int = 2
) -> tuple[Layer, ...]:
    """The original Cascade's stack: convs that grow by a factor. A count of 0 picks one or two."""
    layers: list[Layer] = []
    for i in range(count or max(1, min(dim - 2, 2))):
        layers.append(Conv(conv.channels * growth**i, conv.activation, conv.batch_norm))
        if pool:
            layers.append(pool)
    return tuple(layers)


def describe(readout: Readout, dialect: Dialect) -> dict[str, Any]:
    """The sidecar of a readout."""
    checks.choice("dialect", dialect, get_args(Dialect))
    architecture = readout.architecture
    dim, bias, batch_norm, pool = _KEYS[dialect]
    layers = [
        {"kind": "pool", pool: _POOLS[layer.kind]}
        if isinstance(layer, Pool)
        else {"kind": "conv", "c_out": layer.channels, "activation": layer.activation}
        | {bias: layer.bias, batch_norm: layer.batch_norm}
        for layer in architecture.layers
    ]
    return {
        "format": FORMATS[dialect],
        "version": 1,
        dim: architecture.dim,
        "num_outputs": architecture.outputs,
        "input_channels": architecture.input_channels,
        "task": readout.config.task,
        **(_summary(readout) if dialect == "cascade" else {}),
        "layers": layers,
    }


def _summary(readout: Readout) -> dict[str, Any]:
    """The cascade dialect also gives the settings from which its uniform stack is built."""
    architecture = readout.architecture
    convs = [layer for layer in architecture.layers if isinstance(layer, Conv)]
    pool = next((layer for layer in architecture.layers if isinstance(layer, Pool)), None)
    growth = convs[1].channels // convs[0].channels if len(convs) > 1 else 2
    if uniform_stack(architecture.dim, len(convs), convs[0], pool, growth) != architecture.layers:
        raise ValueError('the "cascade" dialect cannot describe this stack; use dialect="hcnn"')
    return {
        "num_layers": len(convs),
        "use_pooling": pool is not None,
        "pool_type": _POOLS[(pool or Pool()).kind],
        "conv_channels": convs[0].channels,
        "channel_growth": growth,
        "use_batchnorm": convs[0].batch_norm,
        "optimizer": readout.config.optimiser,
        "activation": convs[0].activation,
        "weight_count": architecture.weight_count,
        "param_total": architecture.weight_count,
    }


def interpret(sidecar: Any, **options: Any) -> Readout:
    """An untrained Readout as described, with every field checked. A missing one is a KeyError."""
    if not isinstance(sidecar, Mapping):
        checks.refuse("a sidecar", "a JSON object", sidecar)
    name = checks.choice("format", sidecar["format"], list(FORMATS.values()))
    checks.integer("version", sidecar["version"], 1, 1)
    dialect = "cascade" if name == FORMATS["cascade"] else "hcnn"
    if not isinstance(sidecar["layers"], list):
        checks.refuse("layers", "a list", sidecar["layers"])
    task: Any = sidecar["task"] or ""  # None would mean "read it off the targets"
    config = ReadoutConfig(
        task=task,
        num_outputs=sidecar["num_outputs"] or 0,
        layers=tuple(_layer(entry, dialect) for entry in sidecar["layers"]),
        optimiser=sidecar["optimizer"] if dialect == "cascade" else "adam",
    )
    dim, channels = sidecar[_KEYS[dialect][0]], sidecar["input_channels"]
    readout = Readout(config, dim=dim, input_channels=channels, **options)
    if dialect == "cascade":
        _check_summary(sidecar, readout)
    return readout


def _layer(entry: Any, dialect: str) -> Layer:
    _, bias, batch_norm, pool = _KEYS[dialect]
    if not isinstance(entry, Mapping):
        checks.refuse("each layer", "a JSON object", entry)
    if checks.choice("a layer's kind", entry["kind"], ("conv", "pool")) == "pool":
        return _pool(entry[pool])
    return Conv(entry["c_out"], entry["activation"], entry[batch_norm], entry[bias])


def _pool(name: Any) -> Pool:
    kinds: dict[str, Any] = {theirs: ours for ours, theirs in _POOLS.items()}
    return Pool(kinds[checks.choice("a pool's type", name, list(kinds))])


def _check_summary(sidecar: Mapping[str, Any], readout: Readout) -> None:
    architecture = readout.architecture
    channels = checks.integer("conv_channels", sidecar["conv_channels"], 1, 65536)
    batch_norm = checks.flag("use_batchnorm", sidecar["use_batchnorm"])
    pool = _pool(sidecar["pool_type"])
    stack = uniform_stack(
        architecture.dim,
        checks.integer("num_layers", sidecar["num_layers"], 0, MAX_LAYERS),
        Conv(channels, sidecar["activation"], batch_norm),
        pool if checks.flag("use_pooling", sidecar["use_pooling"]) else None,
        checks.integer("channel_growth", sidecar["channel_growth"], 1, 65536),
    )
    if stack != architecture.layers:
        raise ValueError(
            "num_layers, conv_channels, channel_growth, activation, use_batchnorm, use_pooling "
            f"and pool_type describe {stack}, but layers lists {architecture.layers}"
        )
    for key in ("weight_count", "param_total"):
        if sidecar[key] != architecture.weight_count:
            checks.refuse(key, f"{architecture.weight_count} for these layers", sidecar[key])
