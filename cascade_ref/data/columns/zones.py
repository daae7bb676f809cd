"""A local clock: how far it is ahead of UTC at any time. Times are microseconds since 1970."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

EPOCH, MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
QUARTER_HOUR = 900_000_000  # no clock changes in between
FIXED = re.compile(r"(?:UTC)?([-+]\d\d:\d\d)")


@dataclass(frozen=True)
class Zone:
    """Known by its name, or else by the offsets that some times had. The last of those holds."""

    name: str | None = None
    seen: tuple[np.ndarray, np.ndarray] | None = None  # sorted times, and the offsets from then on

    @classmethod
    def named(cls, name: str) -> "Zone | None":
        """For a name such as Europe/Berlin or +01:00; None for any other."""
        if fixed := FIXED.fullmatch(name):
            ahead = EPOCH - datetime.fromisoformat(f"1970-01-01T00:00{fixed[1]}")
            return cls(seen=(np.zeros(1, np.int64), np.array([ahead // MICROSECOND])))
        try:
            return cls(ZoneInfo(name).key)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return None

    @classmethod
    def observed(cls, utc: np.ndarray, local: np.ndarray) -> "Zone":
        """From the same datetime64 times on both clocks."""
        known = ~np.isnat(utc)
        times, shown = (t[known].astype("datetime64[us]").astype(np.int64) for t in (utc, local))
        order = np.argsort(times)
        times, offsets = times[order], (shown - times)[order]
        changes = np.diff(offsets, prepend=offsets[:1] + 1) != 0
        return cls(seen=(times[changes], offsets[changes]))

    def offsets(self, times: np.ndarray) -> np.ndarray:
        if self.seen is not None:
            since, offsets = self.seen
            return offsets[np.maximum(np.searchsorted(since, times, side="right") - 1, 0)]
        zone = ZoneInfo(str(self.name))
        quarters, each = np.unique(times // QUARTER_HOUR, return_inverse=True)
        moments = (EPOCH + timedelta(minutes=15 * quarter) for quarter in quarters.tolist())
        ahead = (moment.astimezone(zone).utcoffset() or timedelta() for moment in moments)
        return np.array([offset // MICROSECOND for offset in ahead], np.int64)[each]

    def local(self, times: np.ndarray) -> np.ndarray:
        return times + self.offsets(times)

    def utc(self, local: np.ndarray) -> np.ndarray:
        return local - self.offsets(local - self.offsets(local))
