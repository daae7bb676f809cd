"""One fit, in order: read the data, settle a config and an encoder, and train the readout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .auto import choice
from .auto.layout import Table
from .auto.survey import Survey
from .backends import Backend, BackendChoice
from .config import CascadeConfig, ReadoutConfig
from .data.columns import ColumnCoder
from .data.drift import drift
from .data.images import Images
from .data.intake import as_rows, as_targets, targets_alone
from .data.replicates import with_replicates
from .data.rows import Progress, Rows
from .data.sampling import ALONE, Sample, row_groups, row_notes, row_weights
from .data.table_intake import Labelled, as_table, coded_rows, fit_coder, unread_rows
from .data.targets import choose_coding
from .data.task import with_task
from .frozen.probe import require_lively
from .frozen.stages import FrozenStages
from .pipeline import Pipeline, readout_for
from .readout.cnn.training import Callback
from .readout.readout import require_trainable
from .spec.head import Task


@dataclass(frozen=True)
class Lesson:
    """Samples with what is known of each. A table's rows that have no target are already out."""

    X: Any  # a Frame, for a table or images
    y: Rows | None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    task: Task | None = None  # if the user, or the targets' type or spelling, settles it
    classes: Any = None
    images: Images | None = None

    @classmethod
    def of_rows(cls, rows: Rows, y: Any, notes: tuple[Any, Any], classes: Any = None) -> "Lesson":
        """`notes` are the user's (sample_weight, groups)."""
        weights, groups = row_weights(notes[0], rows), row_groups(notes[1], rows)
        return cls(rows, as_targets(y, rows), weights, groups, classes=classes)

    @classmethod
    def of_table(
        cls,
        X: Any,
        y: Any,
        notes: tuple[Any, Any],
        task: Task | None,
        classes: Any,
        backend: Backend,
    ) -> "Lesson":
        frame = as_table(X, backend)
        labelled, shape = Labelled.of(frame, y, backend, task, classes), unread_rows(frame, backend)
        weights, groups = row_weights(notes[0], shape), row_groups(notes[1], shape)
        if labelled.known is not None:
            weights, groups = (a if a is None else a[labelled.known] for a in (weights, groups))
        return cls(labelled.frame, labelled.y, weights, groups, labelled.task, classes)

    def group_names(self) -> np.ndarray | None:
        """The groups as a readout takes them, with a gap for a row that is alone."""
        return None if self.groups is None else np.where(self.groups == ALONE, np.nan, self.groups)


