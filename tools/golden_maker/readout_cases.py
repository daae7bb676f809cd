"""Recipes for the readout, the image packings, and whole runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import wheels
from .frozen_cases import BIG, cascade_config
from .recipe import Arrays, Config, Recipe, uniform

MAX, AVERAGE = ({"type": "pool", "kind": kind} for kind in ("max", "average"))
STEP = {
    "optimiser": "sgd",
    "batch_size": 7,
    "lr_max": 0.05,
    "momentum": 0.0,
    "weight_decay": 0.0,
    "class_weights": None,
}
TRAINING = STEP | {
    "optimiser": "adam",
    "lr_max": 0.004,
    "seed": "42",
    "epochs": 6,
    "lr_min_frac": 0.1,
    "restore_best_epoch": False,
    "holdout_frac": 0.0,
}


def conv(channels: int, activation: str, batch_norm: bool = False, bias: bool = True) -> Config:
    switches = {"batch_norm": batch_norm, "bias": bias}
    return {"type": "conv", "channels": channels, "activation": activation} | switches


def _net(task: str, outputs: int, *layers: Config, dim: int = 5, channels: int = 1) -> Config:
    readout = {"task": task, "num_outputs": outputs, "layers": list(layers)}
    return {"dim": dim, "input_channels": channels, "readout": readout}


LINEAR = _net("regression", 3, conv(2, "none"))
TANH = _net("classification", 4, conv(3, "tanh"), MAX)
RELU = _net("regression", 2, conv(3, "relu"), MAX, conv(6, "relu"), MAX, dim=6)
LEAKY = _net("classification", 4, conv(3, "leaky_relu"), AVERAGE, channels=2)
NORMED = _net("regression", 2, conv(3, "relu", True), MAX, conv(2, "tanh", True, False), dim=6)


def _with(net: Config, **settings: Any) -> Config:
    return net | {"readout": net["readout"] | settings}


def _examples(label: str, config: Config, count: int, signal: float = 0.4) -> Arrays:
    """Fields whose targets can be learnt in part."""
    width, c = config.get("input_channels", 1) << config["dim"], config["readout"]
    fields, outputs = uniform(label, count, width), c["num_outputs"]
    if c["task"] == "regression":
        targets = signal * fields[:, :outputs] + 0.3 * uniform(f"{label} noise", count, outputs)
        return {"fields": fields, "targets": targets}
    labels = np.arange(count, dtype=np.int32) % outputs
    patterns = uniform(f"{label} classes", outputs, width)
    return {"fields": fields + signal * patterns[labels], "targets": labels}


def _weights(label: str, config: Config) -> np.ndarray:
    """Initial weights, disturbed so that no bias is 0 and no batch norm is the identity."""
    weights = wheels.network(config).get_weights()
    return weights + 0.2 * uniform(f"{label} weights", len(weights))


def initial_cases() -> Iterator[Recipe]:
    for name, catches, net, seed in [
        ("linear", "a fan that leaves out the self tap, or a stream per layer", LINEAR, 42),
        ("pooled", "a head sized before the pool", TANH, 0),
        ("relu", "the rectified bound on a conv with one input channel", RELU, 7),
        ("leaky", "the rectified bound kept for plain ReLU alone", LEAKY, 2**32 - 1),
        ("batch-norm", "γ, β and the running statistics in another order", NORMED, 7),
        ("seed-2-32", "a seed of 2^32 that skips seed_seq", LINEAR, 2**32),
        ("big-seed", "a 64-bit seed cut to 32 bits", TANH, BIG),
    ]:
        yield Recipe("initial", name, catches, _with(net, seed=str(seed)))
    config = _with(_net("regression", 1, *[conv(1, "none"), MAX] * 4), seed="1")
    yield Recipe("initial", "rejects-deep", "a conv on a cube under dim 3", config, rejected=True)


def forward_cases() -> Iterator[Recipe]:
    wide = _net("regression", 70, conv(1, "none"), dim=7)
    large = _net("classification", 3, conv(2, "tanh"), MAX, dim=12)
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
    ]:
        inputs = {"weights": _weights(name, net), "fields": level * uniform(name, 7, width)}
        yield Recipe("forward", name, catches, net, inputs)


def step_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, net: Config, count: int = 7, **settings: Any) -> Recipe:
        config = _with(net, **STEP | settings)
        inputs = {"weights": _weights(name, net)} | _examples(name, net, count)
        return Recipe("step", name, catches, config, inputs, name.startswith("rejects"))

    adam: Config = {"optimiser": "adam", "lr_max": 0.01}
    yield case("regression", "a factor of 2, or a mean over outputs, in the gradient", LINEAR)
    yield case("tanh", "the true slope of the rational tanh in place of 1 − y²", TANH)
    yield case("relu", "a wrong gradient between two convs", RELU)
    catches = "class weights ignored, or divided by their sum"
    yield case("class-weights", catches, LEAKY, class_weights=[0.5, 2.0, 1.0, 3.0])
    yield case("batch-norm", "statistics over the batch, or a biased running variance", NORMED)
    yield case("momentum", "a short last batch averaged as a full one", LINEAR, 17, momentum=0.9)
    catches = "decay on biases, γ or β, or SGD's decay kept out of the momentum"
    yield case("sgd-decay", catches, NORMED, 14, momentum=0.8, weight_decay=0.1)
    yield case("adam", "Adam without bias correction", LINEAR, **adam)
    catches = "decay on biases, or Adam's decay added to the gradient"
    yield case("adam-decay", catches, TANH, 21, **adam, weight_decay=0.2)
    yield case("streaming", "moments reset between steps", TANH, 6, **adam, batch_size=1)

    tie = case("pool-tie", "a max pool that prefers the high vertex on a tie", TANH)
    # With only self taps and two-valued fields, half the pairs tie while their neighbours differ.
    tie.inputs["weights"][:18].reshape(3, 6)[:, :5] = 0
    tie.inputs["fields"][:] = np.sign(tie.inputs["fields"]) / 2
    yield tie
    stray = case("rejects-label", "a class index past the last output accepted", TANH)
    stray.inputs["targets"][2] = 4
    yield stray


def _schedule(**settings: Any) -> Config:
    merged = TRAINING | settings
    return {"lr_decay_epochs": merged["epochs"]} | merged


def training_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, net: Config, count: int = 30, **settings: Any) -> Recipe:
        config = _with(net, **_schedule(**settings))
        return Recipe("training", name, catches, config, _examples(name, net, count))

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


def packing_cases() -> Iterator[Recipe]:
    for name, catches, dim, mode, pad, height, width in [
        ("low", "an image stored by columns, or padded with 0", 6, "pad_low", -1.0, 5, 7),
        ("mnist", "a crop that is not 15×16 at (6, 6)", 10, "pad_low_center", -1.0, 28, 28),
        ("crop", "a crop's offset rounded up", 8, "pad_low_center", 0.25, 14, 15),
        ("full", "a crop where there is no room", 6, "pad_low_center", -1.0, 8, 8),
        ("shrink", "corner-aligned resampling", 7, "resize_to_fit", -1.0, 17, 23),
        ("enlarge", "the edge repeated in place of the pad", 7, "resize_to_fit", 0.5, 4, 6),
        ("dual", "central differences, or one scale a batch", 8, "dual_plane_resize", -1.0, 13, 9),
        ("rejects-large", "an image cut to fit", 5, "pad_low", -1.0, 6, 6),
    ]:
        config = {"dim": dim, "mode": mode, "pad_value": pad}
        inputs = {"images": uniform(name, 3, height, width)}
        yield Recipe("packing", name, catches, config, inputs, name.startswith("rejects"))
    config = {"dim": 7, "mode": "dual_plane_resize", "pad_value": 0.25}
    blank = {"images": np.zeros((1, 16, 16), np.float32)}
    yield Recipe("packing", "blank", "0 / 0 for an image with no gradient", config, blank)


def end_to_end_cases() -> Iterator[Recipe]:
    for name, catches, net, settings in [
        ("classes", "a readout fed the state before readout_scale", TANH, {"holdout_frac": 0.2}),
        ("values", "features or targets standardised on the way", LINEAR, {"weight_decay": 0.05}),
    ]:
        schedule = _schedule(restore_best_epoch=True, epochs=10, **settings)
        config = cascade_config(readout=net["readout"] | schedule)
        inputs = _examples(name, config, 40) | {"queries": uniform(f"{name} queries", 5, 64)}
        yield Recipe("end_to_end", name, catches, config, inputs)
