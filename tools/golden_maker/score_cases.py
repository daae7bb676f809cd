"""Recipes for a model's score."""

from collections.abc import Iterator

import numpy as np

from .networks import LINEAR, TANH, disturbed_weights, examples, given
from .recipe import Config, Recipe


def _case(name: str, catches: str, net: Config, count: int = 11) -> Recipe:
    inputs = {"weights": disturbed_weights(name, net)} | examples(name, net, count)
    return Recipe("score", name, catches, net, inputs)


def score_cases() -> Iterator[Recipe]:
    yield _case("accuracy", "a percentage, or the mean of the classes' accuracies", TANH, 41)
    yield _case("r2", "one R² over all outputs, or one clamped at 0", LINEAR)
    yield _case("one-sample", "0 / 0 where targets cannot vary", LINEAR, 1)

    tie = _case("tie", "the last of equal logits", TANH, 4)
    weights = np.zeros_like(tie.inputs["weights"])
    weights[-4:] = 0, 1, 1, 0  # the head's biases
    yield given(tie, weights=weights, targets=np.array([1, 1, 1, 2], np.int32))

    flat = _case("constant", "a constant output left out of the mean, or counted as 1", LINEAR)
    flat.inputs["targets"][:, 1] = 0.5
    yield flat

    # Outputs of 0 give an R² of −1 to targets of 0 and x, whose squared deviations sum to x² / 2.
    faint = _case("faint", "a limit other than 1e-12 for a constant output", LINEAR, 2)
    targets = np.sqrt(2 * np.array([[0, 0, 0], [0.9e-12, 1.1e-12, 1]], np.float32))
    yield given(faint, weights=np.zeros_like(faint.inputs["weights"]), targets=targets)
