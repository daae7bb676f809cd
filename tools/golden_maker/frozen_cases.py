"""Recipes for the random streams and the frozen stages."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .recipe import Config, Recipe, uniform

BIG = 2**63 + 2**40 + 12345  # neither a signed integer nor a double holds it
LARGEST = 2**64 - 1


def exciter(subcube: int, seed: int = 11, gain: float = 0.8, weights: float = 0.6) -> Config:
    return {
        "seed": str(seed),
        "input_scaling": gain,
        "weight_scaling": weights,
        "subcube_dim": subcube,
    }


def recurrence(depth: int, seed: int, radius: float = 0.9) -> Config:
    return {"seed": str(seed), "spectral_radius": radius, "history_depth": depth}


def reservoir(core: Config, gain: float = 0.7, leak: float = 1.0, bias: float = 0.0) -> Config:
    return core | {"input_scaling": gain, "leak_rate": leak, "bias_scaling": bias}


# Each (dim, recurrence) passes the screen in literal.py, and has a radius case of its own.
CORES = {
    "history-1": (5, recurrence(1, 1)),
    "history-3": (6, recurrence(3, 2)),
    "history-64": (5, recurrence(64, 1, 0.95)),
    "big-seed": (7, recurrence(4, BIG + 6, 0.6)),
    "above-one": (6, recurrence(3, 102, 1.2)),
    "dim-12": (12, recurrence(2, 6)),
    "dim-13": (13, recurrence(2, 26, 0.8)),
    "dim-16": (16, recurrence(1, 3, 0.7)),
    "seed-0": (5, recurrence(2, 0)),
    "largest-seed": (5, recurrence(2, LARGEST, 1.0)),
    # A search over small reservoirs found these, which take the calibration's rare turns.
    "already-there": (5, recurrence(1, 2, 0.6039)),  # the radius at scale 1 is 0.6037
    "shrinks": (5, recurrence(4, 1, 0.05)),
    "grows": (5, recurrence(16, 1, 3.0)),
    "near-miss": (5, recurrence(16, 3, 0.5)),
    "last-step": (5, recurrence(4, 3, 0.05)),
    "last-try": (5, recurrence(16, 2, 0.1)),
    "equal-misses": (5, recurrence(1, 3, 1e-10)),
    "near-misses": (5, recurrence(1, 21, 1e-10)),
    "opposite-misses": (5, recurrence(1, 3, 4e-10)),
    "tiny-target": (5, recurrence(1, 3, 3e-11)),
    "vanishes": (5, recurrence(1, 1, 1e-31)),
}
REFUSED_CORES = [
    ("history-0", "an empty delay line", recurrence(0, 1)),
    ("history-65", "a delay line over 64 deep", recurrence(65, 1)),
    ("target-0", "a spectral radius of 0", recurrence(1, 1, 0.0)),
    ("negative-target", "a negative spectral radius", recurrence(1, 1, -0.9)),
]


def random_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, *stream: Any, **bounds: float) -> Recipe:
        engine, seed, kind, count = stream
        config = {"engine": engine, "seed": str(seed), "kind": kind, "count": count} | bounds
        return Recipe("random", name, catches, config)

    yield case("mt64", "a wrong mt19937_64 constant or refill", "mt64", 5489, "words", 10_000)
    yield case("mt32", "a wrong mt19937 constant or refill", "mt32", 5489, "words", 10_000)
    yield case("mt64-big-seed", "a seed read as a double or as signed", "mt64", BIG, "words", 320)
    yield case("mt32-big-seed", "a 64-bit seed cut to 32 bits", "mt32", BIG, "words", 630)
    yield case("wide", "a wide draw worked out in float32", "mt64", 7, "wide", 1000)
    catches = "a narrow draw made from the top 24 bits alone, or worked out in float64"
    yield case("narrow-mt64", catches, "mt64", 7, "narrow", 1000, low=-0.5, high=0.5)
    yield case("narrow-mt32", catches, "mt32", 7, "narrow", 1000, low=-0.125, high=0.375)
    yield case("shuffle-odd", "another shuffle, such as one draw a swap", "mt32", 1, "shuffle", 37)
    yield case("shuffle-even", "no lone first swap for an even count", "mt32", 2, "shuffle", 48)
    yield case("shuffle-mt64", "a 128-bit product cut to 64 bits", "mt64", BIG, "shuffle", 101)
    yield case("shuffle-65535", "no redraw of a biased word", "mt32", 3, "shuffle", 65_535)
    yield case("shuffle-65536", "paired swaps that overflow a word", "mt32", 4, "shuffle", 65_536)
    yield case("mt32-seed-2-32", "a seed of 2^32 that skips seed_seq", "mt32", 2**32, "words", 8)
    yield case("mt32-largest", "seed_seq used below 2^32", "mt32", 2**32 - 1, "words", 8)
    for engine in ("mt32", "mt64"):
        yield case(f"{engine}-seed-0", "a seed of 0 replaced", engine, 0, "words", 8)
        yield case(f"{engine}-seed-max", "the largest seed wrapped", engine, LARGEST, "words", 8)
    for count in (1, 2, 3):
        yield case(f"shuffle-{count}", "a swap too few or too many", "mt32", 5, "shuffle", count)
    catches = "mt19937_64 held to the 32-bit limit on paired swaps"
    yield case("shuffle-mt64-65536", catches, "mt64", 6, "shuffle", 65_536)
    # A search found these seeds: a word in 2^25 rounds up, and a seed in 10^4 meets the limit.
    for engine, seed in ("mt32", 371_965), ("mt64", 82_219):
        catches = "a q that rounds up to 1 left there"
        yield case(f"narrow-{engine}-top", catches, engine, seed, "narrow", 300, low=-0.5, high=0.5)
    catches = "a redraw when the low half equals its limit"
    yield case("shuffle-limit", catches, "mt32", 14_786, "shuffle", 32_869)


def _mapping(
    stage: str, name: str, catches: str, config: Config, samples: int = 3, level: float = 1
) -> Recipe:
    fields = uniform(f"{stage}-{name}", samples, 1 << config["dim"]) * level
    return Recipe(stage, name, catches, config, {"fields": fields}, name.startswith("rejects"))


def transit_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, dim: int, settings: Config, **fields: Any) -> Recipe:
        return _mapping("transit", name, catches, {"dim": dim, "exciter": settings}, **fields)

    yield case("subcube-1", "a self tap, or weights drawn as [j][vertex]", 5, exciter(1))
    yield case("subcube-2", "the face put on the high bits", 5, exciter(2), samples=4)
    yield case("subcube-3", "a synchronous walk, or a wrong way back", 6, exciter(3), samples=4)
    yield case("whole-cube", "off-face taps where there are none", 5, exciter(5, weights=0.9))
    yield case("batch", "state carried from one start or sample on", 6, exciter(3), samples=37)
    yield case("one-sample", "a path that needs a full batch", 7, exciter(5), samples=1)
    yield case("big-seed", "a seed read as a double or as signed", 6, exciter(3, BIG))
    yield case("tiny", "a tanh with no relative accuracy near 0", 6, exciter(3), level=1e-6)
    yield case("saturating", "a tanh that overflows, or a clipped input", 6, exciter(3), level=70)
    yield case("dim-12", "an index too narrow for 4,096 vertices", 12, exciter(5, weights=0.3))
    yield case("dim-13", "the original's ceiling at dim 12", 13, exciter(3), samples=2)
    yield case("dim-16", "a signed 16-bit index, or N² copying", 16, exciter(2), samples=1)
    yield case("subcube-7", "a face held in a 64-bit mask", 7, exciter(7, weights=0.3), samples=1)
    yield case("seed-0", "a seed of 0 replaced", 5, exciter(4, 0))
    yield case("largest-seed", "the largest seed wrapped", 5, exciter(2, LARGEST))
    yield case("negative-input", "a negative input_scaling refused", 5, exciter(2, gain=-1.5))
    yield case("negative-weights", "a negative weight_scaling refused", 5, exciter(2, weights=-1.2))
    yield case("zero-input", "an input_scaling of 0 replaced", 5, exciter(2, gain=0.0))
    yield case("zero-weights", "a weight_scaling of 0 replaced", 5, exciter(2, weights=0.0))
    yield case("rejects-subcube-negative", "a negative subcube_dim accepted", 5, exciter(-1))
    yield case("rejects-subcube-0", "a face of one vertex accepted", 5, exciter(0))
    yield case("rejects-subcube-6", "a face larger than the cube accepted", 5, exciter(6))


def radius_cases() -> Iterator[Recipe]:
    catches = {
        "history-1": "a wrong stream for a role",
        "history-3": "age and neighbour swapped, or a probe reset between estimates",
        "history-64": "the norm taken of the newest slice alone",
        "big-seed": "mix64 done in signed or floating-point arithmetic",
        "above-one": "a target clamped to 1, or one rescale with no secant steps",
        "dim-12": "a wrong burn-in or stop rule",
        "dim-13": "the original's ceiling at dim 12",
        "dim-16": "a signed 16-bit index",
        "seed-0": "a seed of 0 replaced",
        "largest-seed": "a sum in mix64 that does not wrap",
        "already-there": "scale 1 kept because it is close enough",
        "shrinks": "a scale that may fall below a quarter of the last",
        "grows": "a scale that may rise above four times the last",
        "near-miss": "a miss of just over 0.001 of the target accepted",
        "last-step": "an estimate that does not end after 1,500 steps",
        "last-try": "more or fewer than 20 scales",
        "equal-misses": "a secant step between misses less than 1e-12 apart",
        "near-misses": "no secant step between misses just over 1e-12 apart",
        "opposite-misses": "misses compared by their sizes, without their signs",
        "tiny-target": "no floor of 1e-6 under the radius that a scale is divided by",
        "vanishes": "a division by the length of a line that has vanished",
    }
    for name, (dim, core) in CORES.items():
        yield Recipe("radius", name, catches[name], {"dim": dim, "reservoir": core})
    for name, what, dim, core in [
        ("dim-4", "a cube under dim 5", 4, recurrence(1, 1)),
        ("dim-17", "a cube over dim 16", 17, recurrence(1, 1)),
        *((name, what, 5, core) for name, what, core in REFUSED_CORES),
    ]:
        config = {"dim": dim, "reservoir": core}
        yield Recipe("radius", f"rejects-{name}", f"{what} accepted", config, rejected=True)


def orbit_config(core: str, passes: int, ic_seed: int = 3, **settings: float) -> Config:
    dim, shared = CORES[core]
    return {
        "dim": dim,
        "T": passes,
        "ic_seed": str(ic_seed),
        "reservoir": reservoir(shared, **settings),
    }


def orbit_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, config: Config, **fields: Any) -> Recipe:
        return _mapping("orbit", name, catches, config, **fields)

    c = orbit_config
    yield case("one-pass", "a wrong initial delay line, or a drive read at v", c("history-1", 1))
    yield case("remap", "a missing XOR remap, or passes counted from 1", c("history-1", 7))
    yield case("history-3", "an initial line drawn as [vertex][age]", c("history-3", 2), samples=4)
    yield case("bias", "the bias inside tanh", c("history-3", 9, bias=0.4), samples=4)
    yield case("leak", "the bias outside the leak", c("history-3", 9, leak=0.35, bias=0.4))
    yield case("wraps", "a remap that runs off the cube when T > N", c("history-1", 45, bias=0.1))
    yield case("history-64", "a delay line that wraps wrongly", c("history-64", 70, leak=0.8))
    yield case("batch", "state carried from one sample on", c("above-one", 5, bias=0.2), samples=37)
    yield case("big-seeds", "an ic_seed read as a double", c("big-seed", 6, BIG + 1), samples=1)
    yield case("tiny", "a tanh with no relative accuracy near 0", c("big-seed", 60), level=1e-6)
    yield case("saturating", "a tanh that overflows", c("history-3", 9, bias=0.1), level=60)
    yield case("dim-12", "an index too narrow for 4,096 vertices", c("dim-12", 5, bias=0.1))
    yield case("dim-13", "the original's ceiling at dim 12", c("dim-13", 5, leak=0.6), samples=2)
    yield case("dim-16", "a signed 16-bit index", c("dim-16", 3, bias=0.1), samples=1)
    yield case("seed-0", "an ic_seed of 0 replaced", c("seed-0", 3, 0, bias=0.1))
    yield case("largest-seeds", "the largest ic_seed wrapped", c("largest-seed", 3, LARGEST))
    yield case("whole-turn", "a remap taken modulo N − 1", c("history-1", 32, leak=0.5))
    yield case("third-turn", "N taken from the pass only once", c("history-1", 300, leak=0.5))
    yield case("wide-remap", "a remap cut to five or six bits", c("big-seed", 100), samples=1)
    yield case("short", "fewer passes than the line is deep", c("history-64", 3, leak=0.5))
    yield case("slow", "a small leak rate clamped", c("history-3", 4, leak=0.001, bias=0.2))
    yield case("large-bias", "a state clamped to ±1", c("history-1", 4, bias=2.5))
    yield case("negative", "a negative scaling refused", c("history-1", 4, gain=-1.5, bias=-0.3))
    yield case("undriven", "an input_scaling of 0 replaced", c("history-1", 4, gain=0.0))
    yield case("zero-drive", "a drive of zeros skipped", c("history-1", 4, bias=0.1), level=0)
    yield case("last-try", "a 21st scale left in the weights", c("last-try", 1, gain=0.0))
    valid = c("history-1", 2)
    yield replace(case("rejects-no-passes", "T = 0 accepted", valid | {"T": 0}), own_rule=True)
    yield case("rejects-dim-4", "a cube under dim 5 accepted", valid | {"dim": 4})
    yield case("rejects-leak-negative", "a negative leak accepted", c("history-1", 2, leak=-0.5))
    yield case("rejects-leak-1.001", "a leak just over 1 accepted", c("history-1", 2, leak=1.001))
    for name, what, core in REFUSED_CORES:
        yield case(f"rejects-{name}", f"{what} accepted", valid | {"reservoir": reservoir(core)})
    yield case("rejects-leak-0", "a leak rate of 0 accepted", c("history-1", 2, leak=0.0))
    yield case("rejects-leak-1.5", "a leak rate over 1 accepted", c("history-1", 2, leak=1.5))


def cascade_config(**changes: Any) -> Config:
    gains = {"interstage_scale": 2.5, "readout_scale": 0.75, "exciter": exciter(3)}
    return {"stages": "cascade"} | orbit_config("history-3", 9, bias=0.1) | gains | changes


def _published() -> dict[str, Config]:
    """The frozen stages of the original's three examples."""
    first, second = 7934791766227647176, 13871537636959942979
    names = "dim", "T", "ic_seed", "interstage_scale", "readout_scale", "reservoir"
    rows = {
        "synth": (7, 50, "1", 5.5, 1.0, reservoir(recurrence(4, first), 0.02, 1.0, 0.003)),
        "mnist": (10, 50, "12", 1.0, 1.0, reservoir(recurrence(2, second), 1.0, 0.9, 0.0)),
        "raman": (11, 60, "1", 5.0, 0.84, reservoir(recurrence(8, second, 0.95), 0.05, 1.0, 0.001)),
    }
    return {
        name: cascade_config(
            **dict(zip(names, row, strict=True)),
            exciter=exciter(5, 3458567978345987, 0.1 if name == "mnist" else 1.0, 0.15),
        )
        for name, row in rows.items()
    }


