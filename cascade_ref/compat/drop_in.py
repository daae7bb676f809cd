"""The class `hypercube_cascade.Cascade`, over our own."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..backends import BackendChoice
from ..base import PathLike, checks, unpack
from ..data.arrays import numeric_array
from ..data.target_coding import Labels, Values
from ..frozen.stages import Calibration
from ..hcnw import files as hcnw
from ..hcnw.sidecar import describe
from ..model import cascade
from ..readout import Readout
from ..spec.arrays import to_float32
from . import original_pickle
from .faint import train_unless_dead
from .keywords import plain_keywords, to_config


class FileError(RuntimeError, ValueError):
    """A readout file cannot be used. The original raises RuntimeError, and we ValueError."""


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except (hcnw.HcnwError, OSError) as error:
        raise FileError(str(error)) from error


def _keyword(name: str) -> Any:
    """A read-only property. Floats come back rounded to float32, as the C++ holds them."""

    def get(self: "Cascade") -> Any:
        value = self._keywords[name]
        return to_float32(value) if isinstance(value, float) else value

    return property(get)


class Cascade:
    """The original's class, with its defaults, on any of our backends.

    `collect_threads` sets the threads of every stage (0: all cores); `readout_num_threads` is
    accepted and has no effect.
    """

    def __init__(
        self,
        dim: int,
        *,
        T: int = 100,
        interstage_scale: float = 1.0,
        readout_scale: float = 1.0,
        ic_seed: int = 1,
        collect_threads: int = 0,
        exciter_seed: int = 7934791766227647176,
        exciter_input_scaling: float = 0.02,
        exciter_weight_scaling: float = 0.02,
        exciter_subcube_dim: int = 6,
        reservoir_seed: int = 7934791766227647176,
        spectral_radius: float = 0.999,
        reservoir_input_scaling: float = 0.02,
        leak_rate: float = 1.0,
        history_depth: int = 16,
        bias_scaling: float = 0.003,
        verbose: bool = False,
        readout_num_outputs: int = 1,
        readout_task: str = "regression",
        readout_num_layers: int = 1,
        readout_conv_channels: int = 16,
        readout_epochs: int = 200,
        readout_batch_size: int = 32,
        readout_lr_max: float = 0.0015,
        readout_lr_min_frac: float = 0.01,
        readout_lr_decay_epochs: int = 0,
        readout_weight_decay: float = 0.0,
        readout_momentum: float = 0.9,
        readout_activation: str = "tanh",
        readout_seed: int = 42,
        readout_num_threads: int = 0,
        readout_restore_best_epoch: bool = True,
        readout_best_epoch_holdout_frac: float = 0.0,
        readout_use_pooling: bool = True,
        backend: str = "auto",
    ) -> None:
        self._keywords = plain_keywords(locals(), _DEFAULTS)
        self._backend = backend
        config, threads = to_config(self._keywords), self.collect_threads or None
        self._model = cascade.Cascade(config, backend=backend, threads=threads)
        self._collected: list[tuple[np.ndarray, np.ndarray]] = []
        self._last_field: np.ndarray | None = None
        self._last_features = np.empty(0, np.float32)
        self._is_trained, self._best_epoch = False, 0
        if verbose:
            print(f"{self!r}: spectral radius {self.realized_spectral_radius:.4f}")

    dim = _keyword("dim")
    T = _keyword("T")
    M = history_depth = _keyword("history_depth")
    num_outputs = _keyword("readout_num_outputs")
    collect_threads = _keyword("collect_threads")
    interstage_scale = _keyword("interstage_scale")
    readout_scale = _keyword("readout_scale")
    ic_seed = _keyword("ic_seed")
    exciter_seed = _keyword("exciter_seed")
    exciter_input_scaling = _keyword("exciter_input_scaling")
    exciter_weight_scaling = _keyword("exciter_weight_scaling")
    subcube_dim = _keyword("exciter_subcube_dim")
    reservoir_seed = _keyword("reservoir_seed")
    spectral_radius = _keyword("spectral_radius")
    reservoir_input_scaling = _keyword("reservoir_input_scaling")
    leak_rate = _keyword("leak_rate")
    bias_scaling = _keyword("bias_scaling")
    verbose = _keyword("verbose")
    readout_task = _keyword("readout_task")

    @property
    def N(self) -> int:
        return 1 << self.dim

    feature_size = N

    @property
    def walk_size(self) -> int:
        return 1 << self.subcube_dim

    @property
    def num_collected(self) -> int:
        return sum(len(targets) for _, targets in self._collected)

    @property
    def realized_spectral_radius(self) -> float:
        return self._model.realized_spectral_radius or 0.0

    @property
    def readout_best_epoch(self) -> int:
        """From 1, or 0 if the last training restored none."""
        return self._best_epoch

    def run(self, x: Any) -> None:
        """Map one field, of any shape that flattens to N, for the `last_` methods."""
        field = np.array(numeric_array("x", x)).ravel()
        self._last_features, self._last_field = self._model.transform(field), field

    def last_features(self) -> np.ndarray:
        """The features of the last field mapped, alone or in a batch."""
        return self._last_features.copy()

    def last_exciter(self) -> np.ndarray:
        """The transit of the last field that was mapped alone."""
        return self._last("transit")

    def last_interstage(self) -> np.ndarray:
        return self._last("interstage")

    def last_reservoir(self) -> np.ndarray:
        return self._last("orbit")

    def clear_collected(self) -> None:
        self._collected = []

    def collect(self, x: Any, target: Any) -> None:
        """Add one sample to the training set."""
        if self.readout_task == "classification" and isinstance(target, bool | np.bool_):
            raise TypeError("a class label must be an integer, not a bool")
        targets = self._targets(np.ravel(target), 1)
        self.run(x)
        self._collected.append((self._last_features[None], targets))

    def collect_batch(self, fields: Any, targets: Any) -> None:
        """Add (count, N) fields, or count · N flat values, to the training set."""
        self._collected.append(self._mapped(fields, targets))

    def fit(self, fields: Any, targets: Any, *, clear: bool = True) -> Self:
        """Collect, then train on from the present weights. If it fails, nothing changes."""
        collected = [*([] if clear else self._collected), self._mapped(fields, targets)]
        self._train(collected)
        self._collected = collected
        return self

    def train(self) -> None:
        """Train on the collected set, from the present weights."""
        self._train(self._collected)

    def predict(self, x: Any) -> np.ndarray:
        """One field's logits or values."""
        self.run(x)
        return self._readout.outputs(self._last_features)

    def predict_class(self, x: Any) -> int:
        self._require("classification")
        return int(self.predict(x).argmax())

    def accuracy(self, fields: Any, labels: Any) -> float:
        self._require("classification")
        return self._readout.score(*self._mapped(fields, labels))

    def r2(self, fields: Any, targets: Any) -> float:
        self._require("regression")
        return self._readout.score(*self._mapped(fields, targets))

    def accuracy_on_collected(self) -> float:
        self._require("classification")
        return self._readout.score(*_joined(self._collected))

    def r2_on_collected(self) -> float:
        self._require("regression")
        return self._readout.score(*_joined(self._collected))

    def save(self, path: PathLike) -> None:
        """Write the keywords and weights in the original's format, which it can load too."""
        original_pickle.write(path, self._state())

    @classmethod
    def load(cls, path: PathLike, *, backend: str = "auto") -> Self:
        """Open a file from our `save` or the original's. Nothing in the file is run."""
        state, model = original_pickle.read(path), cls.__new__(cls)
        backend = BackendChoice(BackendChoice.for_stored(state, backend), None).portable_name
        try:
            model.__setstate__(state | {"backend": backend})
        except (TypeError, KeyError, OverflowError) as error:
            raise ValueError(f"{path} does not hold a usable Cascade: {error!r}") from error
        return model

    def to_cascade(self) -> cascade.Cascade:
        """A copy as a `cascade_ref.Cascade`, with the same features and outputs."""
        archive = self._model.to_archive(resumable=True)
        model = cascade.Cascade.from_archive(*archive, self._backend, self.collect_threads or None)
        if not self._is_trained:
            model.readout.model_ = None
        return model

    def save_readout_hcnn_model(self, path_stem: PathLike) -> None:
        # The original compares num_layers as it was given, and there 0 stands for two.
        given = {"num_layers": self._keywords["readout_num_layers"]}
        with _file_errors():
            hcnw.write(self._readout, path_stem, describe(self._readout, "cascade") | given)

    def load_readout_hcnn_model(self, path_stem: PathLike, *, mode: str = "eval") -> None:
        """Mode "resume_train" restarts the optimiser, and "eval" leaves it as it is."""
        checks.choice("mode", mode, ("eval", "resume_train"))
        before = self._readout.model_
        with _file_errors():
            hcnw.load_into(self._readout, path_stem)
        after, self._is_trained = self._readout.model_, True
        if mode == "eval" and before and after:
            after.network.moments = before.network.moments
            after.network.steps = before.network.steps

    def readout_arch_summary(self) -> str:
        architecture = self._model.readout.architecture
        steps = [*map(repr, architecture.layers), f"Linear to {architecture.outputs}"]
        extents = zip(architecture.extents(), steps, strict=True)
        lines = [f"{channels} × {1 << dim} values -> {step}" for (channels, dim), step in extents]
        lines.append(f"weight_count: {architecture.weight_count}")
        return "\n".join(["Architecture:", *lines, ""])

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in ("dim", "N", "T", "subcube_dim")}
        shown |= {"collected": self.num_collected, "outputs": self.num_outputs}
        shown["task"] = self.readout_task
        return f"Cascade({', '.join(f'{name}={value}' for name, value in shown.items())})"

    def __getstate__(self) -> dict[str, Any]:
        return self._state() | {"backend": self._model.backend_choice.portable_name}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(state, BackendChoice.restored(state.get("backend", "auto"), None).name)

    def _state(self) -> dict[str, Any]:
        """The original's keys, and two that it ignores: the calibration, and one's own backend."""
        readout = {"is_trained": self._is_trained, "weights": self._readout.weights.astype(float)}
        calibration = self._model.stages.calibrated(self._readout.backend)
        assert calibration is not None
        state = {"_version": 1, "ctor": dict(self._keywords), "readout_state": readout}
        return state | {"calibration": asdict(calibration)} | self._model.backend_choice.to_stored()

    def _restore(self, state: dict[str, Any], backend: Any) -> None:
        checks.integer("the persistence version", state.get("_version", 0), 0, 1)
        Cascade.__init__(self, **state["ctor"], backend=backend)
        if "calibration" in state:
            self._model.stages.calibration = unpack(Calibration, state["calibration"], {})
        self._is_trained = bool(state["readout_state"]["is_trained"])
        weights = state["readout_state"]["weights"]
        if self._is_trained:
            self._model.readout.initialise(weights)

    @property
    def _readout(self) -> Readout:
        """Untrained, it answers with its initial weights, as the original's does."""
        readout = self._model.readout
        return readout if readout.model_ else readout.initialise()

    @cached_property
    def _coding(self) -> Labels | Values:
        classify = self.readout_task == "classification"
        return Labels(np.arange(self.num_outputs)) if classify else Values(self.num_outputs, False)

    def _require(self, task: str) -> None:
        if self.readout_task != task:
            raise ValueError(f"this method is for {task}, but readout_task is {self.readout_task}")

    def _last(self, stage: str) -> np.ndarray:
        if self._last_field is None:
            return np.empty(0, np.float32)
        return self._model.probe(self._last_field)[stage].field

    def _targets(self, targets: Any, count: int) -> np.ndarray:
        targets = numeric_array("targets", targets)
        shape = (count,) if self.readout_task == "classification" else (count, self.num_outputs)
        flat = len(shape) == 1 or targets.ndim == 1
        if targets.size != np.prod(shape) or not (flat or targets.shape == shape):
            raise ValueError(f"the shape of the targets must equal {shape}, got {targets.shape}")
        return np.array(self._coding.encode(targets.reshape(shape)))

    def _mapped(self, fields: Any, targets: Any) -> tuple[np.ndarray, np.ndarray]:
        fields = numeric_array("fields", fields)
        if fields.ndim == 1:
            if fields.size % self.N:
                raise ValueError(f"{fields.size} flat values must be a multiple of N ({self.N})")
            fields = fields.reshape(-1, self.N)
        if fields.ndim != 2 or fields.shape[1] != self.N:
            raise ValueError(f"fields has shape {fields.shape}; rows must equal N ({self.N})")
        targets, features = self._targets(targets, len(fields)), self._model.transform(fields)
        if len(features):
            self._last_features = features[-1].copy()
        return features, targets

    def _train(self, collected: list[tuple[np.ndarray, np.ndarray]]) -> None:
        train_unless_dead(self._readout, *_joined(collected))
        self._is_trained, self._best_epoch = True, self._readout.best_epoch or 0


_DEFAULTS = {k: v for k, v in (Cascade.__init__.__kwdefaults__ or {}).items() if k != "backend"}


def _joined(collected: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    if not collected:
        raise ValueError("no samples are collected: call collect or collect_batch first")
    if len(collected) == 1:
        return collected[0]
    features, targets = zip(*collected, strict=True)
    return np.concatenate(features), np.concatenate(targets)
