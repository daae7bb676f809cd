"""The classical methods of pybaselines, tuned with the truth in hand."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...raman.opinion import Peer

# (spectra, settings that go on): every setting is tried on a few spectra, the best on them all.
ROUNDS = ((3, 16), (10, 4), (None, 1))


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
