"""Backends whose arrays live on an accelerator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .backend import Backend
from .spec.arrays import Array
from .spec.optimiser import Step


@dataclass(frozen=True)
class DeviceBackend(Backend):
    """Any array-API namespace and device. A chunk goes through whole, on the calling thread."""

    device: Any = None

    def owns(self, data: object) -> bool:
        return getattr(data, "device", "") == self.device and not isinstance(data, np.ndarray)

    def asarray(self, array: Array, dtype: Any = None) -> Array:
        return self.xp.asarray(array, dtype=dtype, device=self.device)

    def to_host(self, array: Array) -> np.ndarray:
        if isinstance(array, np.ndarray):
            return array
        return np.from_dlpack(array.to_device(self.xp.asarray(0).device))

    def stage_rows(self, count: int, size: int, footprint: int, work: int) -> int:
        return count

    def network_rows(self, count: int, width: int) -> int:
        return count

    def head(self, features: Array, weights: Array) -> Array:
        return self.kernels.head(features, weights)

    def head_step(
        self, features: Array, gradient: Array, weights: Array, moments: list[Array], step: Step
    ) -> Array:
        return self.kernels.head_step(features, gradient, weights, moments, step)
