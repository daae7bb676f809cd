"""The readout's architecture: its layers, the shapes of its parameters, and their first values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from .activation import Activation
from .arrays import Array, array_namespace, to_float32
from .pool import PoolKind
from .random import float_draws
from .twister import MT32, Words, first_words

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
                if layer.bias:
                    shapes[i, "bias"] = (layer.channels,)
                if layer.batch_norm:
                    for name in ("gamma", "beta", *RUNNING):
                        shapes[i, name] = (layer.channels,)
        shapes[HEAD, "weights"] = (self.outputs, last_channels << last_dim)
        shapes[HEAD, "bias"] = (self.outputs,)
        return shapes

    @property
    def widest(self) -> int:
        """The most values that one sample has at any layer."""
        return max(channels << dim for channels, dim in self.extents())

    @property
    def weight_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes().values())


def initial_parameters(
    architecture: Architecture, seed: int, words: Words = first_words
) -> Parameters:
    """Kernels and then the head are draws on (−s, s) from one stream, with s = √(6 / fan).

    γ and the running variance start at 1, and everything else at 0.
    """
    unused = words(MT32, seed, architecture.weight_count)
    xp = array_namespace(unused)
    parameters = {}
    for (i, name), shape in architecture.shapes().items():
        if name in DECAYED:
            layer = None if i == HEAD else architecture.layers[i]
            s = math.sqrt(to_float32(6 / _fan(shape, layer)))
            used, unused = unused[: math.prod(shape)], unused[math.prod(shape) :]
            parameters[i, name] = xp.reshape(float_draws(used, -s, s), shape)
        elif name in ("gamma", "variance"):
            parameters[i, name] = xp.ones(shape, dtype=xp.float32)
        else:
            parameters[i, name] = xp.zeros(shape, dtype=xp.float32)
    return parameters


def _fan(shape: tuple[int, ...], layer: Layer | None) -> int:
    """Fan in plus fan out; but fan in alone for a rectified conv with several input channels."""
    outputs, inputs, *taps = shape
    rectified = isinstance(layer, Conv) and layer.activation in ("relu", "leaky_relu")
    return (inputs if rectified and inputs > 1 else inputs + outputs) * math.prod(taps)
