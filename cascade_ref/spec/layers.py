"""The readout's architecture: its layers, the shapes of its parameters, and their first values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from .activation import Activation
from .arrays import Array, Namespace, single
from .pool import PoolKind
from .random import narrow
from .twister import MT32, Stream

# Keyed by (layer index, name), in the order of an HCNW file. The head's index is HEAD.
Key: TypeAlias = tuple[int, str]
Parameters: TypeAlias = dict[Key, Array]
HEAD = -1
DECAYED = ("kernel", "weights")  # weight decay touches nothing else
RUNNING = ("mean", "variance")  # batch norm's running statistics: stored, but not trained


@dataclass(frozen=True)
class Conv:
    """A convolution, then bias, batch norm and activation."""

    channels: int = 16
    activation: Activation = "tanh"
    batch_norm: bool = False
    bias: bool = True


@dataclass(frozen=True)
class Pool:
    """An antipodal pool."""

    kind: PoolKind = "max"


Layer: TypeAlias = Conv | Pool


@dataclass(frozen=True)
class Architecture:
    dim: int
    input_channels: int
    layers: tuple[Layer, ...]
    outputs: int

    def extents(self) -> Iterator[tuple[int, int]]:
        """The (channels, dim) that enter each layer, and last the head."""
        channels, dim = self.input_channels, self.dim
        for layer in self.layers:
            yield channels, dim
            if isinstance(layer, Conv):
                channels = layer.channels
            else:
                dim -= 1
        yield channels, dim

    def shapes(self) -> dict[Key, tuple[int, ...]]:
        """The shape of every parameter."""
        *entering, (last_channels, last_dim) = self.extents()
        shapes: dict[Key, tuple[int, ...]] = {}
        for i, (layer, (channels, dim)) in enumerate(zip(self.layers, entering, strict=True)):
            if isinstance(layer, Conv):
                shapes[i, "kernel"] = (layer.channels, channels, dim + 1)
                names = ["bias"] * layer.bias + ["gamma", "beta", *RUNNING] * layer.batch_norm
                shapes.update({(i, name): (layer.channels,) for name in names})
        shapes[HEAD, "weights"] = (self.outputs, last_channels << last_dim)
        shapes[HEAD, "bias"] = (self.outputs,)
        return shapes

    @property
    def weight_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes().values())


def initial_parameters(architecture: Architecture, seed: int, xp: Namespace) -> Parameters:
    """Kernels and then the head are narrow draws on (−s, s) from one stream, s = √(6 / fan).

    γ and the running variance start at 1, and everything else at 0.
    """
    stream = Stream(MT32, seed, xp)
    parameters = {}
    for (i, name), shape in architecture.shapes().items():
        if name in DECAYED:
            layer = None if i == HEAD else architecture.layers[i]
            bound = math.sqrt(single(6 / _fan(shape, layer)))
            parameters[i, name] = narrow(stream, shape, -bound, bound)
        else:
            value = 1.0 if name in ("gamma", "variance") else 0.0
            parameters[i, name] = xp.full(shape, value, dtype=xp.float32)
    return parameters


def _fan(shape: tuple[int, ...], layer: Layer | None) -> int:
    """Fan in plus fan out; but fan in alone for a rectified conv with several input channels."""
    outputs, inputs, *taps = shape
    rectified = isinstance(layer, Conv) and layer.activation in ("relu", "leaky_relu")
    return (inputs if rectified and inputs > 1 else inputs + outputs) * math.prod(taps)
