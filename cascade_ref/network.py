"""A readout's parameters and optimiser state, and its forward pass and training step by shards."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from . import checks
from .backend import Backend, slices
from .config import ReadoutConfig
from .spec.arrays import Array, single
from .spec.batch_norm import running
from .spec.head import output_gradient
from .spec.layers import DECAYED, HEAD, RUNNING, Architecture, Key, Parameters, initial_parameters
from .spec.network import Record, backward, forward
from .spec.optimiser import MOMENT_COUNT, Step


@dataclass
class Network:
    architecture: Architecture
    parameters: Parameters
    moments: dict[Key, list[Array]] = field(default_factory=dict)
    steps: int = 0

    @classmethod
    def initial(cls, architecture: Architecture, seed: int) -> "Network":
        # Weights, two moments, the best epoch's copy, and a gradient.
        checks.require_memory(20 * architecture.weight_count, "training this readout")
        return cls(architecture, initial_parameters(architecture, seed, np))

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

    def weights(self, backend: Backend) -> np.ndarray:
        """Every parameter in one flat vector on the host."""
        return np.concatenate([backend.to_host(p).ravel() for p in self.parameters.values()])

    def on(self, backend: Backend) -> "Network":
        """A copy of this network, with its arrays on `backend`."""

        def move(array: Array) -> Array:
            if not (isinstance(array, np.ndarray) or backend.owns(array)):
                raise ValueError(
                    "this model's weights are on a GPU, which a forked process cannot use: start "
                    "processes with the 'spawn' method, or load a saved copy of the model in each"
                )
            return backend.copy(array)

        parameters = {key: move(p) for key, p in self.parameters.items()}
        moments = {key: [move(m) for m in pair] for key, pair in self.moments.items()}
        backend.wait()
        return Network(self.architecture, parameters, moments, self.steps)

    @cached_property
    def width(self) -> int:
        """The most values that one sample has at any layer."""
        return max(channels << dim for channels, dim in self.architecture.extents())

    def chunk_rows(self, backend: Backend) -> int:
        """Rows for one call of `outputs`. Many outputs should stay in cache until they are used."""
        return backend.chunk_rows(max(self.width // 2, 3 * self.architecture.outputs))

    def outputs(self, backend: Backend, fields: Array) -> Array:
        """Predict for a chunk of fields."""
        weights, count = self.parameters[HEAD, "weights"], fields.shape[0]
        rows = backend.network_rows(count, self.width)

        def features(shard: Array) -> Array:
            return forward(self.architecture, self.parameters, shard, False, backend.kernels)[0]

        if weights.shape[0] <= 64:  # a small head is applied while the shard is still in cache
            outputs = backend.map_rows(
                lambda shard: backend.kernels.head(features(shard), weights), fields, rows
            )
        else:
            outputs = backend.head(backend.map_rows(features, fields, rows), weights)
        return outputs + self.parameters[HEAD, "bias"]

    def step(
        self,
        backend: Backend,
        config: ReadoutConfig,
        batch: tuple[Array, Array],
        rate: float,
        class_weights: Array | None,
    ) -> None:
        """One optimiser step on a batch of (fields, targets)."""
        assert config.task is not None
        (fields, targets), kernels, p = batch, backend.kernels, self.parameters
        count = fields.shape[0]
        shards = slices(count, backend.network_rows(count, self.width))

        def ahead(part: slice) -> tuple[Array, list[Record]]:
            return forward(self.architecture, p, fields[part, :], True, kernels)

        def back(i: int) -> Parameters:
            return backward(self.architecture, p, passes[i][1], at_features[shards[i], :], kernels)

        passes = backend.map(ahead, shards)
        features = backend.join([features for features, _ in passes])
        outputs = backend.head(features, p[HEAD, "weights"]) + p[HEAD, "bias"]
        at_outputs = output_gradient(outputs, targets, config.task, class_weights)

        self.steps += 1
        decay, momentum = single(config.weight_decay), single(config.momentum)
        step = Step(config.optimiser, rate, decay, momentum, self.steps)
        moments = self._moments(backend, (HEAD, "weights"), step)
        at_features = backend.head_step(features, at_outputs, p[HEAD, "weights"], moments, step)

        first, *rest = backend.map(back, range(len(shards)))
        sums = {key: sum((other[key] for other in rest), first[key]) for key in first}
        sums[HEAD, "bias"] = backend.xp.sum(at_outputs, axis=0)
        self._apply(backend, sums, step, count)

    def _apply(self, backend: Backend, sums: Parameters, step: Step, count: int) -> None:
        undecayed = step._replace(decay=0.0)
        for key, total in sums.items():
            if key[1] in RUNNING:
                self.parameters[key] = running(self.parameters[key], total / count)
            else:
                moments = self._moments(backend, key, step)
                rule = step if key[1] in DECAYED else undecayed
                backend.kernels.update(self.parameters[key], moments, total, rule)

    def _moments(self, backend: Backend, key: Key, step: Step) -> list[Array]:
        if key not in self.moments:
            count = MOMENT_COUNT[step.optimiser]
            zeros = backend.xp.zeros_like(self.parameters[key])
            self.moments[key] = [backend.copy(zeros) for _ in range(count)]
        return self.moments[key]
