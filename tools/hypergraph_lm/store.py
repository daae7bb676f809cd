"""The three-level pattern store.

    B = σ·n·q                         for a context of one byte
    B = mean(σᵢσⱼ)·q·ln(1 + n)        for longer ones, over pairs of the context's bytes

σ = 1/f for a byte seen f times, n is the context's count, and q = 1 − H/8 for a next-byte
entropy of H bits.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hypergraph_lm.arrays import Array, Arrays
from hypergraph_lm.counts import Counts, GramTable, take

SHARES = {1: 0.35, 2: 0.40, 4: 0.25}  # of the byte budget, by context length
MIN_COUNT, MAX_SUCCESSORS = 10, 32
CONTEXT_BYTES, SUCCESSOR_BYTES = 9, 3  # as `_select` lays them out
PUBLISHED_CEILING, PUBLISHED_THRESHOLD = 0.3, 1.0


def binding_energy(table: GramTable, frequency: Array) -> Array:
    """B for each context of the table."""
    p = table.counts / table.totals.repeat(table.distinct)
    certainty = 1 + table.sum_by_context(p * np.log2(p)) / 8
    specificity = 1 / frequency.clip(min=1)
    sigma = [specificity[(table.contexts >> 8 * i) & 255] for i in range(table.order)]
    if table.order == 1:
        return sigma[0] * table.totals * certainty
    pairs = np.mean([a * b for a, b in combinations(sigma, 2)], axis=0)
    return pairs * certainty * np.log1p(table.totals)


def _select(table: GramTable, frequency: Array, budget: float, by_count: bool) -> Arrays:
    """One level: the best contexts that fit, each with its commonest successors."""
    binding = binding_energy(table, frequency)
    sizes = table.distinct.clip(max=MAX_SUCCESSORS)
    rows = np.flatnonzero((table.totals >= MIN_COUNT) & (binding > 0))
    rows = rows[np.argsort(-(table.totals if by_count else binding)[rows], kind="stable")]
    rows = np.sort(rows[np.cumsum(CONTEXT_BYTES + SUCCESSOR_BYTES * sizes[rows]) <= budget])

    owner = np.arange(len(sizes)).repeat(table.distinct)
    ranked = np.lexsort((-table.counts, owner))
    place = np.arange(len(owner)) - table.starts[owner]
    kept = np.sort(ranked[(place < MAX_SUCCESSORS) & np.isin(owner, rows)])
    return {
        "contexts": table.contexts[rows].astype(np.uint32),
        "binding": binding[rows].astype(np.float32),
        "sizes": sizes[rows].astype(np.uint8),
        "successors": (table.grams[kept] & 255).astype(np.uint8),
        "weights": np.ceil(65535 * table.counts[kept] / table.totals[owner[kept]]).astype("u2"),
    }


def build(counts: Counts, budget: int, by_count: bool = False) -> Arrays:
    """A store whose arrays total at most `budget` bytes. `by_count` is the control."""
    store: Arrays = {}
    for order, share in SHARES.items():
        level = _select(counts.tables[order], counts.frequency, share * budget, by_count)
        store |= {f"{name}{order}": array for name, array in level.items()}
    return store


def size(store: Arrays) -> int:
    """Bytes before compression."""
    return sum(array.nbytes for array in store.values())


@dataclass(frozen=True)
class Lookup:
    """Each level's P(target) and B, both (levels, T), and 0 where a level has no match."""

    prob: Array
    binding: Array

    @property
    def confidence(self) -> Array:
        """C = ΣB."""
        return self.binding.sum(0)

    def mix(self, other: Array, weight: Array | float) -> Array:
        """λ·P_store + (1 − λ)·other, where P_store is the B-weighted mean of matching levels."""
        matched = self.confidence > 0
        mean = (self.binding * self.prob).sum(0) / np.where(matched, self.confidence, 1)
        return np.where(matched, weight * mean + (1 - weight) * other, other)

    def mix_by_confidence(self, other: Array, ceiling: float, threshold: float) -> Array:
        """The published hybrid: λ = ceiling·sigmoid(C − threshold)."""
        return self.mix(other, ceiling / (1 + np.exp(threshold - self.confidence)))

    def back_off(self, other: Array, weight: float) -> Array:
        """The control for B-weighting: each matching level takes `weight` from the shorter ones."""
        for prob, binding in zip(self.prob, self.binding, strict=True):
            other = np.where(binding > 0, weight * prob + (1 - weight) * other, other)
        return other


def look_up(store: Arrays, grams: Array) -> Lookup:
    prob, binding = [], []
    for order in SHARES:
        contexts = store[f"contexts{order}"].astype(np.uint64).repeat(store[f"sizes{order}"])
        keys = contexts << 8 | store[f"successors{order}"]
        match = GramTable(order, keys, store[f"weights{order}"].astype(np.int64)).match(grams)
        prob.append(match.k / match.n.clip(min=1))
        binding.append(take(store[f"binding{order}"], match.row))
    return Lookup(np.array(prob), np.array(binding, dtype=np.float64))
