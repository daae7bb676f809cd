"""Choosing a config from the data. docs/own-data.md describes the choices.

The search sees only the settings that change what kind of model it is. The others are laid over its
result, so that a sweep of one of them moves nothing else.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ..backends import Backend
from ..config.sections import MAX_DIM, MIN_DIM, CascadeConfig, ExciterConfig, ReadoutConfig
from ..data import Sample
from ..data.intake import array_rows
from ..encoding.builder import EncoderBuilder
from ..frozen.stages import FrozenStages
from ..linear import solution
from ..linear.spectrum import SLOW_SIZE
from ..linear.statistics import KEPT_ROWS, Statistics
from ..spec.layers import Conv

Settings: TypeAlias = Mapping[str, Any]

# Longer walks and orbits scored no better on the tuning tables, and take three times as long.
BASE = CascadeConfig(
    dim=MAX_DIM,
    input="table",
    T=2,
    exciter=ExciterConfig(subcube_dim=1),
    readout=ReadoutConfig(method="ridge"),
)
STAGE_SETTINGS = ("T", "interstage_scale", "exciter", "reservoir", "ic_seed")
WEIGHT_SCALING = 1.5  # over √dim: a transit then keeps a small field's size
SPECTRAL_RADIUS = 0.9
IMAGE_COMPONENTS = 48  # on handwritten digits, more let in noise and gain nothing

SEARCH_ROWS, SEARCH_DIM = 2048, 9  # what a candidate is judged on
BYTES_PER_CLASS = 200  # for each sampled row: the search's peak, measured with 2,100 classes
FEW_ROWS = 600  # up to here the rows set the cost, so the search can afford one dim more
FEW_COLUMNS = 6  # these can show detail that is very fine
MARGIN = 0.003  # of the variance: a gain in left-out error that is too small to be sure of
OUTER_SHARE = 0.2  # of the rows, held out to see whether a curve harms a trend
CLEARLY_LESS = 0.75  # its error there, as a share of the line's: one such test is part luck

LINEAR_DIM, CURVED_DIM, LARGE_DIM, LARGEST_DIM = 7, 11, 12, 13
COPIES = 8  # of each column on a curved cube, and features for each pair of columns in a hard table
HARD = 0.08  # a left-out error that leaves room for a larger cube to help
INTRICATE = 0.85  # a curve under this share of the line's error goes on gaining from more features
MANY_OUTPUTS = 256  # past this, the outputs would cost more than the features
MANY_ROWS = 8000  # twice the features of the large cube
ROWS_TO_WEIGH, SURE_ROWS = 100, 2000  # columns are weighted from here, and fully from there
ROWS_PER_WEIGHT, UNSURE_RELEVANCE = 3, 0.7

CNN_DIM, CNN_STEPS, CNN_EPOCHS, CNN_RATE = 9, 120_000, (15, 60), 0.003  # found on generated tables
CNN_DECAY, MOST_CNN_DECAY = 2500, 10  # times the left-out error, over the rows
BRIER_NOISE = 0.4  # a Brier score, as a squared error that asks for the same decay


@dataclass(frozen=True, kw_only=True)
class Gains:
    """How far from linear the stages are. Constants and biases give even terms, such as x · y."""

    transit: float = 0
    interstage: float = 1
    bias: float = 0
    constants: float = 0
    radius: float = 0
    ramps: float = 0
    readout: float = 1


LINEAR, ROUND_LINEAR = Gains(), Gains(radius=0.05)
GENTLE = Gains(transit=0.1, interstage=6, bias=2, constants=0.1, radius=0.03)
MIDDLE = Gains(transit=0.5, interstage=4, bias=1.5, constants=0.2, radius=0.03)
RAMPED = replace(MIDDLE, ramps=0.4)
SHARP = Gains(transit=2, interstage=3, bias=1.5, constants=0.3)
SHARPEST = replace(SHARP, transit=8)
CENTRED = Gains(transit=0.1, interstage=3, radius=0.03, readout=2)  # a CNN needs no offsets
CNN_BIAS = 0.3


def fixed(settings: Settings) -> CascadeConfig:
    """What is known before the data is seen. It refuses a bad setting."""
    return BASE.replace(**settings)


def planned(count: int, width: int, settings: Settings) -> CascadeConfig:
    """A config of the least size that a table of this shape can need."""
    if fixed(settings).input == "field":
        return BASE.replace(**{"dim": max(MIN_DIM, _bits(width)), **settings})
    return _Shape(count, width, fixed(settings), settings).settled(LINEAR, LINEAR_DIM)


def choose(
    builder: EncoderBuilder, readout: ReadoutConfig, settings: Settings, backend: Backend
) -> CascadeConfig:
    """The config that does best on the sample. With no targets, its gains are mild."""
    given = fixed(settings).replace(table={"components": builder.components})
    shape = _Shape(builder.table.columns.count, int(builder.varies.sum()), given, settings)
    if builder.y is None:
        return shape.settled(LINEAR if given.stages == "bypass" else MIDDLE, SEARCH_DIM + 1, False)
    search = _GainSearch(shape, builder, readout.replace(ridge_penalty=None), backend)
    gains, dim, error = search.best()
    if readout.method == "cnn":
        noise = error if readout.task == "regression" else BRIER_NOISE * error
        return shape.for_cnn(gains, noise).replace(readout={"task": readout.task})
    return shape.settled(gains, dim).replace(readout={"task": readout.task})


def _bits(size: float) -> int:
    """The least dim with `size` vertices."""
    return math.ceil(math.log2(size))


@dataclass(frozen=True)
class _Shape:
    count: int
    width: int  # columns that vary
    given: CascadeConfig
    settings: Settings

    def tried(self, gains: Gains, dim: int, for_ridge: bool = True) -> CascadeConfig:
        """These gains on a cube of `dim`, before the settings."""
        table = {"constants": gains.constants, "radius": gains.radius}
        config = BASE.replace(dim=dim, table=table | {"components": self.given.table.components})
        if not gains.transit:
            return config.replace(stages="bypass")
        if for_ridge:  # the curve is held to the range seen, and the direct columns go on past it
            direct = self.width if 4 * self.width <= config.N else 0
            curved = {"ramps": gains.ramps, "relevance": self.relevance, "direct": direct}
            config = config.replace(table=curved | {"clamp": True})
        weight_scaling = round(WEIGHT_SCALING / math.sqrt(dim), 2)
        return config.replace(
            stages=self.given.stages,
            interstage_scale=gains.interstage,
            readout_scale=gains.readout,
            exciter={"input_scaling": gains.transit, "weight_scaling": weight_scaling},
            reservoir={"bias_scaling": gains.bias, "spectral_radius": SPECTRAL_RADIUS},
        )

    def settled(self, gains: Gains, least_dim: int, for_ridge: bool = True) -> CascadeConfig:
        dim = self.given.dim if "dim" in self.settings else self.dim_for(gains, least_dim)
        return self.tried(gains, dim, for_ridge).replace(**self.settings)

    def for_cnn(self, gains: Gains, noise: float) -> CascadeConfig:
        """A CNN in place of the ridge fit that won. The noisier the table, the more decay."""
        if gains.transit:
            gains = replace(gains, bias=CNN_BIAS) if gains.transit >= 1 else CENTRED
        config = self.settled(gains, CNN_DIM, for_ridge=False)
        training = {
            "layers": (Conv(4, "relu"),),
            "epochs": int(np.clip(CNN_STEPS // self.count, *CNN_EPOCHS)),
            "lr_max": round(CNN_RATE * min(1, math.sqrt(2**CNN_DIM / config.N)), 5),
            "weight_decay": float(f"{min(CNN_DECAY * noise / self.count, MOST_CNN_DECAY):.1g}"),
        }
        return config.replace(readout=training).replace(**self.settings)

    @property
    def relevance(self) -> float:
        """Weights from few rows are part luck, which leaving rows out afterwards cannot see."""
        least = max(ROWS_TO_WEIGH, ROWS_PER_WEIGHT * self.width)
        if self.given.table.components or self.count < least:
            return 0
        return 1 if self.count >= SURE_ROWS else UNSURE_RELEVANCE

    def dim_for(self, gains: Gains, least: int) -> int:
        """Room for the columns, as far as the ridge fit's N × N sums allow."""
        few_rows = self.count <= KEPT_ROWS
        if not gains.transit:
            wanted = _bits(self.width / (1 - gains.radius))
            dim = max(LINEAR_DIM, min(wanted, MAX_DIM if few_rows else LARGEST_DIM))
        else:
            most = LARGEST_DIM if self.count <= solution.FEW_ROWS else LARGE_DIM
            dim = max(least, min(_bits(COPIES * self.width), most))
        return min(max(dim, self.given.exciter.subcube_dim + 1), MAX_DIM)

    def curved_dim(self, error: float, linear_error: float, outputs: int) -> int:
        if outputs > MANY_OUTPUTS or not HARD < error < INTRICATE * linear_error:
            return CURVED_DIM
        if self.count <= solution.FEW_ROWS:  # the rows set the cost
            return max(CURVED_DIM, min(_bits(COPIES * self.width**2), LARGEST_DIM))
        return LARGE_DIM if self.count >= MANY_ROWS else CURVED_DIM


