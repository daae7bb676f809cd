"""Write the golden files from the original's wheels, or check that they still give them.

It needs the `oracle` extra and g++. Nothing here imports cascade_ref.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from golden_maker import (
    best_epoch_cases,
    frozen_cases,
    mixed_cases,
    packing_cases,
    readout_cases,
    score_cases,
    strict_cases,
)
from golden_maker.oracle import oracle_for
from golden_maker.recipe import Arrays, Recipe

FOLDER = Path(__file__).resolve().parents[1] / "golden" / "cascade_golden"
STAGES = (
    frozen_cases.random_cases,
    frozen_cases.transit_cases,
    frozen_cases.radius_cases,
    frozen_cases.orbit_cases,
    frozen_cases.cascade_cases,
    readout_cases.initial_cases,
    readout_cases.forward_cases,
    readout_cases.step_cases,
    readout_cases.scale_cases,
    readout_cases.training_cases,
    mixed_cases.mixed_cases,
    best_epoch_cases.rival_cases,
    best_epoch_cases.tie_cases,
    packing_cases.packing_cases,
    readout_cases.end_to_end_cases,
    frozen_cases.series_cases,
    score_cases.score_cases,
    strict_cases.strict_cases,
)
TOLERANCE = 1e-5  # of an output's largest magnitude
HEADROOM = 4  # a case is kept only if its tolerance is this many times its measured rounding


def build(recipe: Recipe, files: Arrays) -> dict[str, Any]:
    """The recipe's entry in the manifest. Its arrays are added to `files`."""

    def keep(name: str, array: np.ndarray) -> str:
        files[path := f"arrays/{recipe.id}.{name}.npy"] = np.ascontiguousarray(array)
        return path

    return {
        "id": recipe.id,
        "stage": recipe.stage,
        "catches": recipe.catches,
        "origin": oracle_for(recipe).origin,
        "config": recipe.config,
        "inputs": {name: keep(f"in.{name}", array) for name, array in recipe.inputs.items()},
        "rejected": recipe.rejected,
        "expected": {
            name: {"file": keep(f"out.{name}", array), "tolerance": tolerance, "measured": noise}
            for name, array, tolerance, noise in _outputs(recipe)
        },
    }


def _outputs(recipe: Recipe) -> Iterator[tuple[str, np.ndarray, float, float]]:
    """Each output's name, values, tolerance and measured rounding."""
    oracle = oracle_for(recipe)
    try:
        outputs = oracle.run(recipe.config, recipe.inputs)
    except (ValueError, RuntimeError):
        if recipe.rejected:
            return
        raise
    if recipe.rejected:
        raise ValueError("the original accepts it")
    witnesses = oracle.witnesses(recipe.config, recipe.inputs)
    for name, array in outputs.items():
        exact = recipe.stage == "random" or array.dtype.kind != "f"
        tolerance = 0.0 if exact else TOLERANCE * float(np.abs(array).max())
        noise = max((float(np.abs(other[name] - array).max()) for other in witnesses), default=0.0)
        if not HEADROOM * noise <= tolerance:
            raise ValueError(f"rounding moves {name} by {noise:.2g}, too near {tolerance:.2g}")
        yield name, array, float(f"{tolerance:.3g}"), float(f"{noise:.2g}")


def generate() -> tuple[dict[str, Any], Arrays]:
    cases: list[dict[str, Any]] = []
    files: Arrays = {}
    for recipe in (recipe for stage in STAGES for recipe in stage()):
        try:
            cases.append(build(recipe, files))
        except ValueError as error:
            sys.exit(f"{recipe.id} cannot be a golden case: {error}")
    return {"format": "cascade-golden", "version": 1, "cases": cases}, files


def write(folder: Path, manifest: dict[str, Any], files: Arrays) -> None:
    (folder / "arrays").mkdir(parents=True, exist_ok=True)
    for path in _stored(folder) - set(files):
        (folder / path).unlink()
    for path, array in files.items():
        np.save(folder / path, array)
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def differences(folder: Path, manifest: dict[str, Any], files: Arrays) -> Iterator[str]:
    """Where the files in `folder` depart from fresh ones by more than rounding."""
    stored = json.loads((folder / "manifest.json").read_text())
    old, new = ({case["id"]: case for case in m["cases"]} for m in (stored, manifest))
    if stored | {"cases": list(old)} != manifest | {"cases": list(new)}:
        yield f"the header or the list of cases differs: {sorted(old.keys() ^ new.keys())}"
    for name in sorted(old.keys() & new.keys()):
        if not _same_entry(old[name], new[name]):
            yield f"{name}: its entry in the manifest differs"
    tolerances = {o["file"]: o["tolerance"] for c in new.values() for o in c["expected"].values()}
    present = _stored(folder)
    for path in sorted(present | set(files)):
        if path not in present or path not in files:
            yield f"{path} is {'missing' if path in files else 'not part of any case'}"
        elif not _close(np.load(folder / path), files[path], tolerances.get(path, 0)):
            yield f"{path} differs"


def _stored(folder: Path) -> set[str]:
    return {f"arrays/{path.name}" for path in folder.glob("arrays/*.npy")}


def _same_entry(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Another CPU's rounding may change `measured`, and the last digit of a tolerance."""

    def exact_part(case: dict[str, Any]) -> dict[str, Any]:
        return case | {"expected": {name: o["file"] for name, o in case["expected"].items()}}

    return exact_part(old) == exact_part(new) and all(
        abs(old["expected"][name]["tolerance"] - output["tolerance"]) <= output["tolerance"] / 50
        for name, output in new["expected"].items()
    )


def _close(old: np.ndarray, new: np.ndarray, tolerance: float) -> bool:
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    return bool((np.abs(old - new) <= tolerance).all())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the golden files are")
    args = parser.parse_args()
    manifest, files = generate()
    if not args.check:
        write(args.folder, manifest, files)
    found = list(differences(args.folder, manifest, files))
    print("\n".join(found) or f"{len(manifest['cases'])} cases in {args.folder} match the original")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
