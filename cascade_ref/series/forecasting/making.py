"""Making a forecast: every method is backtested, refitted to the whole history, and blended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np

from ...backends import Backend
from .channel import PowerTransform, Seasons
from .entry import MOST_STEPS, Brief, Entry
from .forecast import Forecast
from .history import LEAST_VALUES, History
from .known import HOLIDAYS, INPUTS, RESERVOIR, Known
from .local_clock import LocalSteps
from .response import Response
from .ticks import DAY, dates_of
from .together import close_loop, try_loop

MOST_HORIZON = 10_000


@dataclass(frozen=True)
class Request:
    horizon: int
    periods: Sequence[float] | None  # by default they are found
    holidays: str | None
    closed_loop: bool
    tries_loop: bool  # as one more method. That takes several times as long as the rest

    @property
    def least_values(self) -> int:
        """A season that is given needs one whole cycle."""
        return max([LEAST_VALUES, *map(ceil, self.periods or ())])


class Compared(NamedTuple):
    """A forecast, and simpler ones in the data's units, which may repeat the history."""

    forecast: Forecast
    naive: np.ndarray
    linear: np.ndarray


def make_forecast(backend: Backend, history: History, request: Request) -> Compared:
    left_out = _shortfalls(history, request)
    width, horizon = history.values.shape[1], request.horizon
    channels = [j for j in range(width) if j not in left_out]
    firsts = (np.flatnonzero(~np.isnan(history.values[:, j]))[-MOST_STEPS:][0] for j in channels)
    skipped = int(min(firsts))
    recent, times = history.last(len(history.values) - skipped), history.through(horizon)[skipped:]
    known = Known() if request.closed_loop else Known.of(backend, recent, times, request.holidays)
    local = LocalSteps.of(recent, times)
    brief = _brief(recent, request, known, local)
    values = recent.values[local.sources[: local.count]]
    entries = {j: Entry(backend, values[:, j], brief) for j in channels}
    notes = history.remarks(channels) + [f"{why}, so it is left out" for why in left_out.values()]
    if request.closed_loop:
        notes += close_loop(backend, list(entries.values()))
    elif request.tries_loop:
        notes += try_loop(backend, list(entries.values()))
    curves, naive = np.ones((5, horizon, width)), np.full((horizon, width), np.nan)
    for j, entry in entries.items():
        curves[:, :, j] = _curves(entry, known, local)
        naive[:, j] = entry.naive(values[:, j])[local.picks]
        notes += _remarks(history, request, j, entry, skipped + local.sources[entry.odd])
    centre, spread, freedom, shares, linear = curves
    each = [entries.get(j) for j in range(width)]
    forecast = Forecast(
        centre,
        spread,
        freedom,
        steps=history.future(horizon).astype(np.int64),
        dated=history.times is not None,
        scales=[e.channel.scale if e else PowerTransform(1, 1, signed=True) for e in each],
        labels=history.labels,
        seasons=[sorted(e.channel.periods) if e else [] for e in each],
        weights=[{k: float(w.mean()) for k, w in e.shares().items()} if e else {} for e in each],
        notes=notes,
        lifts=[e.lift() if e else 1.0 for e in each],
        left_out=list(left_out),
        effects=[list(e.readouts) if e else [] for e in each],
        takes_inputs=history.inputs is not None,
        response=_response(recent, known, each, shares, times),
    )
    return Compared(forecast, naive, forecast.in_units(linear))


def _shortfalls(history: History, request: Request) -> dict[int, str]:
    found = history.shortfalls(request.least_values)
    for j, gap in enumerate(np.isfinite(history.values[::-1]).argmax(axis=0).tolist()):
        if request.horizon + gap > MOST_HORIZON and j not in found:
            found[j] = (
                f"{history.name(j)} ends in {gap:,} empty steps, and a forecast goes at most "
                f"{MOST_HORIZON:,} past the last value"
            )
    if found and (request.closed_loop or len(found) == history.values.shape[1]):
        raise ValueError(next(iter(found.values())))
    return found


def _brief(history: History, request: Request, known: Known, local: LocalSteps) -> Brief:
    runs = {1}
    if history.times is not None and np.median(np.diff(history.times)) <= DAY:
        day = int(np.median(np.unique(dates_of(history.times, "D"), return_counts=True)[1]))
        runs.add(2 * day)  # as at Christmas
    return Brief(
        local.horizon,
        Seasons(request.periods, history.calendar.seasons if history.calendar else None),
        {k: replace(g, columns=g.columns[local.sources]) for k, g in known.groups.items()},
        sorted(runs),
        request.closed_loop,
    )


def _curves(entry: Entry, known: Known, local: LocalSteps) -> np.ndarray:
    """The entry's at the forecast's steps, with the effects that no later X can change."""
    curves = entry.curves()[:, -local.horizon :][:, local.picks]
    centre, _, _, share, linear = curves
    for name, readouts in entry.readouts.items():
        plain, curved = readouts @ known.groups[name].columns[-len(local.picks) :].T
        linear += plain
        if name not in (INPUTS, RESERVOIR):
            centre += plain + share * (curved - plain)
    return curves


def _response(
    history: History,
    known: Known,
    entries: Sequence[Entry | None],
    shares: np.ndarray,
    times: np.ndarray,
) -> Response | None:
    if (driven := known.driven) is None or history.inputs is None:
        return None
    count, width = len(history.values), known.groups[INPUTS].columns.shape[1]
    readouts = np.zeros((len(entries), 2, width + driven.states.shape[1]))
    for own, entry in zip(readouts, entries, strict=True):
        for name, place in {INPUTS: slice(width), RESERVOIR: slice(width, None)}.items():
            own[:, place] = entry.readouts.get(name, 0) if entry else 0
    if not readouts.any():
        return None
    return Response(
        driven.coder,
        replace(driven.network),  # without its compiled runs, which no process can send
        driven.states[count - 1],
        driven.calendar[count:],
        readouts,
        shares,
        driven.inputs[count:],
        history.inputs.lacking(driven.coder, times[count:]),
    )


def _remarks(
    history: History, request: Request, channel: int, entry: Entry, odd: np.ndarray
) -> list[str]:
    name, remarks = history.name(channel), []
    if len(odd):
        last = f"{history.values[odd[-1], channel]:g} at {history.place(odd[-1])}"
        remarks.append(
            f"{name} has {len(odd)} odd value(s) near its end, the last {last}; the forecast "
            "takes that as passing, and not as a new level"
        )
    if history.inputs is not None and entry.readouts.keys().isdisjoint({INPUTS, RESERVOIR}):
        remarks.append(f"the inputs did not help to forecast {name}, and are not used")
    if request.holidays is not None and HOLIDAYS not in entry.readouts:
        remarks.append(f"the holidays did not help to forecast {name}, and are not used")
    return remarks
