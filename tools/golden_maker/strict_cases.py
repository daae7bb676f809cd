"""Recipes for the stage `strict`: the rules that the other stages do not hold a port to.

Each is a recipe of another stage, whose name goes into the config as `as`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .frozen_cases import cascade_config, exciter
from .networks import (
    LINEAR,
    MAX,
    NORMED,
    TANH,
    conv,
    forward_case,
    given,
    network,
    step_case,
    training_case,
    with_settings,
)
from .packing_cases import CENTRE, DUAL, LOW, packing_case
from .recipe import Config, Recipe, uniform


def strict_cases() -> Iterator[Recipe]:
    for part in (_training, _sizes, _settings, _arrays, _divergence):
        for recipe in part():
            yield replace(recipe, stage="strict", config={"as": recipe.stage} | recipe.config)


def _ours(recipe: Recipe) -> Recipe:
    return replace(recipe, rejected=True, own_rule=True)


def _training() -> Iterator[Recipe]:
    best: Config = {"restore_best_epoch": True, "epochs": 2}
    catches = "a holdout's size worked out in float64"
    yield training_case("holdout-product", catches, LINEAR, 30, **best, holdout_frac=0.35)
    catches = "a holdout_frac that is not first rounded to float32"
    yield training_case("holdout-setting", catches, LINEAR, 75, **best, holdout_frac=0.42)
    catches = "no decay when lr_decay_epochs is null"
    yield training_case("decay-unset", catches, LINEAR, 9, lr_decay_epochs=None)


def _sizes() -> Iterator[Recipe]:
    for dim in (4, 17):
        config: Config = {"dim": dim, "exciter": exciter(1)}
        fields = np.zeros((1, 1 << dim), np.float32)
        catches = f"a lone transit at dim {dim} accepted"
        yield _ours(
            Recipe("transit", f"rejects-transit-{dim}", catches, config, {"fields": fields})
        )

    for name, what, changes in [
        ("bypass-dim-4", "a bypass at dim 4", {"dim": 4}),
        ("unused-setting", "T = 0 where no orbit runs", {"T": 0}),
    ]:
        config = cascade_config(stages="bypass", **changes)
        inputs = {"fields": uniform(name, 1, 1 << config["dim"])}
        yield _ours(Recipe("cascade", f"rejects-{name}", f"{what} accepted", config, inputs))

    def initial(name: str, what: str, *layers: Config, outputs: int = 1, **more: Any) -> Recipe:
        net = network(more.pop("task", "regression"), outputs, *layers, **more)
        config = with_settings(net, seed="1")
        return Recipe("initial", f"rejects-{name}", f"{what} accepted", config, rejected=True)

    one = conv(1, "none")
    yield initial("pool-dim-1", "a pool on a cube of dim 1", one, MAX, MAX, MAX, dim=3)
    yield initial("no-channels", "a conv with no channels", conv(0, "none"))
    yield initial("no-input-channels", "input_channels = 0", one, channels=0)
    yield initial("no-outputs", "num_outputs = 0", one, outputs=0)
    yield _ours(initial("no-conv", "a stack with no conv", MAX))
    yield _ours(initial("one-class", "a classifier with one output", one, task="classification"))
    pixel = uniform("pixel", 2, 1, 1)
    yield packing_case("packing-dim-1", "a plane of one pixel", 1, DUAL, 0.5, pixel)
    yield packing_case("rejects-packing-dim-0", "a packing at dim 0 accepted", 0, LOW, 0.5, pixel)


def _settings() -> Iterator[Recipe]:
    for name, value in [
        ("epochs", 0),
        ("batch_size", 0),
        ("lr_decay_epochs", 0),
        ("lr_max", 0.0),
        ("lr_max", -0.01),
        ("lr_min_frac", -0.01),
        ("lr_min_frac", 1.01),
        ("momentum", -0.01),
        ("momentum", 1.01),
        ("weight_decay", -0.01),
        ("holdout_frac", -0.01),
        ("holdout_frac", 0.51),
    ]:
        valid = training_case(f"rejects-{name}-{value}", f"{name} = {value} accepted", LINEAR, 4)
        yield _ours(replace(valid, config=with_settings(valid.config, **{name: value})))

    def weighted(name: str, what: str, net: Config, *weights: float) -> Recipe:
        return step_case(f"rejects-{name}", f"{what} accepted", net, class_weights=list(weights))

    yield weighted("few-class-weights", "too few class weights", TANH, 1, 1, 1)
    yield weighted("many-class-weights", "too many class weights", TANH, 1, 1, 1, 1, 1)
    yield _ours(weighted("zero-class-weights", "class weights that are all 0", TANH, 0, 0, 0, 0))
    yield _ours(weighted("negative-class-weight", "a negative class weight", TANH, 1, 1, -0.5, 1))
    yield _ours(weighted("weighted-values", "class weights in a regression", LINEAR, 1, 1, 1))


def _arrays() -> Iterator[Recipe]:
    yield forward_case("rejects-long-field", "a field that is too long accepted", LINEAR, 33)
    short = forward_case("rejects-few-weights", "too few weights accepted", LINEAR, 32)
    yield given(short, weights=short.inputs["weights"][:-1])
    many = forward_case("rejects-many-weights", "too many weights accepted", LINEAR, 32)
    yield given(many, weights=np.append(many.inputs["weights"], np.float32(0)))
    negative = forward_case("rejects-variance", "a negative running variance accepted", NORMED, 64)
    negative.inputs["weights"][33] = -1e-6  # the first running variance
    yield _ours(negative)
    for name, width in ("few", 1), ("many", 4):
        case = step_case(f"rejects-{name}-targets", f"too {name} targets accepted", LINEAR)
        yield given(case, targets=uniform(name, 7, width))

    pixels = np.array([[[0, 1, 127], [128, 254, 255]]], np.int32)
    yield packing_case("pixels", "8-bit pixels scaled by 128, or to 0 … 1", 5, CENTRE, 0.5, pixels)
    for name, shift in ("256", 1), ("negative", -1):
        catches = "a pixel outside 0 … 255 accepted"
        yield _ours(packing_case(f"rejects-pixel-{name}", catches, 5, LOW, 0.5, pixels + shift))


def _divergence() -> Iterator[Recipe]:
    """With fields of zeros and a ReLU, only the head's bias moves, and it starts at 0.

    So one step of SGD multiplies the loss by (rate − 1)².
    """
    dead = network("regression", 2, conv(1, "relu"), dim=3)

    def silenced(recipe: Recipe, target: float) -> Recipe:
        zeros = {name: np.zeros_like(values) for name, values in recipe.inputs.items()}
        recipe = given(recipe, **zeros | {"targets": zeros["targets"] + np.float32(target)})
        return _ours(recipe) if recipe.rejected else recipe

    def training(name: str, catches: str, rate: float, epochs: int) -> Recipe:
        settings: Config = {"optimiser": "sgd", "lr_min_frac": 1.0, "restore_best_epoch": True}
        return silenced(
            training_case(name, catches, dead, 2, **settings, lr_max=rate, epochs=epochs), 2
        )

    for name, catches, target, rate in [
        ("hundredfold", "a loss of just 100 times the first refused", 2, 11.0),
        ("rejects-hundredfold", "a loss of 100.4 times the first accepted", 2, 11.02),
        ("hundred", "a loss of just 100 refused, because the first was small", 0.5, 21.0),
        ("rejects-hundred", "a loss of 100.4 accepted", 0.5, 21.04),
    ]:
        yield silenced(step_case(name, catches, dead, 4, lr_max=rate), target)
    # Two samples in three are of class 0, so the step leaves a cross-entropy of rate / 9.
    classifier = with_settings(dead, task="classification")
    for name, catches, rate in [
        ("cross-entropy", "a cross-entropy of 99.6 refused", 896.0),
        ("rejects-cross-entropy", "a cross-entropy of 100.4 accepted", 904.0),
    ]:
        case = silenced(step_case(name, catches, classifier, 3, lr_max=rate), 0)
        yield given(case, targets=np.array([0, 0, 1], np.int32))
    yield training("recovers", "a run refused though its best epoch is sound", 9.0, 4)
    yield training("rejects-diverged", "a best epoch that has diverged accepted", 11.02, 1)
    yield training("rejects-overflow", "a run whose loss overflows accepted", 9.0, 200)
