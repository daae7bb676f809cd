"""Every model in the comparison, assembled from an artifact."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice, product
from typing import Any

import numpy as np

from hypergraph_lm import cache, dirichlet, gate, kneser_ney, store
from hypergraph_lm.arrays import VOCAB, Array, Arrays, bits_per_byte
from hypergraph_lm.artifact import Artifact
from hypergraph_lm.counts import Counts, pack
from hypergraph_lm.gate import Expert

STORES = ("store", "small_store_by_binding", "small_store_by_count")
C0_GRID = (0.25, 0.5, 1, 2, 3, 5, 7, 10, 14, 20, 30, 50, 100, 200, 1000)
BETA_GRID = (0, 0.03, 0.1, 0.3, 1, 3, 10)
WEIGHT_GRID = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999)
THRESHOLD_GRID = (-8, -2, 0, 1, 2, 4)

Grid = dict[str, tuple[float, ...]]
# Models that climb through context lengths, and so also have a top order to tune.
Ladders = dict[str, tuple[Callable[..., Iterable[Array]], Grid]]
Blends = dict[str, tuple[Callable[..., Array], Grid]]


class Query:
    """Everything looked up for one (text, targets), shared by all models and trial settings."""

    def __init__(self, artifact: Artifact, counts: Counts, text: Array, targets: Array) -> None:
        grams = pack(text, targets)
        self.matches = counts.match(grams)
        self.kneser_ney = list(kneser_ney.by_order(counts, grams, self.matches))
        self.binding = dirichlet.evidence(counts.frequency, text, self.matches)
        self.unigram = (counts.frequency[targets] + 1) / (counts.frequency.sum() + VOCAB)
        self.stores = {name: store.look_up(artifact.groups[name], grams) for name in STORES}
        self.recent = list(cache.by_order(text, targets))
        self.neural: Expert | None = None
        if artifact.network:
            from hypergraph_lm import transformer

            net = transformer.restore(artifact.groups["transformer"], artifact.network)
            prob, entropy = transformer.predict(net, artifact.network.window, text, targets)
            self.neural = Expert(prob, features=(entropy, np.log(entropy + 1e-3)))


def _ladders(query: Query) -> Ladders:
    mixer = partial(dirichlet.by_order, query.matches, query.binding)
    c0, beta = (dirichlet.PUBLISHED_C0,), (dirichlet.PUBLISHED_BETA,)
    return {
        "kneser_ney": (lambda: query.kneser_ney, {}),
        "dirichlet_fixed_published": (mixer, {"c0": c0, "beta": (0,)}),
        "dirichlet_binding_published": (mixer, {"c0": c0, "beta": beta}),
        "dirichlet_fixed": (mixer, {"c0": C0_GRID, "beta": (0,)}),
        "dirichlet_binding": (mixer, {"c0": C0_GRID, "beta": BETA_GRID}),
    }


def _blends(query: Query) -> Blends:
    # A store gives most bytes no mass, so alone it is scored over an add-one unigram.
    weights: Grid = {"weight": WEIGHT_GRID}
    full = query.stores["store"]
    blends: Blends = {
        "store": (partial(full.mix, query.unigram), weights),
        "store_backoff": (partial(full.back_off, query.unigram), weights),
    }
    for name in STORES[1:]:
        blends[name] = (partial(query.stores[name].back_off, query.unigram), weights)
    if neural := query.neural:
        recipe = partial(full.mix_by_confidence, neural.prob)
        ceiling, threshold = (store.PUBLISHED_CEILING,), (store.PUBLISHED_THRESHOLD,)
        blends |= {
            "transformer": (lambda: neural.prob, {}),
            "recipe_published": (recipe, {"ceiling": ceiling, "threshold": threshold}),
            "recipe_tuned": (recipe, {"ceiling": WEIGHT_GRID, "threshold": THRESHOLD_GRID}),
        }
    return blends


def _frequency_expert(k: Array, n: Array, *hints: Array) -> Expert:
    """The unsmoothed estimate k/n, live where the context has been seen."""
    return Expert(k / n.clip(min=1), n > 0, tuple(np.log1p(x) for x in (n, *hints)))


def _panels(query: Query, prob: Arrays) -> dict[str, list[Expert]]:
    """The experts of the hybrid, and of each hybrid with one part taken away."""
    counted = [Expert(prob["kneser_ney"]), Expert(query.unigram)]
    counted += [_frequency_expert(m.k, m.n, m.distinct) for m in query.matches[1:]]
    confidence = query.stores["store"].confidence
    bound = [Expert(prob["store"], features=(confidence,))]
    bound += [Expert(prob["dirichlet_binding"], features=tuple(query.binding[1:]))]
    unbound = [Expert(prob["dirichlet_fixed"])]
    recent = [_frequency_expert(r.k, r.n, r.distinct, r.gap) for r in query.recent]
    recent += [Expert(r.repeats, r.n > 0) for r in query.recent]
    neural = [query.neural] if query.neural else []
    panels = {
        "hybrid": counted + bound + recent + neural,
        "hybrid_without_binding": counted + unbound + recent + neural,
        "hybrid_without_cache": counted + bound + neural,
    }
    if neural:
        panels["hybrid_without_transformer"] = counted + bound + recent
    return panels


def _trials(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _ungated(artifact: Artifact, query: Query) -> Arrays:
    prob = {}
    for name, (ladder, _) in _ladders(query).items():
        settings = dict(artifact.tuned[name])
        order = settings.pop("order")
        prob[name] = next(islice(ladder(**settings), order, None))
    for name, (blend, _) in _blends(query).items():
        prob[name] = blend(**artifact.tuned[name])
    return prob


def tune(artifact: Artifact, counts: Counts, text: Array, seed: int) -> None:
    """Choose every setting and fit every gate on `text`, writing them into the artifact."""
    query = Query(artifact, counts, text, text)
    for name, (ladder, grid) in _ladders(query).items():
        scored = [
            (bits_per_byte(prob), {**trial, "order": order})
            for trial in _trials(grid)
            for order, prob in enumerate(ladder(**trial))
        ]
        artifact.tuned[name] = min(scored, key=lambda pair: pair[0])[1]
    for name, (blend, grid) in _blends(query).items():
        scored = [(bits_per_byte(blend(**trial)), trial) for trial in _trials(grid)]
        artifact.tuned[name] = min(scored, key=lambda pair: pair[0])[1]
    for name, experts in _panels(query, _ungated(artifact, query)).items():
        artifact.groups[name] = gate.fit(experts, seed)


class Models:
    """The models of a tuned artifact."""

    def __init__(self, artifact: Artifact) -> None:
        self.artifact, self.counts = artifact, Counts(artifact.text)

    def predict(self, text: Array, targets: Array) -> Arrays:
        """By model name, P(targets[t] | text[:t]) at each t."""
        query = Query(self.artifact, self.counts, text, targets)
        prob = _ungated(self.artifact, query)
        for name, experts in _panels(query, prob).items():
            prob[name] = gate.predict(self.artifact.groups[name], experts)
        return prob

    def score(self, text: Array) -> dict[str, float]:
        """By model name, bits per byte."""
        return {name: bits_per_byte(prob) for name, prob in self.predict(text, text).items()}
