"""The closed loop as one more method, for the channels that can drive a reservoir together."""

import warnings

import numpy as np

from ...backends import Backend
from ...base.errors import ExtrapolationWarning
from .entry import Entry
from .known import RESERVOIR
from .loop import Loop

LEAST_LOOP = 100  # steps that a closed loop needs
WORTH_A_LOOP = 200  # and from which one is tried unasked


def close_loop(backend: Backend, entries: list[Entry]) -> list[str]:
    """Forecast with the reservoir alone. This and the next give their notes."""
    if len({entry.span for entry in entries}) > 1:
        raise ValueError("a closed loop needs channels that all start and end at the same step")
    if (count := len(entries[0].channel.y)) < LEAST_LOOP:
        raise ValueError(f"a closed loop needs {LEAST_LOOP} steps or more, and there are {count}")
    for entry in entries:
        entry.trials.misses.clear()
    return _Together(backend, entries).add_loop(alone=True)


def try_loop(backend: Backend, entries: list[Entry]) -> list[str]:
    """Add the reservoir if a small one beats the linear methods, for the longest channels."""
    if not (entries := [e for e in entries if not (e.readouts or e.channel.sparse)]):
        return []
    span = max((entry.span for entry in entries), key=lambda span: span[1] - span[0])
    together = _Together(backend, [entry for entry in entries if entry.span == span])
    if len(together.y) >= WORTH_A_LOOP and together.is_promising():
        return together.add_loop(alone=False)
    return []


class _Together:
    """Channels of one span, which drive one reservoir."""

    def __init__(self, backend: Backend, entries: list[Entry]) -> None:
        self.backend, self.entries, self.horizon = backend, entries, entries[0].horizon
        self.y = np.stack([entry.channel.y for entry in entries], axis=1)
        self.origins = np.unique(np.concatenate([entry.trials.origins for entry in entries]))
        self.earlier = self.y[: max(self.origins[0] + 1, LEAST_LOOP // 2)]

    def is_promising(self) -> bool:
        tried = self._tried(Loop.scout(self.backend, self.earlier))
        return any(map(Entry.is_promising, self.entries, tried))

    def add_loop(self, alone: bool) -> list[str]:
        """A loop that diverges is left out of the blend, unless it is all that there is."""
        first = Loop.fit(self.backend, self.earlier, None)
        tried, final = self._tried(first), Loop.fit(self.backend, self.y, first.config)
        forecasts, [astray] = final.forecasts(self.y, np.array([len(self.y) - 1]), self.horizon)
        note = (
            f"the closed loop may have diverged: at step {astray.argmax() + 1} of the forecast it "
            "is past the history's range by more than that range"
        )
        if alone and astray.any():
            warnings.warn(note, ExtrapolationWarning, stacklevel=1)
        if alone or not astray.any():
            for entry, paths, (forecast,) in zip(self.entries, tried, forecasts, strict=True):
                entry.add(RESERVOIR, paths, forecast)
        return [note if alone else f"{note}, so it is left out"] if astray.any() else []

    def _tried(self, loop: Loop) -> list[np.ndarray]:
        """The loop's paths from each channel's origins."""
        paths, _ = loop.forecasts(self.y, self.origins, self.horizon)
        pairs = zip(self.entries, paths, strict=True)
        return [own[np.searchsorted(self.origins, entry.trials.origins)] for entry, own in pairs]
