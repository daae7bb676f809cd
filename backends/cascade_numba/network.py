"""A readout with no batch norm, a shard at a time: it goes through every layer while in cache."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np

from cascade_ref.spec.activation import Activation
from cascade_ref.spec.layers import HEAD, Architecture, Conv, Key, Parameters, Pool

from . import conv, head, pool
from .activation import Store, activating, sloping
from .jit import kernel, matrix, scratch
from .vectors import LANES, Index, Int, Pointer, lesser, loop, spans

HEAD_WEIGHTS = HEAD, "weights"
SHARD_VALUES = 3 << 15  # 384 kB of activations, which leaves room in the cache for the head
SHARD_STEP = 4  # a shard is a whole number of the head's tiles of samples


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """Where everything is. But for the head's weights, the parameters are packed in one row."""

    architecture: Architecture

    def __repr__(self) -> str:
        return repr(self.architecture)

    @cached_property
    def places(self) -> dict[Key, slice]:
        """Of the packed parameters. The kernels come first, since only they are decayed."""
        shapes = self.architecture.shapes()
        keys = sorted((k for k in shapes if k != HEAD_WEIGHTS), key=lambda k: k[1] != "kernel")
        ends = [0, *accumulate(math.prod(shapes[key]) for key in keys)]
        return {key: slice(ends[i], ends[i + 1]) for i, key in enumerate(keys)}

    @cached_property
    def packed_size(self) -> int:
        return self.places[HEAD, "bias"].stop

    @cached_property
    def widths(self) -> list[int]:
        """The values that enter each layer, and last the head."""
        return [channels << dim for channels, dim in self.architecture.extents()]

    @cached_property
    def starts(self) -> list[int]:
        """Where each of those is in a sample's row of scratch memory, and last its length."""
        return [0, *accumulate(spaced(width) for width in self.widths)]

    @cached_property
    def shard(self) -> int:
        """Samples taken together: what fits in cache, or enough to outweigh their gradient."""
        rows = max(SHARD_VALUES, self.packed_size) // self.starts[-1]
        return max(1, rows // SHARD_STEP) * SHARD_STEP

    @cached_property
    def work(self) -> int:
        """Multiply-adds for one sample, going forward."""
        shapes, dims = self.architecture.shapes(), [d for _, d in self.architecture.extents()]
        convs = (math.prod(s) << dims[i] for (i, name), s in shapes.items() if name == "kernel")
        return sum(convs) + math.prod(shapes[HEAD_WEIGHTS])

    def pack(self, arrays: Parameters) -> np.ndarray:
        return np.concatenate([arrays[key] for key in self.places], axis=None, dtype=np.float32)

    def unpack(self, packed: np.ndarray, arrays: Parameters) -> None:
        for key, place in self.places.items():
            arrays[key].flat = packed[place]


@lru_cache(maxsize=256)
def plan_for(architecture: Architecture) -> Plan | None:
    """None for a readout that has to go layer by layer."""
    normed = any(isinstance(layer, Conv) and layer.batch_norm for layer in architecture.layers)
    return None if normed else Plan(architecture)


def spaced(width: int) -> int:
    """Room for a row, such that rows start on cache lines and fall in different cache sets."""
    return (-(-width // LANES) + 5) * LANES


def outputs(plan: Plan, p: Parameters, fields: np.ndarray) -> np.ndarray:
    """For a small head."""
    count = len(fields)
    out = np.empty((count, plan.architecture.outputs), np.float32)
    memory = scratch(min(count, plan.shard) * plan.starts[-1])
    weights = plan.pack(p)[None], matrix(p[HEAD_WEIGHTS])
    _outputs(plan=plan)((matrix(fields), *weights, out, memory, count))
    return out


@kernel
def _outputs(
    fields: Pointer,
    packed: Pointer,
    weights: Pointer,
    out: Pointer,
    memory: Pointer,
    count: Index,
    *,
    plan: Plan,
) -> None:
    for first in loop(0, count, plan.shard):
        shard = Shard(plan, packed, memory, lesser(plan.shard, count - first))
        shard.forward(fields.row(first), shard.values[-1])
        shard.small_head(shard.values[-1], weights, out.row(first))
        shard.add_bias(out.row(first))


class Shard:
    """Writes the layers for some samples. values[i] enters layer i."""

    def __init__(self, plan: Plan, packed: Pointer, memory: Pointer, count: Index) -> None:
        self.plan, self.packed, self.count = plan, packed, count
        self.layers, self.extents = plan.architecture.layers, list(plan.architecture.extents())
        self.values = [memory.in_rows(plan.starts[-1]) + start for start in plan.starts[:-1]]

    def forward(self, fields: Pointer, features: Pointer) -> None:
        values = [fields, *self.values[1:-1], features]
        for i, layer in enumerate(self.layers):
            (channels, dim), store = self.extents[i], activating(values[i + 1], self._activation(i))
            if isinstance(layer, Pool):
                pool.choose(layer.kind, 1 << dim, channels, values[i], store, self.count)
            else:
                shape = conv.Shape(dim, channels, layer.channels)
                conv.convolve(shape, values[i], *self._own(self.packed, i), store, self.count)

    def small_head(self, features: Pointer, weights: Pointer, out: Pointer) -> None:
        outputs, size = self.plan.architecture.outputs, self.plan.widths[-1]
        head.dots(outputs, head.dot_width(size), features, weights, out, self.count, size)

    def add_bias(self, out: Pointer) -> None:
        bias = self.packed + self._start(HEAD, "bias")
        for s in loop(self.count):
            for k, width in spans(0, self.plan.architecture.outputs):
                out.row(s).store(k, out.row(s).load(k, width) + bias.load(k, width))

    def at_features(self, features: Pointer, column: Int = 0) -> Store:
        """Takes the gradient at the features from that column on, to start `backward`."""
        activation = self._activation(len(self.layers) - 1)
        return sloping(features + column, self.values[-1] + column, activation)

    def backward(self, gradients: Pointer) -> None:
        """Each gradient replaces the values that it is at. `gradients` are packed."""
        for i, layer in reversed(list(enumerate(self.layers))):
            (channels, dim), x, g = self.extents[i], self.values[i], self.values[i + 1]
            store = sloping(x, x, self._activation(i - 1)) if i > 0 else None
            if isinstance(layer, Conv):
                shape = conv.Shape(dim, channels, layer.channels)
                conv.correlate(shape, x, g, *self._own(gradients, i), self.count)
                if store:
                    weights, _ = self._own(self.packed, i)
                    conv.convolve(shape, g, weights, None, store, self.count, backward=True)
            elif store:
                pool.share_out(layer.kind, 1 << dim, channels, x, g, store, self.count)

    def _activation(self, i: int) -> Activation:
        layer = self.layers[i]
        return layer.activation if isinstance(layer, Conv) else "none"

    def _start(self, i: int, name: str) -> int:
        return self.plan.places[i, name].start

    def _own(self, packed: Pointer, i: int) -> tuple[Pointer, Pointer | None]:
        """A conv's kernel and bias."""
        biased = (i, "bias") in self.plan.places
        return packed + self._start(i, "kernel"), packed + self._start(
            i, "bias"
        ) if biased else None