@dataclass(frozen=True)
class Recipe:
    """What the user has fixed. With no `stages`, a fit chooses them."""

    stages: FrozenStages | None
    settings: dict[str, Any]
    kinds: dict[Any, str]
    backend: BackendChoice
    loaded: bool = False  # if so, its task may have been a guess, which new targets overrule

    @property
    def config(self) -> CascadeConfig:
        """What is known before any data is seen."""
        return self.stages.config if self.stages else choice.fixed(self.settings)

    def lesson(self, X: Any, y: Any, notes: tuple[Any, Any], classes: Any = None) -> Lesson:
        backend, readout = self.backend.get(), self.config.readout
        if self.config.input == "field":
            return Lesson.of_rows(as_rows(X, backend), y, notes, classes)
        images = Images.of(X)
        frame = as_table(images.flat(X) if images else X, backend)
        shape = unread_rows(frame, backend)
        self._require_trainable(replace(shape, width=1) if images else shape, as_targets(y, shape))
        named = classes is not None or readout.class_weights is not None
        task = readout.task or ("classification" if named else None)
        is_open = self.loaded and task == "classification" and not named
        lesson = Lesson.of_table(frame, y, notes, None if is_open else task, classes, backend)
        return replace(lesson, task=lesson.task or task, images=images)

    def prepared(self, lesson: Lesson) -> tuple[Pipeline, Lesson]:
        """All but the readout's training, and the lesson for that, whose X is Rows."""
        rows, coder = self._rows(lesson)
        if rows.count == 0:
            raise ValueError("X has no samples")
        stages = self.stages or FrozenStages(choice.planned(rows.count, rows.width, self.settings))
        if lesson.y is not None:
            require_trainable(stages.config.readout, rows, lesson.y, stages.config.N)
        encoder, columns = None, coder.used_names if coder else rows.columns
        lesson = replace(lesson, X=rows)
        if stages.config.input == "table":
            if rows.one_sample:
                raise ValueError("X must be 2-D to fit a table; for one column, X.reshape(-1, 1)")
            table, readout, lesson = self._surveyed(lesson)
            if self.stages is None:
                stages = FrozenStages(choice.choose(table, readout, self.settings, rows.backend))
            encoder = table.encoder(stages.config)
            lesson = replace(lesson, task=readout.task if readout else None)
        config = stages.config.replace(readout={"task": lesson.task or stages.config.readout.task})
        trainee = readout_for(config, self.backend.name, self.backend.threads)
        return Pipeline(stages, trainee, encoder, columns, coder, lesson.images), lesson

    def fit(
        self,
        lesson: Lesson,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
        progress: Progress | None = None,
    ) -> Pipeline:
        pipeline, lesson = self.prepared(lesson)
        require_lively(pipeline.stages, pipeline.fields(lesson.X))
        if validation is not None:
            held = later_lesson(pipeline, *validation, (None, None), self.backend.get())
            validation = pipeline.features(pipeline.rows(held.X, self.backend.get())), held.y
        pipeline.readout.fit(
            replace(pipeline.features(lesson.X), progress=progress),
            lesson.y,
            sample_weight=lesson.weights,
            groups=lesson.group_names(),
            validation=validation,
            callback=callback,
        )
        return pipeline

    def _require_trainable(self, rows: Rows, y: Rows) -> None:
        """Refuse a table that is too large before it, or even its targets, are read."""
        config = self.config
        if self.stages is None:
            config = choice.planned(rows.count, rows.width, self.settings)
        require_trainable(config.readout, rows, y, config.N)

    def _rows(self, lesson: Lesson) -> tuple[Rows, ColumnCoder | None]:
        backend = self.backend.get()
        if self.config.input == "table" and not lesson.images:
            frame = replace(as_table(lesson.X, backend), training=True)
            coder = fit_coder(frame, self.kinds, backend)
            return coded_rows(coder, frame, backend), coder
        if self.kinds:
            raise ValueError("kinds are for tables, but this model takes images or fields")
        if lesson.images:
            return lesson.images.rows(as_table(lesson.X, backend).array(), backend), None
        return as_rows(lesson.X, backend), None

    def _surveyed(self, lesson: Lesson) -> tuple[Table, ReadoutConfig | None, Lesson]:
        """The table; the readout with its task, if there are targets; the lesson with groups."""
        rows, config = lesson.X, self.config
        notes = row_notes(rows.count, lesson.weights, lesson.groups)
        y = lesson.y or targets_alone(np.broadcast_to(0, rows.count))
        survey, components = Survey.of(rows, y, notes), config.table.components
        if lesson.images and self.stages is None:
            components = components or choice.IMAGE_COMPONENTS
        table = Table(survey, None, components)
        if lesson.y is None:
            return table, None, lesson
        readout = config.readout.replace(task=lesson.task or config.readout.task)
        readout = with_task(readout, y, lesson.classes, (table.z, survey.sample.y))
        assert readout.task is not None
        _, coding = choose_coding(readout, y, lesson.classes, encode_targets=True)
        in_order = survey.sample.y[np.argsort(survey.sample.numbers)]
        trend = drift(in_order) if readout.task == "regression" else 0
        in_memory = survey.is_whole and readout.method == "ridge" and not rows.distributed
        if in_memory:
            table = Table(survey.without_copies(), None, components)
        sample = with_replicates(table.survey.sample, table.z, readout.task)
        lesson = _of_sample(lesson, sample) if in_memory else _with_groups(lesson, sample)
        if in_memory and lesson.y:
            _, coding = choose_coding(readout, lesson.y, lesson.classes, encode_targets=True)
        survey = replace(table.survey, sample=sample)
        return Table(survey, coding.matrix(sample.y), components, trend), readout, lesson


def later_lesson(
    pipeline: Pipeline, X: Any, y: Any, notes: tuple[Any, Any], backend: Backend
) -> Lesson:
    """Samples that a settled pipeline is to learn from, or to score."""
    readout = pipeline.readout
    if pipeline.coder is None:
        return Lesson.of_rows(pipeline.rows(X, backend), y, notes)
    classes = readout.classes if readout.trained else None
    return Lesson.of_table(X, y, notes, readout.config.task, classes, backend)


def _of_sample(lesson: Lesson, sample: Sample) -> Lesson:
    """A lesson of the sample's rows, numbered as they are there."""
    sample = sample.take(np.argsort(sample.numbers))
    rows, y = as_rows(sample.x, lesson.X.backend), targets_alone(sample.y)
    return replace(lesson, X=rows, y=y, weights=sample.weights, groups=sample.groups)


def _with_groups(lesson: Lesson, sample: Sample) -> Lesson:
    """The readout keeps the same rows as the survey, so it needs only their groups."""
    if lesson.groups is not None or (sample.groups == ALONE).all():
        return lesson
    groups = np.full(lesson.X.count, ALONE)
    groups[sample.numbers] = sample.groups
    return replace(lesson, groups=groups)
