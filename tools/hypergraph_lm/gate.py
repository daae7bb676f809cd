"""A learned mixture: P = Σ wᵢ·Pᵢ, with w = softmax(MLP(features)) over the live experts.

Features and liveness depend on earlier bytes only, never on the target, so P sums to 1.
"""

from typing import NamedTuple

import numpy as np

from hypergraph_lm.arrays import Array, Arrays

HIDDEN, BATCH, EPOCHS, RATE = 48, 512, 6, 0.01
FLOOR = 1e-4  # the first expert's least weight: the others may give a byte no mass at all


class Expert(NamedTuple):
    """One distribution on offer, and what hints at its worth. Arrays are (T,)."""

    prob: Array
    live: Array | bool = True
    features: tuple[Array, ...] = ()


def _stack(experts: list[Expert]) -> tuple[Array, Array, Array]:
    """Probabilities (T, experts), liveness (T, experts) and features (T, features)."""
    return (
        np.stack([e.prob for e in experts], 1, dtype=np.float32),
        np.stack([np.broadcast_to(e.live, e.prob.shape) for e in experts], 1),
        np.stack([f for e in experts for f in e.features], 1, dtype=np.float32),
    )


def _forward(gate: Arrays, features: Array, live: Array) -> tuple[Array, Array, Array]:
    x = (features - gate["mean"]) / gate["spread"]
    hidden = np.tanh(x @ gate["w1"] + gate["b1"])
    logits = np.where(live, hidden @ gate["w2"] + gate["b2"], -np.inf)
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return x, hidden, weights / weights.sum(1, keepdims=True)


def _mix(weights: Array, prob: Array) -> Array:
    return (1 - FLOOR) * (weights * prob).sum(1) + FLOOR * prob[:, 0]


def gradients(gate: Arrays, prob: Array, live: Array, features: Array) -> Arrays:
    """The gradient of the mean of −ln P."""
    x, hidden, weights = _forward(gate, features, live)
    excess = (weights * prob).sum(1, keepdims=True) - prob
    d_logits = (1 - FLOOR) * weights * excess / _mix(weights, prob)[:, None] / len(x)
    d_hidden = d_logits @ gate["w2"].T * (1 - hidden**2)
    return {
        "w1": x.T @ d_hidden,
        "b1": d_hidden.sum(0),
        "w2": hidden.T @ d_logits,
        "b2": d_logits.sum(0),
    }


def fit(experts: list[Expert], seed: int) -> Arrays:
    """Fit by Adam, in NumPy so that it needs no torch. The first expert must never give 0."""
    prob, live, features = _stack(experts)
    rng = np.random.default_rng(seed)
    gate = {
        "mean": features.mean(0),
        "spread": features.std(0) + 0.1,
        "w1": rng.normal(0, features.shape[1] ** -0.5, (features.shape[1], HIDDEN)),
        "b1": np.zeros(HIDDEN),
        "w2": np.zeros((HIDDEN, len(experts))),
        "b2": np.r_[3.0, np.zeros(len(experts) - 1)],  # with little to tune on, trust the first
    }
    gate = {name: array.astype(np.float32) for name, array in gate.items()}
    moments = {name: np.zeros((2, *array.shape), np.float32) for name, array in gate.items()}
    pieces = 1 + len(prob) // BATCH
    batches = [b for _ in range(EPOCHS) for b in np.array_split(rng.permutation(len(prob)), pieces)]
    for step, rows in enumerate(batches):
        rate = RATE * (1 - step / len(batches)) * (1 - 0.99 ** (step + 1)) ** 0.5
        for name, grad in gradients(gate, prob[rows], live[rows], features[rows]).items():
            mean, square = moments[name]
            mean += 0.1 * (grad - mean)
            square += 0.01 * (grad**2 - square)
            gate[name] -= rate / (1 - 0.9 ** (step + 1)) * mean / (np.sqrt(square) + 1e-8)
    return gate


def predict(gate: Arrays, experts: list[Expert]) -> Array:
    prob, live, features = _stack(experts)
    return _mix(_forward(gate, features, live)[2].astype(np.float64), prob)
