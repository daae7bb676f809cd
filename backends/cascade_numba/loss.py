"""The spec's `output_gradient`, in place on one sample's row of outputs."""

from .vectors import Index, Pointer, Sum, constant, loop, spans


def regression_gradient(row: Pointer, outputs: int, targets: Pointer, batch: Index) -> None:
    for k, width in spans(0, outputs):
        miss = row.load(k, width) - targets.load(k, width)
        row.store(k, miss / batch.as_float().lanes([0] * width))


def class_gradient(
    row: Pointer, outputs: int, label: Index, class_weights: Pointer, batch: Index
) -> None:
    _softmax(row, outputs)
    row.store(label, row.load(label, 1) - 1)
    for k in loop(outputs):
        row.store(k, row.load(k, 1) * class_weights.load(label, 1) / batch.as_float())


def _softmax(row: Pointer, outputs: int) -> None:
    top, total = Sum(row.load(0, 1)), Sum(constant(0, 1))
    for k in loop(outputs):
        top.value = top.value.choose("<", row.load(k, 1), row.load(k, 1), top.value)
    for k in loop(outputs):
        row.store(k, (row.load(k, 1) - top.value).exp())
        total.value += row.load(k, 1)
    for k in loop(outputs):
        row.store(k, row.load(k, 1) / total.value)
