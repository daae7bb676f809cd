"""The networks, settings and samples from which the readout's recipes are put together."""

from dataclasses import replace
from typing import Any

import numpy as np

from . import wheels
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


def network(task: str, outputs: int, *layers: Config, dim: int = 5, channels: int = 1) -> Config:
    readout = {"task": task, "num_outputs": outputs, "layers": list(layers)}
    return {"dim": dim, "input_channels": channels, "readout": readout}


LINEAR = network("regression", 3, conv(2, "none"))
TANH = network("classification", 4, conv(3, "tanh"), MAX)
RELU = network("regression", 2, conv(3, "relu"), MAX, conv(6, "relu"), MAX, dim=6)
LEAKY = network("classification", 4, conv(3, "leaky_relu"), AVERAGE, channels=2)
NORMED = network("regression", 2, conv(3, "relu", True), MAX, conv(2, "tanh", True, False), dim=6)
# Each conv differs from the others in every switch that it can, and some narrow the stack.
UNLIKE = network(
    "regression",
    2,
    conv(3, "leaky_relu", bias=False),
    conv(1, "tanh", True),
    AVERAGE,
    conv(4, "relu"),
    MAX,
    conv(2, "none", True, False),
)


def with_settings(net: Config, **settings: Any) -> Config:
    return net | {"readout": net["readout"] | settings}


def examples(label: str, config: Config, count: int, signal: float = 0.4) -> Arrays:
    """Fields whose targets can be learnt in part."""
    width, c = config.get("input_channels", 1) << config["dim"], config["readout"]
    fields, outputs = uniform(label, count, width), c["num_outputs"]
    if c["task"] == "regression":
        targets = signal * fields[:, :outputs] + 0.3 * uniform(f"{label} noise", count, outputs)
        return {"fields": fields, "targets": targets}
    labels = np.arange(count, dtype=np.int32) % outputs
    patterns = uniform(f"{label} classes", outputs, width)
    return {"fields": fields + signal * patterns[labels], "targets": labels}


def disturbed_weights(label: str, config: Config) -> np.ndarray:
    """Initial weights, disturbed so that no bias is 0 and no batch norm is the identity."""
    weights = wheels.network(config).get_weights()
    return weights + 0.2 * uniform(f"{label} weights", len(weights))


def schedule(**settings: Any) -> Config:
    merged = TRAINING | settings
    return {"lr_decay_epochs": merged["epochs"]} | merged


def forward_case(name: str, catches: str, net: Config, width: int, level: float = 1) -> Recipe:
    inputs = {"weights": disturbed_weights(name, net), "fields": level * uniform(name, 7, width)}
    return Recipe("forward", name, catches, net, inputs, name.startswith("rejects"))


def step_case(name: str, catches: str, net: Config, count: int = 7, **settings: Any) -> Recipe:
    config = with_settings(net, **STEP | settings)
    inputs = {"weights": disturbed_weights(name, net)} | examples(name, net, count)
    return Recipe("step", name, catches, config, inputs, name.startswith("rejects"))


def training_case(name: str, catches: str, net: Config, count: int = 30, **settings: Any) -> Recipe:
    config, inputs = with_settings(net, **schedule(**settings)), examples(name, net, count)
    return Recipe("training", name, catches, config, inputs, name.startswith("rejects"))


def given(recipe: Recipe, **inputs: np.ndarray) -> Recipe:
    """The recipe with other inputs."""
    return replace(recipe, inputs=recipe.inputs | inputs)


def shortened(recipe: Recipe, width: int) -> Recipe:
    return given(recipe, fields=recipe.inputs["fields"][:, :width])


def with_label(recipe: Recipe, label: int, sample: int = 2) -> Recipe:
    labels = recipe.inputs["targets"].copy()
    labels[sample] = label
    return given(recipe, targets=labels)