def cascade_cases() -> Iterator[Recipe]:
    variants: list[tuple[str, str, Config]] = [
        ("gains", "the two gains swapped, or one left out", {}),
        ("transit-only", "interstage_scale applied with no orbit", {"stages": "transit"}),
        ("orbit-only", "interstage_scale applied with no transit", {"stages": "orbit"}),
        ("reversed", "the gains moved along with their stages", {"stages": "reversed"}),
        ("bypass", "readout_scale left out of the bypass", {"stages": "bypass"}),
        ("rejects-no-passes", "T = 0 accepted", {"T": 0}),
        ("rejects-interstage-0", "an interstage_scale of 0 accepted", {"interstage_scale": 0.0}),
        ("rejects-negative-gain", "a negative readout_scale accepted", {"readout_scale": -1.0}),
        ("small-gains", "a gain under 1 clamped", {"interstage_scale": 0.5, "readout_scale": 3.0}),
        ("one-pass", "T = 1 refused", {"T": 1}),
        ("rejects-gain-0", "a readout_scale of 0 accepted", {"readout_scale": 0.0}),
        ("rejects-interstage", "a negative interstage_scale accepted", {"interstage_scale": -1.0}),
        ("rejects-dim-4", "a cube under dim 5 accepted", {"dim": 4}),
        ("rejects-subcube-7", "a face larger than the cube accepted", {"exciter": exciter(7)}),
        ("rejects-leak", "a leak over 1 accepted", orbit_config("history-3", 9, leak=1.5)),
    ]
    for name, catches, changes in variants:
        yield _mapping("cascade", name, catches, cascade_config(**changes), samples=4)
    for name, config in _published().items():
        yield _mapping("cascade", name, f"any drift from the published {name} features", config)


