"""Recipes in which a plausible rule for the best epoch picks another than the true rule does.

Most runs improve by every measure at once, and so tell no two rules apart. For each rival rule,
samples are drawn again until it disagrees, with neither choice a close call.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import wheels
from .networks import LINEAR, TANH, UNLIKE, conv, examples, given, network, training_case
from .recipe import Config, Recipe, uniform

DRAWS = 2000
CLEAR = 1e-3  # the least gap between two losses, or logits, that decides anything
PATIENCE = 30  # epochs without a better score
CLASS_WEIGHTS = np.array([0.25, 3.0, 1.0])
VALUES = network("regression", 3, conv(2, "none"), dim=4)
CLASSES = network("classification", 3, conv(2, "tanh"), dim=4)
NORMED = network("regression", 3, conv(2, "tanh", True, False), dim=4)


@dataclass(frozen=True)
class TrainingRun:
    config: Config
    weights: np.ndarray  # before training, and then after each epoch
    fields: np.ndarray
    targets: np.ndarray
    trained: np.ndarray
    scored: np.ndarray
    training_mode: bool = False

    @property
    def outputs(self) -> np.ndarray:
        """(1 + epochs, scored samples, outputs)"""
        nets = [wheels.network(self.config, weights) for weights in self.weights]
        if self.training_mode:
            return np.array([_own_statistics(net, self.fields[self.scored]) for net in nets])
        return np.array([net.forward_batch(self.fields[self.scored]) for net in nets], np.float64)

    @property
    def errors(self) -> np.ndarray:
        return self.outputs - self.targets[self.scored]

    @property
    def labels(self) -> np.ndarray:
        return self.targets[self.scored]

    @property
    def hits(self) -> np.ndarray:
        return self.outputs.argmax(axis=2) == self.labels

    @property
    def losses(self) -> np.ndarray:
        """(1 + epochs, scored samples)"""
        if self.config["readout"]["task"] == "regression":
            return np.square(self.errors).mean(axis=2)
        z = self.outputs
        return np.logaddexp.reduce(z, axis=2) - z[:, np.arange(len(self.labels)), self.labels]


class CloseCallError(ValueError):
    """Rounding could change which epoch is picked."""


def _own_statistics(net: Any, fields: np.ndarray) -> np.ndarray:
    """NORMED's outputs as in training: each sample's statistics stand in for the running ones."""
    weights, bare = net.get_weights(), network("regression", 32, conv(2, "none", bias=False), dim=4)
    identity = np.concatenate([weights[:10], np.eye(32).ravel(), np.zeros(32)], dtype=np.float32)
    z = wheels.network(bare, identity).forward_batch(fields).reshape(-1, 2, 16)
    outputs = []
    for field, mean, variance in zip(fields, z.mean(axis=2), z.var(axis=2), strict=True):
        net.set_weights(np.concatenate([weights[:14], mean, variance, weights[18:]]))
        outputs.append(net.predict(field))
    return np.array(outputs, np.float64)


def pick(losses: np.ndarray, hits: np.ndarray | None = None, first: int = 1) -> int:
    """The epoch of lowest mean loss among those with the most hits, counted from `first`."""
    loss = losses.reshape(len(losses), -1).mean(axis=1)
    right = np.zeros(len(loss)) if hits is None else hits.sum(axis=1)
    best, second, *_ = sorted(range(first, len(loss)), key=lambda e: (-right[e], loss[e]))
    if right[best] == right[second] and loss[second] - loss[best] < CLEAR * abs(loss[best]):
        raise CloseCallError
    return best


def true_rule(r: TrainingRun, first: int = 1) -> int:
    if r.config["readout"]["task"] == "regression":
        return pick(r.losses, first=first)
    if np.diff(np.sort(r.outputs)[..., -2:]).min() < CLEAR:
        raise CloseCallError
    return pick(r.losses, r.hits, first)


def last_epoch(r: TrainingRun) -> int:
    return len(r.weights) - 1


def _mean_of_batch_means(r: TrainingRun) -> int:
    size = r.config["readout"]["batch_size"]
    batches = np.split(r.losses, range(size, len(r.scored), size), axis=1)
    return pick(np.stack([batch.mean(axis=1) for batch in batches], axis=1))


def _better_than_previous(r: TrainingRun) -> int:
    loss = r.losses.mean(axis=1)
    return max(e for e in range(1, len(loss)) if e == 1 or loss[e] < loss[e - 1])


def _out_of_patience(r: TrainingRun) -> int:
    loss, best = r.losses.mean(axis=1), 1
    for e in range(2, len(loss)):
        if e - best <= PATIENCE and loss[e] < loss[best]:
            best = e
    return best


def _by_records(improves: Callable[[int, float, int, float], bool]) -> Callable[[TrainingRun], int]:
    """A rule that compares each epoch with the most hits, and the lowest loss, of any before."""

    def rule(r: TrainingRun) -> int:
        right, loss = r.hits.sum(axis=1), r.losses.mean(axis=1)
        return max(
            e
            for e in range(1, len(loss))
            if e == 1 or improves(right[e], loss[e], right[1:e].max(), loss[1:e].min())
        )

    return rule


def _brier(r: TrainingRun) -> int:
    z = r.outputs
    p = np.exp(z - np.logaddexp.reduce(z, axis=2, keepdims=True))
    return pick(np.square(p - np.eye(3)[r.labels]), r.hits)


def _on(samples: Callable[[TrainingRun], np.ndarray]) -> Callable[[TrainingRun], int]:
    return lambda r: true_rule(replace(r, scored=samples(r)))


Rivals = dict[str, tuple[str, Callable[[TrainingRun], int]]]
ANY_TASK: Rivals = {
    "trained": ("its score on the training set", _on(lambda r: r.trained)),
    "all": ("its score on all samples", _on(lambda r: np.arange(len(r.fields)))),
    "first-batch": ("the first batch of the scored set", _on(lambda r: r.scored[:5])),
    "initial": ("a contest that the initial weights may win", lambda r: true_rule(r, first=0)),
    "stale": ("its score before its steps", lambda r: true_rule(_lagged(r))),
}
REGRESSION: Rivals = {
    "absolute": ("absolute error", lambda r: pick(np.abs(r.errors))),
    "largest": ("its largest error", lambda r: pick(np.abs(r.errors).max(axis=(1, 2)))),
    "first-output": ("the first output alone", lambda r: pick(np.square(r.errors[..., 0]))),
    "last-output": ("the last output alone", lambda r: pick(np.square(r.errors[..., -1]))),
    "r2": ("R²", lambda r: pick(np.square(r.errors) / r.labels.var(axis=0))),
    "distance": ("the mean of each sample's root error", lambda r: pick(np.sqrt(r.losses))),
    "batch-means": ("the mean of the batches' means", _mean_of_batch_means),
    "previous": ("comparing it with the one before", _better_than_previous),
    "penalised": ("a loss that includes weight decay", lambda r: pick(_penalised(r))),
}
CLASSIFICATION: Rivals = {
    "loss": ("cross-entropy alone", lambda r: pick(r.losses)),
    "first-accuracy": ("accuracy alone", _by_records(lambda a, _, most, __: a > most)),
    "last-accuracy": ("accuracy alone, or a tie", _by_records(lambda a, _, most, __: a >= most)),
    "either": ("accuracy or loss", _by_records(lambda a, x, most, low: a > most or x < low)),
    "both": ("accuracy and loss", _by_records(lambda a, x, most, low: a >= most and x < low)),
    "lowest-ever": (
        "a tie-break against the lowest loss of any epoch",
        _by_records(lambda a, x, most, low: a > most or (a == most and x < low)),
    ),
    "brier": ("a tie-break on squared error", _brier),
    "likelihood": ("a tie-break on mean probability", lambda r: pick(-np.exp(-r.losses), r.hits)),
    "balanced": (
        "the mean of the classes' accuracies",
        lambda r: pick(r.losses, r.hits * (60 // np.bincount(r.labels)[r.labels])),
    ),
}
WEIGHTED: Rivals = {
    "loss": ("weighted cross-entropy", lambda r: pick(r.losses * CLASS_WEIGHTS[r.labels], r.hits)),
    "accuracy": ("weighted accuracy", lambda r: pick(r.losses, r.hits * CLASS_WEIGHTS[r.labels])),
}
BATCH_NORM: Rivals = {
    "own": ("each sample's own statistics", lambda r: true_rule(replace(r, training_mode=True))),
    "early": ("a copy that lacks the running statistics", last_epoch),
}


def _lagged(r: TrainingRun) -> TrainingRun:
    return replace(r, weights=np.concatenate([r.weights[:1], r.weights[:-1]]))


def _penalised(r: TrainingRun) -> np.ndarray:
    decay = r.config["readout"]["weight_decay"]
    return r.losses.mean(axis=1) + decay / 2 * np.square(r.weights).sum(axis=1)


def _run(recipe: Recipe) -> TrainingRun:
    config, fields, targets = recipe.config, recipe.inputs["fields"], recipe.inputs["targets"]
    trained = [net.get_weights() for net in wheels.epochs(config, recipe.inputs)]
    weights = np.array([wheels.network(config).get_weights(), *trained])
    return TrainingRun(config, weights, fields, targets, *wheels.holdout(config, len(fields)))


def telling(recipe: Recipe, rival: Callable[[TrainingRun], int], level: float = 1) -> Recipe:
    """The recipe with as many samples, on which the rival picks another epoch."""
    count, width = recipe.inputs["fields"].shape
    for i in range(DRAWS):
        drawn = given(recipe, **examples(f"{recipe.name} {i}", recipe.config, count))
        drawn = given(drawn, fields=level * drawn.inputs["fields"][:, :width])
        try:
            run = _run(drawn)
            if rival(run) != true_rule(run):
                return drawn
        except CloseCallError:
            continue
    raise ValueError(f"no draw tells {recipe.id} from the true rule")


def rival_cases() -> Iterator[Recipe]:
    """The rate is high and stays so, to make the scores jump about.

    It is no higher because Adam's 0.001 and 1 − 0.999 differ by 1.3e-5 in float32. A port may use
    either, and the difference grows with how far the weights move.
    """
    common: Config = {
        "restore_best_epoch": True,
        "epochs": 10,
        "batch_size": 5,
        "holdout_frac": 0.4,
    }
    common |= {"lr_max": 0.02, "lr_min_frac": 0.8}
    groups: list[tuple[str, Config, Config, Rivals]] = [
        ("values", VALUES, {"weight_decay": 0.05}, ANY_TASK | REGRESSION),
        ("classes", CLASSES, {}, ANY_TASK | CLASSIFICATION),
        ("weighted", CLASSES, {"class_weights": CLASS_WEIGHTS.tolist()}, WEIGHTED),
        (
            "long",
            VALUES,
            {"epochs": 45, "lr_max": 0.01},
            {"patience": ("stopping early", _out_of_patience)},
        ),
        ("unlike", UNLIKE, {"optimiser": "sgd"}, {"early": BATCH_NORM["early"]}),
        ("normed", NORMED, {}, BATCH_NORM),
        (
            "sgd",
            VALUES,
            {"optimiser": "sgd", "momentum": 0.9, "lr_max": 0.06},
            {"absolute": REGRESSION["absolute"]},
        ),
    ]
    for group, net, settings, rivals in groups:
        for name, (rule, rival) in rivals.items():
            catches = f"the best epoch chosen by {rule}"
            recipe = training_case(f"best-{group}-{name}", catches, net, 16, **common | settings)
            yield telling(recipe, rival)
    linear = network("classification", 3, conv(2, "none"), dim=4)
    settings = common | {"optimiser": "sgd", "lr_max": 1e-5}
    catches = "the best epoch chosen by a cross-entropy whose probabilities stop at 1e-12"
    recipe = training_case("best-confident", catches, linear, 16, **settings)
    yield telling(recipe, lambda r: pick(np.minimum(r.losses, -np.log(1e-12)), r.hits), level=60)


def tie_cases() -> Iterator[Recipe]:
    """Runs whose epochs score exactly the same, or very nearly."""
    best: Config = {"restore_best_epoch": True, "epochs": 3}
    yield training_case(
        "best-of-one", "no best epoch in a run of one", LINEAR, 9, **best | {"epochs": 1}
    )
    for name, net in ("values", LINEAR), ("classes", TANH):
        # From the second epoch the rate is exactly 0.
        stopped = best | {"lr_min_frac": 0.0, "lr_decay_epochs": 2}
        yield training_case(f"equal-{name}", "the last of equal epochs kept", net, 9, **stopped)
        # Each epoch takes about 2e-5 of the loss away.
        slow = best | {"optimiser": "sgd", "lr_max": 5e-6, "lr_min_frac": 1.0}
        yield training_case(f"creeping-{name}", "a small gain not counted", net, 9, **slow)

    catches = "the last of equal epochs kept, or a loss of 0 taken for no score"
    idle = training_case("equal-zero", catches, VALUES, 4, **best, weight_decay=2.0)
    yield given(idle, **{name: np.zeros_like(values) for name, values in idle.inputs.items()})
    catches = "a gain under some fixed amount not counted"
    tiny = training_case("tiny-loss", catches, VALUES, 9, **best, optimiser="sgd", lr_max=0.02)
    yield given(tiny, **{name: values * np.float32(1e-7) for name, values in tiny.inputs.items()})
    yield _equal_logits()


def _equal_logits() -> Recipe:
    """The training set is two fields of zeros, of classes 0 and 1, whose biases so stay equal.

    Decay negates every other weight in the first epoch, and makes it exactly 0 in the second. The
    scored samples are of class 0: the first epoch gets one right, and the second all or none.
    """
    net = network("classification", 3, conv(2, "relu"), dim=4)
    settings: Config = {"optimiser": "sgd", "lr_max": 1.0, "lr_min_frac": 0.5, "weight_decay": 2.0}
    settings |= {"restore_best_epoch": True, "epochs": 2, "holdout_frac": 0.5}
    recipe = training_case("equal-logits", "the last of equal logits counted", net, 4, **settings)
    trained, _ = wheels.holdout(recipe.config, 4)
    labels = np.zeros(4, np.int32)
    labels[trained[1]] = 1
    for i in range(DRAWS):
        fields = uniform(f"equal-logits {i}", 4, 16)
        fields[trained] = 0
        drawn = given(recipe, fields=fields, targets=labels)
        if _run(drawn).hits[1].sum() == 1:
            return drawn
    raise ValueError(f"no draw suits {recipe.id}")
