"""A large ridge problem on the CPU: a float32 factorisation for each of the few penalties tried.

All of them together cost a fraction of one eigendecomposition.
"""

from dataclasses import dataclass, field

import numpy as np

from ..backends import Backend, serial_blas, slices, threads
from ..data import Sample
from .leaving_out import Fit, LeavingOut
from .sums import GramSums

BLOCK = 256  # rows and columns of the factor made at a time
FIRST_PENALTY = 0.03  # of a row's squared length: the middle of what the tuning tables chose
LEAST_PENALTY = 1e-8  # of the sums' trace; below that, float32 rounding is as large
ROUNDING = 1e-5  # of each diagonal entry, added so that dependent columns stay positive definite


@dataclass(frozen=True)
class Cholesky:
    backend: Backend
    leaving: LeavingOut
    sums: GramSums
    x: np.ndarray  # (features, kept rows), centred
    y: np.ndarray  # (kept rows, outputs), centred
    fits: dict[float, Fit | None] = field(default_factory=dict)

    @classmethod
    def of(cls, backend: Backend, kept: Sample, sums: GramSums) -> "Cholesky":
        x = np.subtract(kept.x, sums.mean_x, dtype=np.float32).T
        return cls(backend, LeavingOut.of(kept, sums.count), sums, x, kept.y - sums.mean_y)

    @property
    def mean_x(self) -> np.ndarray:
        return self.sums.mean_x

    @property
    def mean_y(self) -> np.ndarray:
        return self.sums.mean_y

    def weights(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients

    def first_penalty(self) -> float:
        row_weight = float(self.leaving.weights.mean())
        return self._trace * max(FIRST_PENALTY * row_weight / self.sums.count, 2 * LEAST_PENALTY)

    def fit(self, penalty: float) -> Fit | None:
        """None if the penalty is lost in the rounding."""
        if penalty not in self.fits:
            is_seen = penalty > LEAST_PENALTY * self._trace
            self.fits[penalty] = self._fit(penalty) if is_seen else None
        return self.fits[penalty]

    @property
    def _trace(self) -> float:
        """By the median, since a table's direct columns are far larger than the other features."""
        return float(np.median(np.diagonal(self.sums.xx))) * len(self.sums.xx)

    def _fit(self, penalty: float) -> Fit | None:
        from scipy.linalg import cho_solve

        size, rows = self.x.shape
        panels = np.empty((size + rows, size), np.float32)
        panels[:size], panels[size:] = self.sums.xx, self.x.T
        panels[np.arange(size), np.arange(size)] += penalty + ROUNDING * np.diagonal(self.sums.xx)
        with serial_blas():  # SciPy's own may only just have been loaded
            try:
                _factorise(panels, self.backend.scheduler.threads)
            except np.linalg.LinAlgError:
                return None
            factor, u = (panels[:size].T, False), panels[size:]
            weights = cho_solve(factor, self.sums.xy.astype(np.float32), check_finite=False)
        residuals = self.y - self.x.T @ weights
        leverages = np.einsum("ij,ij->i", u, u)
        misses = self.leaving.misses(residuals, leverages, lambda block: u[block] @ u[block].mT)
        return Fit(penalty, weights, misses)


def _factorise(panels: np.ndarray, count: int) -> None:
    """In place, [A; x] becomes [L; x L⁻ᵀ], where A = L Lᵀ. Above L's diagonal is left as it was.

    LAPACK would do it on one thread, where it is a tenth to a fifth quicker. Here nearly all the
    work is products, in bands of rows that threads share without changing a bit, so that on two
    this takes 0.7 to 0.8 of LAPACK's time.
    """
    for columns in slices(panels.shape[1], BLOCK):
        _factorise_block(panels, columns, count)


def _factorise_block(panels: np.ndarray, columns: slice, count: int) -> None:
    from scipy.linalg.lapack import strtri

    done, below = panels[columns, : columns.start], panels[columns.stop :]
    panels[columns, columns] = np.linalg.cholesky(panels[columns, columns] - done @ done.T)
    inverse = strtri(panels[columns, columns], lower=True)[0].T

    def solve(band: slice) -> None:
        rest = below[band, columns] - below[band, : columns.start] @ done.T
        below[band, columns] = rest @ inverse

    threads.run(solve, slices(len(below), 2 * BLOCK), count)
