"""Recipes that put the readout's features together: every pair of them, and in a step every three.

A mistake that needs two features at once, such as Adam decaying γ, has no line to mutate.
"""

from collections.abc import Iterator
from itertools import combinations, product
from typing import Any

from .best_epoch_cases import last_epoch, telling
from .networks import (
    AVERAGE,
    MAX,
    conv,
    forward_case,
    network,
    shortened,
    step_case,
    training_case,
    with_settings,
)
from .recipe import Config, Recipe

Features = dict[str, tuple[Any, ...]]

NETWORK: Features = {
    "activation": ("none", "relu", "leaky_relu", "tanh"),
    "batch_norm": (False, True),
    "bias": (True, False),
    "pool": (None, "max", "average"),
    "convs": (1, 2),
    "input_channels": (1, 2),
}
FORWARD = NETWORK | {"short_input": (False, True)}
STEP = FORWARD | {
    "task": ("regression", "classification", "weighted"),
    "optimiser": ("sgd", "momentum", "adam"),
    "weight_decay": (0.0, 0.2),
}
TRAINING = STEP | {"best_epoch": (None, "trained", "held")}
DIM, OUTPUTS, SAMPLES, BATCH = 4, 3, 12, 5  # all differ, and the last batch is short
CATCHES = "a mistake that only shows when certain features meet"


def covering(features: Features, strength: int) -> Iterator[Config]:
    """Mixes that hold every `strength` features' values together. Each adds as many as it can."""
    mixes = [dict(zip(features, values, strict=True)) for values in product(*features.values())]
    mixes = list(filter(_is_stable, mixes))
    unmet = [set(combinations(mix.items(), strength)) for mix in mixes]
    while any(unmet):
        best = max(range(len(mixes)), key=lambda i: len(unmet[i]))
        yield mixes[best]
        met = set(unmet[best])
        for groups in unmet:
            groups -= met


def _is_stable(mix: Config) -> bool:
    """Batch norm undoes a shift before it. Its gradient is rounding, which Adam scales up."""
    if mix.get("optimiser") != "adam" or not mix["batch_norm"]:
        return True
    return not mix["bias"] and (mix["convs"] == 1 or mix["activation"] != "none")


def _network(mix: Config) -> Config:
    switches = mix["activation"], mix["batch_norm"], mix["bias"]
    pools = {None: [], "max": [MAX], "average": [AVERAGE]}[mix["pool"]]
    layers = [conv(3, *switches), *pools]
    if mix["convs"] == 2:
        layers += [conv(2, *switches), *pools]
    task = "regression" if mix.get("task", "regression") == "regression" else "classification"
    return network(task, OUTPUTS, *layers, dim=DIM, channels=mix["input_channels"])


def _width(mix: Config) -> int:
    whole = mix["input_channels"] << DIM
    return whole - 3 if mix["short_input"] else whole


def _step(mix: Config) -> Config:
    return {
        "optimiser": "adam" if mix["optimiser"] == "adam" else "sgd",
        "lr_max": 0.01 if mix["optimiser"] == "adam" else 0.03,
        "momentum": 0.7 if mix["optimiser"] == "momentum" else 0.0,
        "batch_size": BATCH,
        "weight_decay": mix["weight_decay"],
        "class_weights": [0.5, 2.0, 1.25] if mix["task"] == "weighted" else None,
    }


def mixed_cases() -> Iterator[Recipe]:
    for i, mix in enumerate(covering(NETWORK, 3), start=1):
        yield Recipe("initial", f"mix-{i}", CATCHES, with_settings(_network(mix), seed=str(i)))
    for i, mix in enumerate(covering(FORWARD, 3), start=1):
        yield forward_case(f"mix-{i}", CATCHES, _network(mix), _width(mix))
    for i, mix in enumerate(covering(STEP, 3), start=1):
        case = step_case(f"mix-{i}", CATCHES, _network(mix), SAMPLES, **_step(mix))
        yield shortened(case, _width(mix))
    for i, mix in enumerate(covering(TRAINING, 2), start=1):
        settings = _step(mix) | {
            "epochs": 4,
            "seed": str(i),
            "restore_best_epoch": mix["best_epoch"] is not None,
            "holdout_frac": 0.25 if mix["best_epoch"] == "held" else 0.0,
        }
        case = training_case(f"mix-{i}", CATCHES, _network(mix), SAMPLES, **settings)
        case = shortened(case, _width(mix))
        # If the last epoch is the best, restoring it shows nothing.
        yield telling(case, last_epoch) if mix["best_epoch"] == "held" else case
