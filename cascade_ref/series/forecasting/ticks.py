"""Times as whole microseconds since 1970."""

import numpy as np

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 365.25 * DAY
SLACK = 0.25  # of a step: how early or late a date may be, as when a holiday moves a weekly one


def ticks(dates: np.ndarray) -> np.ndarray:
    return dates.astype("datetime64[us]").astype(np.int64)


def dates_of(times: np.ndarray, unit: str) -> np.ndarray:
    """The day ("D"), month ("M") or year ("Y") in which each time falls."""
    return times.astype("datetime64[us]").astype(f"datetime64[{unit}]")


def weekdays(dates: np.ndarray) -> np.ndarray:
    """Of datetime64[D]. Monday is 0, and 1970 began on a Thursday."""
    return (dates.astype(np.int64) + 3) % 7


def show(time: int) -> str:
    return str(np.datetime64(int(time), "us").item()).removesuffix(" 00:00:00")


def rounded_steps(times: np.ndarray, step: float) -> np.ndarray:
    """Each interval is rounded alone, so that a clock's drift does not add up."""
    return np.cumsum(np.rint(np.diff(times, prepend=times[0]) / step).astype(np.int64))
