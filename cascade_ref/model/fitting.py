"""One fit of a dataset that has been read, in order: code it, map it, and train the readout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..auto import choice
from ..backends import Backend, BackendChoice
from ..base import checks
from ..data import ALONE, Dataset, Frame, Progress, Rows, Sample, Targets
from ..data.drift import drift
from ..data.ids import warn_of_useful_ids
from ..data.input_coding import InputCoding
from ..data.intake import array_rows
from ..data.replicates import with_replicates
from ..encoding.builder import EncoderBuilder
from ..encoding.summary import TableSummary
from ..frozen.probe import require_lively
from ..frozen.stages import FrozenStages
from .fitted import FittedModel, readout_for
from .options import FitOptions


@dataclass(frozen=True)
class CodedData:
    """All that is learnt of a dataset before there is a config, so several fits can share it."""

    data: Dataset[Rows]  # with its task, and any replicates as groups
    inputs: InputCoding
    builder: EncoderBuilder | None = None  # None for fields. With no targets, its y is None


def fit(
    options: FitOptions,
    backend: BackendChoice,
    coded: CodedData,
    progress: Progress | None = None,
    is_partial: bool = False,
    **arguments: Any,
) -> FittedModel:
    """The `arguments` are the readout method's, with any validation set as the user gave it."""
    model, data = untrained(options, backend, coded), coded.data
    if not (is_partial and model.encoder and options.method.closed_form):  # later rows may mend it
        require_lively(model.stages, model.fields(data.X))
    if validation := arguments.get("validation"):
        arguments["validation"] = model.mapped(model.read(*validation, task=data.y.task))
    features = data.with_rows(model.features(data.X, progress))
    model.readout.learn(features, None, is_partial, **arguments)
    return model


def untrained(options: FitOptions, backend: BackendChoice, coded: CodedData) -> FittedModel:
    """With the config that the user gave, or that does best on the data."""
    builder, rows, settings = coded.builder, coded.data.X, options.settings
    if options.stages:
        stages = options.stages
    elif builder:
        readout = options.config.readout.replace(task=coded.data.y.task)
        stages = FrozenStages(choice.choose(builder, readout, settings, rows.backend))
    else:
        stages = FrozenStages(choice.planned(rows.count, rows.width, settings))
    encoder = builder.encoder(stages.config) if builder else None
    return FittedModel(stages, readout_for(stages.config, backend), coded.inputs, encoder)


def code_inputs(options: FitOptions, backend: Backend, data: Dataset[Frame]) -> CodedData:
    """The first part of `code`: X as numbers."""
    frame, images = data.X, data.images
    if options.config.input == "table" and frame.single:
        raise ValueError("X must be 2-D to fit a table; for one column, X.reshape(-1, 1)")
    inputs = InputCoding(None if images else frame.names, images=images)
    if options.config.input == "table" and not images:
        inputs = InputCoding.of_table(frame, options.kinds, backend)
    return CodedData(data.with_rows(inputs.rows(replace(frame, training=True), backend)), inputs)


def code(options: FitOptions, backend: Backend, read: Dataset[Frame]) -> CodedData:
    coded, components = code_inputs(options, backend, read), options.config.table.components
    data = coded.data
    if options.config.input == "field":
        return replace(coded, data=data.with_task())
    if data.images and options.stages is None:
        components = components or choice.IMAGE_COMPONENTS
    builder = EncoderBuilder(TableSummary.of(data), None, components)
    if data.has_targets:
        data, builder = _with_targets(options, data, builder)
        if coder := coded.inputs.coder:
            warn_of_useful_ids(read.X, coder, read.y.settled(data.y.task))
    return replace(coded, data=data, builder=builder)


def _with_targets(
    options: FitOptions, read: Dataset[Rows], builder: EncoderBuilder
) -> tuple[Dataset[Rows], EncoderBuilder]:
    """Settle a table's task, find its replicates, and give the search its targets."""
    table, sample = builder.table, builder.table.sample
    data = read.with_task((builder.z, sample.y))
    if data.y.values is not read.y.values:  # numbers in a file, which are labels after all
        table = replace(table, sample=replace(sample, y=data.y.values[sample.numbers]))
    if in_memory := table.is_whole and options.method.closed_form and not data.X.distributed:
        table = table.without_copies()
        builder = replace(builder, table=table)
        data = _of_sample(data, table.sample)
    coding = data.coding(options.config.readout, encode=True)
    if data.y.task == "classification" and options.stages is None:
        needed = choice.BYTES_PER_CLASS * len(sample) * coding.outputs
        checks.require_memory(needed, f"choosing a model for y's {coding.outputs:,} classes")
    found = with_replicates(table.sample, builder.z, data.y.task)
    if in_memory:
        data = replace(data, groups=found.groups[np.argsort(found.numbers)])
    elif data.groups is None and (found.groups != ALONE).any():
        groups = np.full(data.X.count, ALONE)  # the readout keeps the same rows as the summary
        groups[found.numbers] = found.groups
        data = replace(data, groups=groups)
    trend = drift(sample.y[np.argsort(sample.numbers)]) if data.y.task == "regression" else 0
    table = replace(table, sample=found)
    return data, EncoderBuilder(table, coding.matrix(found.y), builder.components, trend)


def _of_sample(data: Dataset[Rows], sample: Sample) -> Dataset[Rows]:
    """The sample's rows, in the order of their numbers."""
    sample = sample.take(np.argsort(sample.numbers))
    y = Targets(sample.y, data.y.task)
    return replace(data, X=array_rows(sample.x, data.X.backend), y=y, weights=sample.weights)
