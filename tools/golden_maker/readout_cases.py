"""Recipes for the readout and for whole runs, each written for one rule or boundary."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import wheels
from .frozen_cases import BIG, LARGEST, cascade_config
from .networks import (
    AVERAGE,
    LEAKY,
    LINEAR,
    MAX,
    NORMED,
    RELU,
    TANH,
    UNLIKE,
    conv,
    examples,
    forward_case,
    given,
    network,
    schedule,
    shortened,
    step_case,
    training_case,
    with_label,
    with_settings,
)
from .recipe import Config, Recipe, uniform

SMALLEST = network("regression", 1, conv(1, "tanh"), MAX, AVERAGE, dim=3)
POOL_FIRST = network("classification", 2, AVERAGE, MAX, conv(2, "leaky_relu"), channels=3)
OVER_POOLED = network("regression", 1, conv(1, "none"), MAX, conv(1, "none"), dim=3)
ADAM: Config = {"optimiser": "adam", "lr_max": 0.01}


def initial_cases() -> Iterator[Recipe]:
    for name, catches, net, seed in [
        ("linear", "a fan that leaves out the self tap, or a stream per layer", LINEAR, 42),
        ("pooled", "a head sized before the pool", TANH, 0),
        ("relu", "the rectified bound on a conv with one input channel", RELU, 7),
        ("leaky", "the rectified bound kept for plain ReLU alone", LEAKY, 2**32 - 1),
        ("batch-norm", "γ, β and the running statistics in another order", NORMED, 7),
        ("seed-2-32", "a seed of 2^32 that skips seed_seq", LINEAR, 2**32),
        ("big-seed", "a 64-bit seed cut to 32 bits", TANH, BIG),
        ("largest-seed", "the largest seed wrapped", LINEAR, LARGEST),
        ("smallest", "a conv at dim 3, or a pool at dim 2, refused", SMALLEST, 3),
        ("pool-first", "taps counted before a leading pool", POOL_FIRST, 3),
        ("unlike-layers", "one conv's switches used for another", UNLIKE, 3),
    ]:
        yield Recipe("initial", name, catches, with_settings(net, seed=str(seed)))
    config = with_settings(network("regression", 1, *[conv(1, "none"), MAX] * 4), seed="1")
    yield Recipe("initial", "rejects-deep", "a conv on a cube under dim 3", config, rejected=True)
    config = with_settings(OVER_POOLED, seed="1")
    yield Recipe("initial", "rejects-dim-2", "a conv at dim 2 accepted", config, rejected=True)
    config = with_settings(network("regression", 1, conv(1, "none"), dim=2), seed="1")
    yield Recipe(
        "initial", "rejects-small", "a first conv at dim 2 accepted", config, rejected=True
    )


def forward_cases() -> Iterator[Recipe]:
    wide = network("regression", 70, conv(1, "none"), dim=7)
    large = network("classification", 3, conv(2, "tanh"), MAX, dim=12)
    for name, catches, net, width, level in [
        ("linear", "the self tap first, or features flattened [vertex][channel]", LINEAR, 32, 1),
        ("tanh", "exact tanh in the readout, or a pool of v with v + N/2", TANH, 32, 1),
        ("saturating", "the rational tanh left unclipped", TANH, 32, 12),
        ("relu", "a kernel read as [in][out], or taps not dropped after a pool", RELU, 64, 1),
        ("leaky", "a wrong leak slope, or an average pool that sums", LEAKY, 64, 1),
        ("batch-norm", "a sample's own statistics used to predict", NORMED, 64, 1),
        ("short-input", "a short field not padded with zeros", LEAKY, 41, 1),
        ("wide-head", "a head that assumes few outputs", wide, 128, 1),
        ("dim-12", "an index too narrow for 4,096 vertices", large, 4096, 1),
        ("smallest", "a conv at dim 3, or a pool at dim 2, refused", SMALLEST, 8, 1),
        ("pool-first", "a stack that must start with a conv", POOL_FIRST, 96, 1),
        ("unlike-layers", "one conv's switches used for another", UNLIKE, 32, 1),
        ("one-value", "a field of one value repeated", LEAKY, 1, 1),
        ("large-relu", "a ReLU with a ceiling", RELU, 64, 300),
    ]:
        yield forward_case(name, catches, net, width, level)
    inputs = {"weights": uniform("over-pooled", 14), "fields": uniform("over-pooled", 1, 8)}
    yield Recipe("forward", "rejects-dim-2", "a conv at dim 2 accepted", OVER_POOLED, inputs, True)
    narrow = network("regression", 2, conv(2, "none", True, False), dim=3)
    still = forward_case("small-variance", "another ε, or one outside the root", narrow, 8)
    still.inputs["weights"][14:16] = 0, 1e-5  # the running variances
    yield still


def step_cases() -> Iterator[Recipe]:
    case = step_case
    yield case("regression", "a factor of 2, or a mean over outputs, in the gradient", LINEAR)
    yield case("tanh", "the true slope of the rational tanh in place of 1 − y²", TANH)
    yield case("relu", "a wrong gradient between two convs", RELU)
    catches = "class weights ignored, or divided by their sum"
    yield case("class-weights", catches, LEAKY, class_weights=[0.5, 2.0, 1.0, 3.0])
    yield case("batch-norm", "statistics over the batch, or a biased running variance", NORMED)
    yield case("momentum", "a short last batch averaged as a full one", LINEAR, 17, momentum=0.9)
    catches = "decay on biases, γ or β, or SGD's decay kept out of the momentum"
    yield case("sgd-decay", catches, NORMED, 14, momentum=0.8, weight_decay=0.1)
    yield case("adam", "Adam without bias correction", LINEAR, **ADAM)
    catches = "decay on biases, or Adam's decay added to the gradient"
    yield case("adam-decay", catches, TANH, 21, **ADAM, weight_decay=0.2)
    yield case("streaming", "moments reset between steps", TANH, 6, **ADAM, batch_size=1)

    tie = case("pool-tie", "a max pool that prefers the high vertex on a tie", TANH)
    # With only self taps and two-valued fields, half the pairs tie while their neighbours differ.
    tie.inputs["weights"][:18].reshape(3, 6)[:, :5] = 0
    tie.inputs["fields"][:] = np.sign(tie.inputs["fields"]) / 2
    yield tie
    yield with_label(case("rejects-label", "a class index past the last output accepted", TANH), 4)
    yield with_label(case("rejects-negative-label", "a class index of −1 accepted", TANH), -1)
    late = case("rejects-last-label", "a bad class index after the first batch accepted", TANH, 9)
    yield with_label(late, 4, sample=8)

    yield case("smallest", "a pool down to dim 1 refused", SMALLEST, 1)
    yield case("pool-first", "a gradient that stops short of the first conv", POOL_FIRST)
    yield case("unlike-layers", "one conv's switches used for another", UNLIKE, 9)
    yield case("short-batch", "a batch_size over the count of samples", LINEAR, 3, batch_size=1000)
    yield case("last-sample", "a last batch of one sample dropped", NORMED, 8)
    yield case("large-batch", "a batch cut into smaller steps", TANH, 70, batch_size=70)
    yield case("full-momentum", "a momentum of 1 refused or damped", LINEAR, 21, momentum=1.0)
    yield case("adam-momentum", "momentum used as Adam's β1", LINEAR, 21, **ADAM, momentum=0.5)
    catches = "a β2 other than 0.999, or a step count that stops"
    yield case("adam-long", catches, SMALLEST, 300, **ADAM, batch_size=1)
    catches = "a class weight of 0 replaced, or its samples not counted"
    yield case("zero-class-weight", catches, TANH, class_weights=[0.0, 1.5, 0.0, 1.0])
    catches = "a step skipped because its gradient is zero"
    settings = ADAM | {"batch_size": 1, "weight_decay": 0.3, "class_weights": [1.0, 0.0, 0.0, 1.0]}
    yield case("zero-gradient", catches, TANH, 4, **settings)


def scale_cases() -> Iterator[Recipe]:
    """Steps whose values are exactly 0, or are small or large enough to meet a guard."""

    def scaled(recipe: Recipe, **levels: float) -> Recipe:
        return given(recipe, **{name: recipe.inputs[name] * x for name, x in levels.items()})

    for activation in ("relu", "leaky_relu"):
        net = network("regression", 2, conv(2, activation))
        zero = step_case(f"{activation}-at-zero", "a slope of 1 where z is exactly 0", net)
        zero.inputs["weights"][12:14] = 0  # the conv's biases, so that the padding gives z = 0
        yield shortened(zero, 3)
    catches = "no gradient where the rational tanh is steep, or some where it is clamped"
    yield scaled(step_case("saturating", catches, TANH), fields=8)
    catches = "a softmax that overflows"
    linear = network("classification", 3, conv(1, "none"), dim=3)
    yield scaled(step_case("large-logits", catches, linear, lr_max=1e-5), fields=3000)
    catches = "an error or a gradient clipped"
    yield scaled(step_case("large-error", catches, LINEAR, lr_max=0.01), targets=3000)
    normed = network("regression", 2, conv(2, "none", True, False), dim=3)
    catches = "another ε in batch norm, or none on the way back"
    yield scaled(step_case("small-variance", catches, normed), fields=0.004)
    yield scaled(step_case("no-variance", "0 / 0 in batch norm", normed), fields=0)
    unbiased = network("regression", 2, conv(2, "none", bias=False), dim=3)
    catches = "another ε in Adam, or one inside the root or before the bias correction"
    yield scaled(step_case("small-gradient", catches, unbiased, 14, **ADAM), fields=1e-7)


def training_cases() -> Iterator[Recipe]:
    case = training_case
    best: Config = {"restore_best_epoch": True, "epochs": 12}
    yield case("one-epoch", "a shuffle not seeded with epoch + 1", LINEAR, epochs=1)
    yield case("cosine", "a cosine over E epochs in place of E − 1", LINEAR, 31)
    yield case("short-decay", "a rate that climbs again after its floor", TANH, lr_decay_epochs=3)
    yield case("deep", "a shuffle that goes on from the last epoch's order", RELU, weight_decay=0.1)
    catches = "the first epoch of best accuracy kept, with no tie-break on cross-entropy"
    yield case("best-accuracy", catches, TANH, **best, lr_max=0.02)
    catches = "the last epoch kept in place of the best, or the holdout trained on"
    yield case("holdout", catches, LINEAR, **best, lr_max=0.04, holdout_frac=0.25)
    catches = "a holdout shuffled with mt19937, or taken from the front"
    yield case("holdout-classes", catches, TANH, 41, **best, holdout_frac=0.3, seed=str(BIG))
    yield case("holdout-unused", "a holdout without best-epoch restore", LINEAR, holdout_frac=0.25)
    catches = "momentum or running statistics reset each epoch"
    yield case("sgd", catches, NORMED, optimiser="sgd", lr_max=0.01, momentum=0.9)

    yield case("long-decay", "lr_decay_epochs capped at epochs", LINEAR, 9, lr_decay_epochs=20)
    yield case("no-decay", "the floor as the rate when E = 1", LINEAR, 9, lr_decay_epochs=1)
    catches = "a single epoch at the floor of a longer decay"
    yield case("first-of-many", catches, LINEAR, 9, epochs=1, lr_decay_epochs=5)
    yield case("two-epochs", "E = 2 taken for no decay", LINEAR, 9, epochs=2)
    yield case("floor-0", "an lr_min_frac of 0 replaced", LINEAR, 9, lr_min_frac=0.0)
    yield case("floor-1", "an lr_min_frac of 1 refused", LINEAR, 9, lr_min_frac=1.0)
    yield case("seed-0", "a seed of 0 replaced", LINEAR, 9, **best, seed="0", holdout_frac=0.3)
    yield case("smallest", "a pool down to dim 1 refused", SMALLEST, 9)
    yield case("unlike-layers", "one conv's switches used for another", UNLIKE, 9, optimiser="sgd")
    yield case("many-epochs", "training that stops early", SMALLEST, 5, epochs=120, lr_max=0.001)
    catches = "a class that no sample has dropped"
    yield case("absent-class", catches, TANH, 3, **best)
    for name, catches, count, fraction in [
        ("of-1", "a holdout from a single sample", 1, 0.5),
        ("of-2", "no holdout from two samples", 2, 0.5),
        ("of-3", "a holdout capped at half of the samples", 3, 0.5),
        ("at-least-1", "a holdout that rounds down to nothing", 9, 0.01),
        ("half-up", "a holdout of 2.5 rounded to even", 10, 0.25),
        ("just-under-half", "a holdout of 2.45 rounded up", 10, 0.245),
    ]:
        yield case(f"holdout-{name}", catches, LINEAR, count, **best, holdout_frac=fraction)
    for name, label in ("label", 4), ("negative-label", -1):
        yield with_label(case(f"rejects-{name}", f"a class index of {label} accepted", TANH), label)
    catches = "a bad class index in the holdout accepted"
    held = case("rejects-held-label", catches, TANH, 2, **best, holdout_frac=0.5)
    yield replace(with_label(held, 4, sample=wheels.holdout(held.config, 2)[1][0]), own_rule=True)


def end_to_end_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, net: Config, stages: str = "cascade", **more: Any) -> Recipe:
        settings = schedule(**{"restore_best_epoch": True, "epochs": 10} | more)
        config = cascade_config(stages=stages, readout=net["readout"] | settings)
        inputs = examples(name, config, 40) | {"queries": uniform(f"{name} queries", 5, 64)}
        return Recipe("end_to_end", name, catches, config, inputs, name.startswith("rejects"))

    yield case("classes", "a readout fed the state before readout_scale", TANH, holdout_frac=0.2)
    yield case("values", "features or targets standardised on the way", LINEAR, weight_decay=0.05)
    catches = "queries predicted by the last epoch, or by their own statistics"
    yield case("batch-norm", catches, NORMED, optimiser="sgd", lr_max=0.02, holdout_frac=0.3)
    for stages in ("reversed", "transit", "orbit", "bypass"):
        catches = "samples or queries mapped in the cascade's order"
        yield case(stages, catches, LINEAR, stages, epochs=2, restore_best_epoch=False)
    yield with_label(case("rejects-label", "a class index of −1 accepted", TANH), -1)
