"""Many series in long form: each is forecast alone, on all the cores."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ...backends import Backend, BackendChoice, serial_blas
from ...base import Archive, Arrays, BackendUnavailableError, Header, from_json, pack, unpack
from ...data import Progress
from .forecast import Forecast
from .history import History
from .intake import read_inputs
from .labels import Key

Result = TypeVar("Result")
Job: TypeAlias = Callable[[Backend, History], Result]

PROCESS_SECONDS = 3  # of work that is left, from which it pays to start processes


@dataclass(frozen=True)
class ManyForecasts:
    by: list[str]
    parts: dict[Key, Forecast]
    notes: list[str]  # on the whole table, and on the series that were left out

    @property
    def all_notes(self) -> list[str]:
        own = (f"{name_of(key)}: {note}" for key, part in self.parts.items() for note in part.notes)
        return [*self.notes, *own]

    def given(self, backend: Callable[[], Backend], X: Any) -> list[Forecast]:
        """Each series' forecast for its own rows of X."""
        inputs, groups = None, {}
        if X is not None:
            inputs = read_inputs(X, next(iter(self.parts.values())).labels, self.by)
            if inputs.keys is None:
                raise ValueError(f"X must have the columns {self.by}, to tell its series apart")
            groups = inputs.groups()
        found = []
        for key, part in self.parts.items():
            own = None if inputs is None else inputs.take(groups.get(key, np.empty(0, np.intp)))
            try:
                found.append(part.given(backend, own))
            except ValueError as error:
                raise ValueError(f"{name_of(key)}: {error}") from None
        return found

    def dressed(self, values: Sequence[np.ndarray]) -> Any:
        """Each series' (horizon, channels) values as one frame, of the history's library.

        A history that came from none gets a dict of arrays.
        """
        import narwhals

        first = next(iter(self.parts.values()))
        labels, horizon = first.labels, len(first.steps)
        if labels.library is None:
            return dict(zip(self.parts, values, strict=True))
        keys = zip(self.by, zip(*self.parts, strict=True), strict=True)
        columns: dict[Any, Any] = {
            name: [k for k in own for _ in range(horizon)] for name, own in keys
        }
        steps = np.concatenate([part.labelled_steps for part in self.parts.values()])
        when = labels.date_columns[0] if len(labels.date_columns) == 1 else "date"
        columns[when if first.dated else "step"] = labels.index(steps) if labels.pandas else steps
        columns |= dict(zip(labels.names or (), np.concatenate(values).T, strict=True))
        library: Any = labels.library
        return narwhals.from_dict(columns, backend=library).to_native()

    def to_archive(self) -> Archive:
        packed = [pack(part, f"{k}.") for k, part in enumerate(self.parts.values())]
        header = {"by": self.by, "notes": self.notes, "keys": list(map(list, self.parts))}
        arrays = {name: array for _, own in packed for name, array in own.items()}
        return header | {"series": [own for own, _ in packed]}, arrays

    @classmethod
    def from_archive(cls, header: Header, arrays: Arrays) -> "ManyForecasts":
        keys = from_json(list[tuple[str | int | float | bool]], header["keys"], "keys")
        parts = [unpack(Forecast, own, arrays, f"{k}.") for k, own in enumerate(header["series"])]
        by, notes = (from_json(list[str], header[name], name) for name in ("by", "notes"))
        if {len(key) for key in keys} != {len(by)}:
            raise ValueError("its keys do not match its columns")
        return cls(by, dict(zip(keys, parts, strict=True)), notes)


def name_of(key: Key) -> str:
    return ", ".join(map(str, key))


def for_each(
    backend: Backend,
    job: Job[Result],
    histories: Mapping[Key, History | str],
    progress: Progress | None,
    if_none: type[ValueError] = ValueError,
) -> tuple[dict[Key, Result], list[str]]:
    """The results, and a note on each series that could not be read or done."""
    readable = {key: one for key, one in histories.items() if isinstance(one, History)}
    outcomes: dict[Key, Any] = dict(histories)
    for done, (key, outcome) in enumerate(
        zip(readable, _outcomes(backend, job, list(readable.values())), strict=True), 1
    ):
        outcomes[key] = outcome
        if progress:
            progress(done, len(readable))
    failures = [f"{name_of(k)} is left out: {v}" for k, v in outcomes.items() if isinstance(v, str)]
    if len(failures) == len(outcomes):
        raise if_none(f"no series is usable. {''.join(failures[:1])}")
    return {key: value for key, value in outcomes.items() if not isinstance(value, str)}, failures


def _outcomes(
    backend: Backend, job: Job[Result], histories: list[History]
) -> Iterator[Result | str]:
    """One series is many small steps in Python, so threads would only wait for each other."""
    import joblib

    cores = backend.scheduler.threads
    seconds: list[float] = []
    for done, history in enumerate(histories):
        if (
            cores > 1
            and done > 2
            and np.median(seconds) * (len(histories) - done) > PROCESS_SECONDS
        ):
            choice = BackendChoice.for_worker(backend)
            calls = (joblib.delayed(_in_worker)(choice, job, one) for one in histories[done:])
            yield from joblib.Parallel(cores, return_as="generator", max_nbytes=None)(calls)
            return
        start = time.perf_counter()
        yield _outcome(backend, job, history)
        seconds = [*seconds[-8:], time.perf_counter() - start]


def _in_worker(choice: BackendChoice, job: Job[Result], history: History) -> Result | str:
    with serial_blas():
        return choice.run(lambda: _outcome(choice.get(), job, history))


def _outcome(backend: Backend, job: Job[Result], history: History) -> Result | str:
    try:
        return job(backend, history)
    except BackendUnavailableError:
        raise
    except ValueError as error:
        return str(error)
