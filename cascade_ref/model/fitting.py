"""One fit of a dataset that has been read, in order: code it, map it, and train the readout."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..auto import choice
from ..backends import Backend, BackendChoice
from ..data.columns.frames import Frame
from ..data.columns.targets import Targets
from ..data.dataset import Dataset
from ..data.drift import drift
from ..data.images import Images
from ..data.input_coding import InputCoding
from ..data.intake import array_rows
from ..data.replicates import with_replicates
from ..data.rows import Progress, Rows
from ..data.sampling import ALONE, Sample
from ..data.target_coding import TargetCoding, choose_coding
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
    targets: TargetCoding | None  # None if there are none
    builder: EncoderBuilder | None  # None for fields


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
        labels = getattr(coded.targets, "classes", None)
        held = model.read(*validation, task=data.y.task, labels=labels)
        arguments["validation"] = model.mapped(held)
    assert coded.targets is not None
    features = data.with_rows(model.features(data.X, progress))
    model.readout.learn(features, coded.targets, None, is_partial, **arguments)
    return model


def untrained(options: FitOptions, backend: BackendChoice, coded: CodedData) -> FittedModel:
    """With the config that the user gave, or that does best on the data."""
    stages, builder, rows = options.stages, coded.builder, coded.data.X
    if stages is None and builder is None:
        stages = FrozenStages(choice.planned(rows.count, rows.width, options.settings))
    elif stages is None and builder:
        readout = options.config.readout.replace(task=coded.data.y.task) if coded.targets else None
        stages = FrozenStages(choice.choose(builder, readout, options.settings, rows.backend))
    assert stages is not None
    encoder = builder.encoder(stages.config) if builder else None
    return FittedModel(stages, readout_for(stages.config, backend), coded.inputs, encoder)


def code_inputs(
    options: FitOptions, backend: Backend, frame: Frame, images: Images | None
) -> tuple[InputCoding, Rows]:
    if options.config.input == "table" and frame.single:
        raise ValueError("X must be 2-D to fit a table; for one column, X.reshape(-1, 1)")
    inputs = InputCoding(None if images else frame.names, images=images)
    if options.config.input == "table" and not images:
        inputs = InputCoding.of_table(frame, options.kinds, backend)
    return inputs, inputs.rows(replace(frame, training=True), backend)


def code(
    options: FitOptions,
    backend: Backend,
    read: Dataset[Frame],
    images: Images | None,
    has_targets: bool = True,
) -> CodedData:
    inputs, rows = code_inputs(options, backend, read.X, images)
    data, config = read.with_rows(rows), options.config
    if config.input == "field":
        data = data.with_task()
        targets = _coding(options, data) if has_targets else None
        return CodedData(data, inputs, targets, None)
    components = config.table.components
    if images and options.stages is None:
        components = components or choice.IMAGE_COMPONENTS
    builder = EncoderBuilder(TableSummary.of(data), None, components)
    if not has_targets:
        return CodedData(data, inputs, None, builder)
    return _with_targets(options, CodedData(data, inputs, None, builder), builder)


def _with_targets(options: FitOptions, coded: CodedData, builder: EncoderBuilder) -> CodedData:
    """Settle a table's task, find its replicates, and code its targets."""
    table, backend = builder.table, coded.data.X.backend
    data, sample = coded.data.with_task((builder.z, table.sample.y)), table.sample
    if data.y.values is not coded.data.y.values:  # numbers in a file, which are labels after all
        table = replace(table, sample=replace(sample, y=data.y.values[sample.numbers]))
    in_memory = table.is_whole and options.method.closed_form and not data.X.distributed
    if in_memory:
        table = table.without_copies()
        builder = replace(builder, table=table)
        data = _of_sample(data, table.sample, backend)
    targets, found = _coding(options, data), with_replicates(table.sample, builder.z, data.y.task)
    if in_memory:
        data = replace(data, groups=found.groups[np.argsort(found.numbers)])
    elif data.groups is None and (found.groups != ALONE).any():
        groups = np.full(data.X.count, ALONE)  # the readout keeps the same rows as the summary
        groups[found.numbers] = found.groups
        data = replace(data, groups=groups)
    trend = drift(sample.y[np.argsort(sample.numbers)]) if data.y.task == "regression" else 0
    y = targets.matrix(found.y)
    builder = EncoderBuilder(replace(table, sample=found), y, builder.components, trend)
    return CodedData(data, coded.inputs, targets, builder)


def _coding(options: FitOptions, data: Dataset[Rows]) -> TargetCoding:
    config = options.config
    return choose_coding(data.y, data.classes, config.readout.num_outputs, config.input == "table")


def _of_sample(data: Dataset[Rows], sample: Sample, backend: Backend) -> Dataset[Rows]:
    """The sample's rows, in the order of their numbers."""
    sample = sample.take(np.argsort(sample.numbers))
    y = Targets(sample.y, data.y.task)
    return replace(data, X=array_rows(sample.x, backend), y=y, weights=sample.weights)
