"""`partial_fit`: a table's choices are made again as its rows come in, to end as one fit's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .backends import Backend
from .data.columns import Frame, spell
from .data.columns.kinds import Category
from .data.intake import targets_alone
from .data.sampling import ALONE
from .fitting import Lesson, Recipe, later_lesson
from .frozen.probe import require_lively
from .pipeline import Pipeline

MOST_CELLS = 1 << 25  # that a stream keeps: 270 MB of numbers
FIT_ROWS = 20_000  # that a plain fit keeps. More rows than this would not change its choices
GROWTH = 1.1  # the choices are made again when the rows have grown by this factor
SOME_ROWS = 0.1  # or when this share of a batch lies where the model has seen nothing
MOST_ROWS = 0.5  # if they cannot be made again, a batch with this share there is refused
JUDGED_ROWS = 1024  # of a batch, to find that share


@dataclass(frozen=True)
class Backlog:
    """Every row so far, as it came, and the recipe that they are fitted by."""

    recipe: Recipe
    batches: tuple[Lesson, ...]
    chosen_at: int  # the number of rows when the choices were last made

    @classmethod
    def of(cls, recipe: Recipe, lesson: Lesson, most_rows: float = np.inf) -> "Backlog | None":
        """None unless it is a ridge fit to a table on the host that is small enough to keep."""
        frame, config = lesson.X, recipe.config
        if config.input != "table" or config.readout.method != "ridge":
            return None
        if not _is_on_host(lesson) or len(frame) > min(most_rows, MOST_CELLS / frame.width):
            return None
        return cls(recipe, (_copied(lesson),), len(frame))

    @property
    def count(self) -> int:
        return sum(len(batch.X) for batch in self.batches)

    def plus(self, lesson: Lesson) -> "Backlog | None":
        first = self.batches[0]
        frame = lesson.X.matching(first.X.names) or lesson.X
        if not _is_on_host(lesson) or frame.width != first.X.width:
            return None
        if (self.count + len(frame)) * frame.width > MOST_CELLS:
            return None
        return replace(self, batches=(*self.batches, _copied(replace(lesson, X=frame))))

    def whole(self) -> Lesson:
        first, batches = self.batches[0], self.batches
        if all(batch.X.is_array for batch in batches):
            frame = Frame.of_array(np.concatenate([batch.X.data for batch in batches]))
        else:
            columns = [_joined([b.X.cells(j) for b in batches]) for j in range(first.X.width)]
            frame = Frame.of_columns(columns, self.count)
        frame = replace(frame, header=first.X.header, categorical=first.X.categorical)
        tasks = {batch.task for batch in batches} - {None}
        return replace(
            first,
            X=frame,
            y=targets_alone(_joined([batch.y.source for batch in batches if batch.y])),
            weights=_filled([batch.weights for batch in batches], batches, 1.0),
            groups=_filled([batch.groups for batch in batches], batches, ALONE),
            task="regression" if "regression" in tasks else next(iter(tasks), None),
        )


def partial_fit(
    recipe: Recipe,
    pipeline: Pipeline | None,
    backlog: Backlog | None,
    data: tuple[Any, Any, tuple[Any, Any]],
    classes: Any,
    learning_rate: float | None,
) -> tuple[Pipeline, Backlog | None]:
    """`data` is (X, y, notes). If this raises, nothing that was given has changed."""
    backend = recipe.backend.get()
    if pipeline is None or pipeline.readout.trained is None:
        lesson = recipe.lesson(*data, classes)
        return _started(recipe, lesson, learning_rate), Backlog.of(recipe, lesson)
    if backlog:
        backlog = backlog.plus(backlog.recipe.lesson(*data, backlog.batches[0].classes))
    if backlog and (
        backlog.count >= GROWTH * backlog.chosen_at or _has_new_targets(pipeline, backlog)
    ):
        return _chosen_again(backlog)
    lesson = later_lesson(pipeline, *data, backend)
    if cause := _strange(pipeline, lesson, backend, SOME_ROWS if backlog else MOST_ROWS):
        if backlog:
            return _chosen_again(backlog)
        raise ValueError(
            f"partial_fit cannot learn from these rows: {cause}, and the earlier rows are not at "
            "hand to start again. The model is as it was. Shuffle the rows, or call fit on them all"
        )
    _teach(
        pipeline,
        replace(lesson, X=pipeline.rows(lesson.X, backend), classes=classes),
        learning_rate,
    )
    return pipeline, backlog


def _started(recipe: Recipe, lesson: Lesson, learning_rate: float | None) -> Pipeline:
    pipeline, lesson = recipe.prepared(lesson)
    if pipeline.encoder is None or pipeline.readout.config.method == "cnn":
        require_lively(pipeline.stages, pipeline.fields(lesson.X))  # no later batch can mend that
    _teach(pipeline, lesson, learning_rate)
    return pipeline


def _chosen_again(backlog: Backlog) -> tuple[Pipeline, Backlog]:
    whole = backlog.whole()
    return _started(backlog.recipe, whole, None), Backlog(backlog.recipe, (whole,), backlog.count)


def _teach(pipeline: Pipeline, lesson: Lesson, learning_rate: float | None) -> None:
    pipeline.readout.partial_fit(
        pipeline.features(lesson.X),
        lesson.y,
        classes=lesson.classes,
        learning_rate=learning_rate,
        sample_weight=lesson.weights,
        groups=lesson.group_names(),
    )


def _has_new_targets(pipeline: Pipeline, backlog: Backlog) -> bool:
    classes, y = pipeline.readout.classes, backlog.batches[-1].y
    return classes is not None and y is not None and not np.isin(y.source, classes).all()


def _strange(pipeline: Pipeline, lesson: Lesson, backend: Backend, share: float) -> str | None:
    """Why the encoder is blind to over this `share` of a batch, if it is."""
    encoder, coder = pipeline.encoder, pipeline.coder
    if encoder is None or coder is None or encoder.seen is None:
        return None
    frame = lesson.X.take(slice(0, len(lesson.X), -(-len(lesson.X) // JUDGED_ROWS)))
    rows = pipeline.rows(frame, backend)
    far = encoder.far_values(backend, rows.read(slice(0, rows.count)))
    blind = (encoder.scaling.scale == 0) | pipeline.stages.config.table.clamp
    if (strange := blind & (far > share * rows.count)).any():
        return f"{pipeline.coded_names[strange.argmax()]} is far outside its earlier range"
    frame = coder.select(frame)
    for k, j in enumerate(coder.used if _is_on_host(lesson) else ()):
        kind = coder.kinds[j]
        if isinstance(kind, Category) and kind.unseen_share(frame.cells(k)) > share:
            return f"column {frame.key(k)!r} has new categories"
    return None


def _is_on_host(lesson: Lesson) -> bool:
    assert lesson.y is not None
    return isinstance(lesson.X.data, np.ndarray | list) and not lesson.y.distributed


def _copied(lesson: Lesson) -> Lesson:
    """The caller may reuse its arrays for the next batch."""
    old = lesson.X
    assert lesson.y is not None
    if old.is_array:
        frame = Frame.of_array(np.array(old.array()), header=old.names)
    else:
        columns = [np.array(old.cells(j)) for j in range(old.width)]
        marked = frozenset(k for k, j in enumerate(old.columns) if j in old.categorical)
        frame = Frame.of_columns(columns, len(old), header=old.names, categorical=marked)
    return replace(lesson, X=frame, y=targets_alone(np.array(lesson.y.source)))


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Cells of unlike types are joined as text."""
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) > 1 and not kinds <= set("biuf"):
        parts = [np.array(list(map(spell, part)), object) for part in parts]
    return np.concatenate(parts)


def _filled(parts: list[Any], batches: tuple[Lesson, ...], fill: float) -> np.ndarray | None:
    if all(part is None for part in parts):
        return None
    pairs = zip(parts, batches, strict=True)
    return np.concatenate([np.full(len(b.X), fill) if part is None else part for part, b in pairs])
