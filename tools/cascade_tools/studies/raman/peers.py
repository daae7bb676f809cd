"""The classical methods of pybaselines, tuned with the truth in hand."""

import importlib.util
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

MISSING = "the comparison needs pybaselines: pip install pybaselines"
# (spectra, settings that go on): every setting is tried on a few spectra, the best on them all.
ROUNDS = ((3, 16), (10, 4), (None, 1))


@dataclass(frozen=True)
class Peer:
    method: str
    options: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.method}({', '.join(f'{k}={v:.3g}' for k, v in self.options.items())})"

    def baselines(self, axis: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        from pybaselines import Baseline

        method = getattr(Baseline(axis), self.method)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # poor settings fail to converge, and say so
            return np.array([method(spectrum, **self.options)[0] for spectrum in spectra])


def available() -> bool:
    return importlib.util.find_spec("pybaselines") is not None


def candidates(points: int) -> Iterator[Peer]:
    """Stiffness and windows follow the number of points, so that any length gets the same range."""
    lam = 10.0 ** np.arange(3, 8.1, 0.5) * (points / 1000) ** 4
    windows = sorted({max(2, round(points * share)) for share in (0.01, 0.02, 0.03, 0.05, 0.08)})
    grids: dict[str, dict[str, Any]] = {
        "asls": {"lam": lam[::2], "p": (0.001, 0.01, 0.05)},
        "airpls": {"lam": lam[::2]},
        "arpls": {"lam": lam},
        "aspls": {"lam": 10 * lam},
        "iarpls": {"lam": lam[::2]},
        "drpls": {"lam": lam[::2]},
        "psalsa": {"lam": lam[::2], "p": (0.05, 0.5)},
        "derpsalsa": {"lam": lam[::2]},
        "mixture_model": {"lam": 10.0 ** np.arange(-1, 5)},
        "fabc": {"lam": lam[::2]},
        "imodpoly": {"poly_order": (3, 5, 7, 10)},
        "snip": {"max_half_window": windows, "decreasing": (1,), "smooth_half_window": (3, 8)},
        "mor": {"half_window": windows},
    }
    for method, grid in grids.items():
        for values in itertools.product(*grid.values()):
            yield Peer(method, dict(zip(grid, values, strict=True)))


def best_peer(
    points: int, error: Callable[[Peer, slice], float], methods: tuple[str, ...] | None = None
) -> tuple[Peer, float]:
    """The setting with the least `error(peer, which spectra)`, and that error on all of them."""
    if not available():
        raise ValueError(MISSING)

    def tried(peer: Peer, count: int | None) -> float:
        try:
            return float(np.nan_to_num(error(peer, slice(count)), nan=np.inf))
        except np.linalg.LinAlgError:  # too stiff a setting can leave its system singular
            return np.inf

    peers = [peer for peer in candidates(points) if methods is None or peer.method in methods]
    for count, kept in ROUNDS:
        errors = np.array([tried(peer, count) for peer in peers])
        peers = [peers[i] for i in np.argsort(errors)[:kept]]
    return peers[0], float(errors.min())
