"""Split a text, build an artifact within its budget, and score it beside the baselines."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numpy as np

from hypergraph_lm import compressors, models, store
from hypergraph_lm.arrays import Array
from hypergraph_lm.artifact import Artifact
from hypergraph_lm.counts import Counts
from hypergraph_lm.settings import DEFAULT_BUDGET, NetworkSize

MIN_BYTES, MAX_BYTES = 2_000, 20_000_000
STORE_SHARE = 5 / 16  # of the budget, as published
TUNING_RESERVE = 80_000  # bytes kept for the gates and tuned settings
MIN_BUDGET = 200_000  # bytes, besides the transformer

log = logging.getLogger(__name__)
Seconds = dict[str, float]


@contextmanager
def _stage(name: str, seconds: Seconds) -> Iterator[None]:
    log.info("%s...", name)
    start = perf_counter()
    yield
    seconds[name] = perf_counter() - start


def split(data: bytes) -> tuple[Array, Array, Array]:
    """Train, tuning and test parts: the first 90%, the next 5% and the last 5%."""
    if len(data) < MIN_BYTES:
        raise ValueError(f"too small to split: {len(data):,} bytes, and {MIN_BYTES:,} are needed")
    if len(data) > MAX_BYTES:
        raise ValueError(f"too large: the limit is {MAX_BYTES:,} bytes")
    text, held = np.frombuffer(data, np.uint8), len(data) // 20
    return text[: -2 * held], text[-2 * held : -held], text[-held:]


def _check_budget(budget: int, network: NetworkSize | None) -> None:
    # A transformer gets at most half, which leaves room for the stores and some text.
    needed = MIN_BUDGET + (2 * network.max_bytes if network else 0)
    if budget < needed:
        raise ValueError(f"a budget of {budget:,} bytes is too small: these models need {needed:,}")


def _trim(artifact: Artifact, room: int) -> None:
    """Drop the oldest text until the artifact fits."""
    while (size := len(artifact.to_bytes())) > room:
        fixed = len(Artifact(artifact.text[:0], artifact.groups, artifact.network).to_bytes())
        keep = int(0.99 * len(artifact.text) * (room - fixed) / (size - fixed))
        if keep < 1:
            raise ValueError("the budget leaves no room for counts: raise it")
        artifact.text = artifact.text[-keep:]


def build(
    train: Array, tuning: Array, budget: int, network: NetworkSize | None, seed: int
) -> tuple[bytes, Seconds]:
    """A tuned artifact of at most `budget` bytes, and the seconds that each stage took."""
    _check_budget(budget, network)
    seconds: Seconds = {}
    with _stage("counting", seconds):
        counts = Counts(train)
    with _stage("selecting", seconds):
        full = store.build(counts, int(STORE_SHARE * budget))
        # Selection only matters when something is left out, so the control pair is squeezed.
        small = [store.build(counts, store.size(full) // 4, by_count) for by_count in (False, True)]
        artifact = Artifact(train, dict(zip(models.STORES, [full, *small], strict=True)), network)
    if network:
        from hypergraph_lm import transformer

        with _stage("training", seconds):
            artifact.groups["transformer"] = transformer.train(train, network, seed)
    _trim(artifact, budget - TUNING_RESERVE)
    if len(artifact.text) < len(train):
        log.warning("the budget holds counts of only the last %d bytes", len(artifact.text))
        counts = Counts(artifact.text)
    with _stage("tuning", seconds):
        models.tune(artifact, counts, tuning, seed)
    blob = artifact.to_bytes()
    if len(blob) > budget:
        raise ValueError(f"the artifact takes {len(blob):,} bytes, over its budget of {budget:,}")
    return blob, seconds


def compare(
    data: bytes, network: NetworkSize | None, budget: int = DEFAULT_BUDGET, seed: int = 0
) -> tuple[dict[str, Any], bytes]:
    """The report and the artifact. Scores come from the artifact's bytes alone."""
    train, tuning, test = split(data)
    blob, seconds = build(train, tuning, budget, network, seed)
    with _stage("scoring", seconds):
        artifact = Artifact.from_bytes(blob)
        scores = models.Models(artifact).score(test)
    with _stage("compressing", seconds):
        baselines, order = compressors.score(train.tobytes(), tuning.tobytes(), test.tobytes())
    report = {
        "bits_per_byte": scores | baselines,
        "tuned": artifact.tuned | {"ppmd": {"order": order}},
        "bytes": {
            "train": len(train),
            "tuning": len(tuning),
            "test": len(test),
            "counted": len(artifact.text),
            "artifact": len(blob),
            "budget": budget,
            **{name: store.size(artifact.groups[name]) for name in models.STORES},
        },
        "seconds": seconds,
        "tokens_counted_per_second": len(train) / seconds["counting"],
    }
    return report, blob