@dataclass(frozen=True)
class _GainSearch:
    shape: _Shape
    builder: EncoderBuilder
    readout: ReadoutConfig
    backend: Backend

    def best(self) -> tuple[Gains, int, float]:
        """The winning gains, the least dim for them, and their left-out error."""
        settings, bypass = self.shape.settings, self.shape.given.stages == "bypass"
        errors = self._errors([LINEAR, ROUND_LINEAR]) if bypass else self._climb()
        mean = {gains: float(found.mean()) for gains, found in errors.items()}
        curved = min((gains for gains in errors if gains != LINEAR), key=mean.__getitem__)
        wanted = not bypass and any(_is_about_stages(*item) for item in settings.items())
        if not (wanted or self._earns_its_place(curved, errors)):
            return LINEAR, LINEAR_DIM, mean[LINEAR]
        assert self.builder.y is not None
        dim = self.shape.curved_dim(mean[curved], mean[LINEAR], self.builder.y.shape[1])
        return curved, dim, mean[curved]

    def _climb(self) -> dict[Gains, np.ndarray]:
        """Sharp gains are tried where they are cheap, or where few columns make them likely."""
        middle = MIDDLE if self.builder.components else RAMPED
        errors = self._errors([GENTLE, middle, LINEAR])
        if self.shape.width <= FEW_COLUMNS:
            return errors | self._errors([SHARP, SHARPEST])
        if self.shape.count <= SEARCH_ROWS and errors[middle].mean() < errors[GENTLE].mean():
            return errors | self._errors([gains for gains in (MIDDLE, SHARP) if gains != middle])
        return errors

    def _earns_its_place(self, curved: Gains, errors: dict[Gains, np.ndarray]) -> bool:
        if self.readout.task == "classification":  # Brier scores are bounded, so luck is too
            return solution.clearly_lower(errors[curved], errors[LINEAR], sigmas=0)
        if not solution.clearly_lower(errors[curved], errors[LINEAR]):
            return False
        if errors[LINEAR].mean() - errors[curved].mean() > MARGIN and not self.builder.drift:
            return True
        return self._outer_error(curved) < CLEARLY_LESS * self._outer_error(LINEAR)

    def _outer_error(self, gains: Gains) -> float:
        """The error on the rows where a trend would end, of a model that has seen none."""
        table, y = self.builder.table, self.builder.y
        assert y is not None
        order = np.argsort(y[:SEARCH_ROWS, 0] * (self.builder.drift or 1), kind="stable")
        cut = len(order) - math.ceil(OUTER_SHARE * len(order))
        inner, outer = np.sort(order[:cut]), order[cut:]
        builder = replace(self.builder, table=table.of_part(inner), y=y[inner])
        config = self._config(gains)
        sample = self._sample(builder, config)
        found = solution.solve(self.backend, self.readout, Statistics(sample))
        features = self._features(builder, config, table.sample.x[outer])
        outputs = (features - found.mean) @ found.weights + found.level
        return float(np.square(outputs - y[outer]).mean())

    def _errors(self, candidates: Sequence[Gains]) -> dict[Gains, np.ndarray]:
        """The sampled rows' left-out errors under a ridge fit with each."""
        samples = [self._sample(self.builder, self._config(gains)) for gains in candidates]
        scheduler = self.backend.scheduler
        alone = self.backend.with_threads(1)
        slow = max(min(sample.x.shape) for sample in samples) > SLOW_SIZE

        def errors(sample: Sample) -> np.ndarray:
            return solution.solve(alone, self.readout, Statistics(sample)).errors

        return dict(zip(candidates, scheduler.map(errors, samples, slow), strict=True))

    def _config(self, gains: Gains) -> CascadeConfig:
        least = SEARCH_DIM + 1 if self.shape.count <= FEW_ROWS else SEARCH_DIM
        roomy = max(least, min(_bits(4 * self.shape.width), LARGE_DIM))
        return self.shape.tried(gains, roomy if gains.transit else self.shape.dim_for(gains, 0))

    def _sample(self, builder: EncoderBuilder, config: CascadeConfig) -> Sample:
        assert builder.y is not None
        sample = replace(builder.table.sample, y=builder.y).take(slice(0, SEARCH_ROWS))
        return replace(sample, x=self._features(builder, config, sample.x))

    def _features(self, builder: EncoderBuilder, config: CascadeConfig, x: Any) -> np.ndarray:
        fields = array_rows(x, self.backend).map(builder.encoder(config).fields, config.N)
        return fields.map(FrozenStages(config).transform, config.N).collect()


def _is_about_stages(name: str, value: Any) -> bool:
    """Whether a setting would be lost on a model with no stages. A seed alone asks for none."""
    if isinstance(value, Mapping) and set(value) <= {"seed"}:
        return False
    return name == "stages" or name in STAGE_SETTINGS
