"""A readout's parameters and optimiser state, in whichever memory they were made."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..backends import HOST, Backend, Memory
from ..base import checks
from ..config import ReadoutConfig
from ..spec.arrays import Array, to_float32
from ..spec.layers import Architecture, Parameters, initial_parameters
from ..spec.optimiser import Step
from ..spec.step import Batch, Moments, initial_moments


@dataclass
class Network:
    """Training works on a copy, so a network that has been handed out never changes."""

    architecture: Architecture
    parameters: Parameters
    moments: Moments = field(default_factory=dict)
    steps: int = 0
    memory: Memory = HOST
    elsewhere: tuple[Memory, Parameters] | None = None  # a copy for the last other memory used

    @classmethod
    def initial(cls, backend: Backend, architecture: Architecture, seed: int) -> "Network":
        # Weights, two moments, the best epoch's copy, and a gradient.
        checks.require_memory(20 * architecture.weight_count, "training this readout")
        return cls(architecture, initial_parameters(architecture, seed, backend.kernels.words))

    @classmethod
    def from_weights(cls, architecture: Architecture, weights: np.ndarray) -> "Network":
        """From one flat vector, in the order of an HCNW file."""
        if weights.shape != (architecture.weight_count,):
            raise ValueError(
                f"this readout has {architecture.weight_count} weights, got shape {weights.shape}"
            )
        if not (np.abs(weights) <= checks.FLOAT32_MAX).all():
            raise ValueError("the weights must be finite, but hold NaN or infinity")
        shapes = architecture.shapes()
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        pieces = np.split(weights.astype(np.float32), ends[:-1])
        parameters = {key: p.reshape(shapes[key]) for key, p in zip(shapes, pieces, strict=True)}
        if any((p < 0).any() for (_, name), p in parameters.items() if name == "variance"):
            raise ValueError("the weights hold a negative batch-norm variance")
        return cls(architecture, parameters)

    def weights(self) -> np.ndarray:
        """Every parameter in one flat vector on the host."""
        return np.concatenate([self.memory.to_host(p).ravel() for p in self.parameters.values()])

    def copy_for_training(self, memory: Memory, config: ReadoutConfig) -> "Network":
        parameters = {key: self._copy(p, memory) for key, p in self.parameters.items()}
        moments = self.moments or initial_moments(parameters, config.optimiser)
        moments = {key: [self._copy(m, memory) for m in own] for key, own in moments.items()}
        return Network(self.architecture, parameters, moments, self.steps, memory)

    def placed(self, memory: Memory) -> Parameters:
        """The parameters in that memory."""
        if memory == self.memory:
            return self.parameters
        elsewhere = self.elsewhere
        if elsewhere is None or elsewhere[0] != memory:
            parameters = {key: self._copy(p, memory) for key, p in self.parameters.items()}
            memory.wait()
            self.elsewhere = elsewhere = memory, parameters
        return elsewhere[1]

    @cached_property
    def working_width(self) -> int:
        """What sizes a chunk of `outputs`. Many outputs should stay in cache until used."""
        return max(self.architecture.widest // 2, 3 * self.architecture.outputs)

    def outputs(self, backend: Backend, fields: Array) -> Array:
        return backend.outputs(self.architecture, self.placed(backend.memory), fields)

    def train(
        self,
        backend: Backend,
        config: ReadoutConfig,
        examples: Batch,
        rows: np.ndarray,
        size: int,
        rate: float,
    ) -> None:
        """A step on each `size` of the given rows in turn."""
        decay, momentum = to_float32(config.weight_decay), to_float32(config.momentum)
        step = Step(config.optimiser, rate, decay, momentum, self.steps + 1)
        state = self.architecture, self.parameters, self.moments
        backend.train_steps(*state, examples, rows, size, step)
        self.steps += math.ceil(len(rows) / size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only host arrays, so that a pickle made on a GPU opens on a machine without one."""
        to_host = self.memory.to_host
        parameters = {key: to_host(p) for key, p in self.parameters.items()}
        moments = {key: list(map(to_host, own)) for key, own in self.moments.items()}
        return Network, (self.architecture, parameters, moments, self.steps)

    def _copy(self, array: Array, memory: Memory) -> Array:
        return memory.copy(array if memory.on_accelerator(array) else self.memory.to_host(array))
