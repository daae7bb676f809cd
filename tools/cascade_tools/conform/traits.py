"""What the failed cases of a stage have in common. This is counted, and never guessed."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from .manifest import Case

MIN_FAILED = 3  # fewer cases have many traits in common by chance
MIN_EXPLAINED = 3  # passed cases that one more trait must rule out
NAMED = ("engine", "kind", "mode", "stages", "task", "optimiser")  # each value is a trait

# Each test takes the case's settings, with its sections and the sizes of its inputs laid flat.
TESTS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "a seed of 2^32 or more": lambda c: max(int(c[k]) for k in c if k.endswith("seed")) >= 2**32,
    "dim over 8": lambda c: c["dim"] > 8,
    "several samples": lambda c: c["samples"] > 1,
    "subcube_dim over 1": lambda c: c["subcube_dim"] > 1,
    "history_depth over 1": lambda c: c["history_depth"] > 1,
    "leak_rate under 1": lambda c: c["leak_rate"] < 1,
    "bias_scaling not 0": lambda c: c["bias_scaling"] != 0,
    "T over 1": lambda c: c["T"] > 1,
    "T over N": lambda c: c["T"] > 2 ** c["dim"],
    "several channels": lambda c: c["channels"] > 1,
    "several input channels": lambda c: c["input_channels"] > 1,
    "short fields": lambda c: c["width"] < c["input_channels"] * 2 ** c["dim"],
    "several convs": lambda c: sum(layer["type"] == "conv" for layer in c["layers"]) > 1,
    "a pool before a conv": lambda c: "pool conv" in " ".join(one["type"] for one in c["layers"]),
    "class_weights": lambda c: c["class_weights"],
    "weight_decay": lambda c: c["weight_decay"] > 0,
    "SGD with momentum": lambda c: c["optimiser"] == "sgd" and c["momentum"] > 0,
    "several batches": lambda c: c["samples"] > c["batch_size"],
    "a short last batch": lambda c: c["samples"] % c["batch_size"],
    "several epochs": lambda c: c["epochs"] > 1,
    "lr_decay_epochs under epochs": lambda c: c["lr_decay_epochs"] < c["epochs"],
    "lr_decay_epochs over epochs": lambda c: c["lr_decay_epochs"] > c["epochs"],
    "restore_best_epoch": lambda c: c["restore_best_epoch"],
    "a holdout": lambda c: c["restore_best_epoch"] and c["holdout_frac"] > 0,
    "a resized image": lambda c: "resize" in c["mode"],
}


def traits(case: Case) -> set[str]:
    flat, found = _flat(case), set()
    for name, test in TESTS.items():
        with contextlib.suppress(KeyError, TypeError, ValueError, ArithmeticError):  # not its own
            if test(flat):
                found.add(name)
    with contextlib.suppress(KeyError, TypeError):
        found.update(trait for layer in flat["layers"] for trait in _layer_traits(layer))
    return found | {f"{name} {flat[name]}" for name in NAMED if name in flat}


def in_common(failed: Sequence[Case], passed: Sequence[Case]) -> str:
    """A sentence on the traits that every failed case has and most passed ones lack, or nothing."""
    if len(failed) < MIN_FAILED:
        return ""
    shared = sorted(set.intersection(*map(traits, failed)))
    chosen: list[str] = []
    alike = [traits(case) for case in passed]
    while shared:
        lacking = {trait: sum(trait not in other for other in alike) for trait in shared}
        best = max(shared, key=lacking.__getitem__)
        if lacking[best] < MIN_EXPLAINED:
            break
        chosen.append(best)
        alike = [other for other in alike if best in other]
    if not chosen or len(alike) > len(failed) / 2:
        return ""
    return (
        f"All {len(failed)} failed cases have {' and '.join(chosen)}; "
        f"so do {len(alike)} of the {len(passed)} that passed."
    )


def _layer_traits(layer: dict[str, Any]) -> list[str]:
    if layer["type"] == "pool":
        return ["a pool", f"pool kind {layer['kind']}"]
    found = [f"activation {layer['activation']}"]
    found.append("batch_norm" if layer["batch_norm"] else "a conv without batch_norm")
    found.append("a conv with bias" if layer["bias"] else "a conv without bias")
    if layer["activation"] in ("relu", "leaky_relu"):
        found.append("activation relu or leaky_relu")
    return found


def _flat(case: Case) -> dict[str, Any]:
    flat = dict(case.config)
    for section in case.config.values():
        if isinstance(section, dict):
            flat |= section
    if "fields" in case.inputs:
        flat |= {"samples": len(case.inputs["fields"]), "width": case.inputs["fields"].shape[-1]}
    if "inputs" in case.inputs:
        flat["channels"] = case.inputs["inputs"].shape[-1]
    return flat
