"""All that is known of a history's steps and of those to come, as groups of columns."""

from dataclasses import dataclass, field

import numpy as np

from ...backends import Backend
from ...data import ColumnCoder
from ..dynamics.network import EchoStateNetwork
from .days import Days
from .effects import Group
from .history import History
from .response import bent, network_for, states_of
from .seasons import has_room
from .ticks import weekdays

HOLIDAYS, INPUTS, MONTH_DAYS, RESERVOIR = "holidays", "inputs", "days of the month", "reservoir"
# The standard errors by which a group must help. One that nobody asked for needs more.
ASKED, UNASKED = 0.7, 1.5
LEAST_CURVED = 100  # steps, from which the reservoir is tried
HARMONICS = 2


@dataclass(frozen=True)
class Driven:
    """The reservoir's run over the inputs and the calendar."""

    coder: ColumnCoder
    network: EchoStateNetwork
    inputs: np.ndarray
    calendar: np.ndarray
    states: np.ndarray


@dataclass(frozen=True)
class Known:
    groups: dict[str, Group] = field(default_factory=dict)  # in the order in which they are tried
    driven: Driven | None = None

    @classmethod
    def of(
        cls, backend: Backend, history: History, times: np.ndarray, holidays: str | None
    ) -> "Known":
        """`times` are those of the history and the forecast."""
        groups, days, off = {}, None, None
        if history.calendar is not None:
            days = Days.of(history.zone.local(times) if history.zone else times)
        if holidays is not None:
            if days is None:
                raise ValueError("holidays need a history with dates")
            columns, off = days.holidays(holidays)
            groups[HOLIDAYS] = Group(columns, ASKED)
        driven = _driven(backend, history, times, days, off)
        if driven:
            drives = np.hstack([driven.inputs, driven.calendar])
            groups[INPUTS] = Group(bent(driven.network, drives, driven.inputs.shape[1]), ASKED)
        if days and (month_days := days.of_the_month()) is not None:
            groups[MONTH_DAYS] = Group(month_days, UNASKED)
        if driven and len(history.values) >= LEAST_CURVED:
            groups[RESERVOIR] = Group(driven.states, ASKED)
        return cls(groups, driven)


def _driven(
    backend: Backend, history: History, times: np.ndarray, days: Days | None, off: np.ndarray | None
) -> Driven | None:
    count, rows = len(history.values), history.inputs
    coder = rows and rows.coder(times[:count][~np.isnan(history.values).all(axis=1)])
    if not (rows and coder) or not (inputs := rows.coded(coder, times)).shape[1]:
        return None
    calendar: list[np.ndarray] = [np.empty((len(times), 0))]
    if days and history.calendar:
        steps = np.arange(len(times))
        if history.zone:
            steps = np.rint((history.zone.local(times) - times[0]) / np.median(np.diff(times)))
        calendar += [_phases(steps, p) for p in history.calendar.seasons if has_room(count, p)]
        if days.span == 1:
            calendar.append((weekdays(days.dates) >= 5)[:, None] if off is None else off)
    drives = np.hstack([inputs, *calendar])
    network = network_for(drives[:count])
    return Driven(coder, network, inputs, np.hstack(calendar), states_of(backend, network, drives))


def _phases(steps: np.ndarray, period: float) -> np.ndarray:
    angles = 2 * np.pi / period * steps[:, None] * np.arange(1, HARMONICS + 1)
    return np.hstack([np.sin(angles), np.cos(angles)]).round(9)
