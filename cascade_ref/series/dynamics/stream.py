"""A fitted model that takes one step at a time."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ... import checks
from ...auto.encoder import LIMIT
from ...backends import Backend, BackendChoice
from ...data.arrays import numeric_array, require_finite
from ...data.columns import Frame, as_frame
from ...spec.arrays import Array
from ...storage.archive import naming_damage, read_archive, require_format, stored, write_archive
from ...storage.files import PathLike
from ..estimator import VERSION, Arrays, Header
from .intake import code
from .model import Regressor, read_out

FORMAT = "cascade-ref series stream"


class Stream:
    """From `SeriesRegressor.stream`. Its outputs are those of `predict` on all the steps so far.

    Saving, pickling or copying it keeps its place, and the model with it.
    """

    steps: int  # taken so far
    _carry: Array

    def __init__(self, model: Regressor, backend: Backend) -> None:
        self._model, self._runner = model, model.network.runner(backend)
        self._wiring = model.network.wiring
        self._sources = np.ones(len(self._wiring.matrix), np.float32)
        self._restore(np.zeros((self._runner.depth, self._runner.N), np.float32), 0)

    def step(self, u: Any) -> Any:
        """The output for one step's inputs. Bad inputs are refused, and leave the state alone."""
        model, wiring, sources = self._model, self._wiring, self._sources
        values = self._numbers(u)
        z = (values - wiring.mean) * wiring.scale
        if np.vdot(z, z) < LIMIT**2:  # one quick test for NaN, infinity and a wild value
            sources[:-1] = z
        else:
            sources[:] = wiring.sources(require_finite("u", values[None]))[0]
        states, self._carry = self._runner.advance(sources[None, None], wiring.matrix, self._carry)
        state = states[0, 0]
        self._line.appendleft(state)
        weights = model.early_weights if self.steps < model.handover else model.weights
        self.steps += 1
        output = read_out(weights, state, sources)
        return output[0] if model.flat else output

    def save(self, path: PathLike) -> None:
        write_archive(path, *self._pack())

    @classmethod
    def load(cls, path: PathLike, backend: str = "auto") -> Self:
        stream = cls.__new__(cls)
        with naming_damage(path, "stream"):
            stream.__setstate__((*read_archive(path), backend))
        return stream

    def __getstate__(self) -> tuple[Header, Arrays, str]:
        return *self._pack(), self._runner.backend.name

    def __setstate__(self, state: tuple[Header, Arrays, str]) -> None:
        header, arrays, backend = state
        require_format(header, FORMAT, VERSION)
        model = Regressor.unpack(header["model"], arrays)
        choice = BackendChoice.restored(backend, 1)
        choice.run(lambda: Stream.__init__(self, model, choice.get()))
        line = stored(arrays, "line", "f", (self._runner.depth, self._runner.N))
        steps = checks.integer("its step count", header["steps"], 0, 2**63)
        self._restore(line.astype(np.float32), steps)

    def _pack(self) -> tuple[Header, Arrays]:
        """The delay line is stored, since what a kernel carries differs between backends."""
        model, arrays = self._model.pack()
        header = {"format": FORMAT, "version": VERSION, "model": model, "steps": self.steps}
        return header, arrays | {"line": np.stack(self._line)}

    def _restore(self, line: np.ndarray, steps: int) -> None:
        self._line, self._carry = deque(line, len(line)), self._runner.resume(line)
        self.steps = steps

    def _numbers(self, u: Any) -> np.ndarray:
        coder, width = self._model.coder, len(self._wiring.mean)
        if coder and (hasattr(u, "keys") or width != len(coder.kinds) or not coder.takes_numbers):
            return code(coder, coder.select(_one_row(u)))[0]
        values = numeric_array("u", u)
        if values.size != width:
            raise ValueError(f"a step has {width} input(s), but u has shape {values.shape}")
        return values.reshape(width)


def _one_row(u: Any) -> Frame:
    if isinstance(u, Mapping):
        cells = [np.array([cell], object) for cell in u.values()]
        return Frame.of_columns(cells, 1, header=tuple(map(str, u)))
    frame = as_frame([u] if np.isscalar(u) else u)
    if len(frame) != 1:
        raise ValueError(f"a step is one row, but u has {len(frame)}")
    return frame