def series_cases() -> Iterator[Recipe]:
    def case(name: str, catches: str, core: str, shape: tuple[int, int], **more: float) -> Recipe:
        dim, shared = CORES[core]
        config = {"dim": dim, "reservoir": reservoir(shared, **more)}
        inputs = {"inputs": uniform(f"series-{name}", *shape)}
        return Recipe("series", name, catches, config, inputs, name.startswith("rejects"))

    yield case("one-step", "a start from the orbit's delay line", "history-1", (1, 1))
    yield case("one-channel", "the state recorded before its step", "history-1", (7, 1))
    yield case("channels", "channels interleaved, or the orbit's remap", "history-3", (9, 4))
    yield case("leak", "the bias outside the leak", "history-3", (9, 2), leak=0.35, bias=0.4)
    yield case("whole-field", "a channel for each vertex refused", "history-1", (5, 32))
    yield case("history-64", "a delay line that wraps wrongly", "history-64", (70, 2), leak=0.8)
    yield case("long", "a line reset between blocks of steps", "history-1", (1100, 2), leak=0.5)
    yield case("dim-13", "an index too narrow for 8,192 vertices", "dim-13", (3, 8), bias=0.1)
    yield case("rejects-leak-0", "a leak rate of 0 accepted", "history-1", (2, 1), leak=0.0)
