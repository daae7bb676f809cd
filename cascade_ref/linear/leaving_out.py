"""Each kept row's error under the fit that leaves it out, with all of its group.

With residuals r, row weights W and the hat matrix H, a group's errors are (I − H W)⁻¹ r on its own
block. For a row alone that is r / (1 − w h). H = U Uᵀ + 1 / count, with the bias's term last.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data import ALONE, Sample

LEAST_SLACK = 1e-12


class Fit(NamedTuple):
    penalty: float
    coefficients: Any  # for the `weights` of the problem that made it
    misses: np.ndarray  # (rows, outputs): target less prediction, when left out


@dataclass(frozen=True)
class LeavingOut:
    weights: np.ndarray
    count: float  # the total weight of all rows, kept or not
    blocks: list[np.ndarray]  # for each size of group, the (groups, size) rows

    @classmethod
    def of(cls, rows: Sample, count: float) -> "LeavingOut":
        grouped = np.flatnonzero(rows.groups != ALONE)
        grouped = grouped[np.argsort(rows.groups[grouped], kind="stable")]
        _, starts, sizes = np.unique(rows.groups[grouped], return_index=True, return_counts=True)
        if len(sizes) == 1 and sizes[0] == len(rows):  # nothing would be left to fit
            return cls(rows.weights, count, [])
        shared = np.unique(sizes[sizes > 1])
        blocks = [grouped[starts[sizes == size, None] + np.arange(size)] for size in shared]
        return cls(rows.weights, count, blocks)

    def misses(
        self,
        residuals: np.ndarray,
        leverages: np.ndarray,
        products: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """`leverages` is the diagonal of U Uᵀ, and `products(block)` its square blocks."""
        slack = 1 - self.weights * (leverages + 1 / self.count)
        misses = residuals / np.maximum(slack, LEAST_SLACK)[:, None]
        for block in self.blocks:
            hat = (products(block) + 1 / self.count) * self.weights[block][:, None, :]
            slacks = (1 + LEAST_SLACK) * np.eye(block.shape[1]) - hat
            misses[block] = np.linalg.solve(slacks, residuals[block])
        return misses

    def shares(self) -> np.ndarray:
        """The share of all the weight that goes out with each row."""
        shares = self.weights / self.count
        for block in self.blocks:
            shares[block] = shares[block].sum(axis=1, keepdims=True)
        return shares
