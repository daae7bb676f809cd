"""Mutate the spec by machine, and check that the golden files kill every mutant that matters.

mutation/survivors.toml lists those that live, each with its reason. The exit status is 1 if any
other lives, or if the list has one that dies or is gone. It needs Linux.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from cascade_golden import FOLDER
from cascade_tools.conform import Case, load_cases
from mutation import trial
from mutation.mutants import Mutant, files, mutants

SURVIVORS = Path(__file__).parent / "mutation" / "survivors.toml"


def listed_survivors() -> set[str]:
    groups = tomllib.loads(SURVIVORS.read_text(encoding="utf-8"))["survivors"]
    return {name for group in groups for name in group["mutants"]}


def survivors(candidates: Sequence[Mutant], cases: list[Case], listed: set[str]) -> Iterator[str]:
    """A mutant meets only the small cases that reach it: the latest killers, then the quickest.

    One that outlives those meets the large cases too, unless it is `listed`.
    """
    large = [case for case in cases if trial.is_large(case)]
    small = [case for case in cases if not trial.is_large(case)]
    if failed := trial.killer(None, small):
        raise ValueError(f"the spec fails {failed.id} with no mutation")
    traces = {case.id: trial.reached(case) for case in small}
    small.sort(key=lambda case: traces[case.id][1])
    for mutant in tqdm(candidates, unit="mutant", leave=False, disable=None):
        places = {(mutant.file, line) for line in mutant.lines or ()}
        reaching = [case for case in small if not places or places & traces[case.id][0]]
        if killer := trial.killer(mutant, reaching):
            small.sort(key=lambda case: case is not killer)
        elif mutant.name in listed or not trial.killer(mutant, large):
            yield mutant.name


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the start of mutants' names, such as spec/pool")
    parser.add_argument("--golden", type=Path, default=FOLDER, help="other golden files")
    args = parser.parse_args()
    only = tuple(args.only or [""])
    candidates = [m for file in files() for m in mutants(file) if m.name.startswith(only)]
    if not candidates:
        parser.error("no mutant has such a name")
    listed = {name for name in listed_survivors() if name.startswith(only)}
    alive = set()
    for name in survivors(candidates, load_cases(args.golden), listed):
        alive.add(name)
        if name not in listed:
            print(f"survives: {name}", flush=True)
    for name in sorted(listed - alive):
        print(f"listed, but killed or gone: {name}")
    print(f"{len(candidates)} mutants: {len(alive)} survive, {len(alive - listed)} not listed")
    return 0 if alive == listed else 1


if __name__ == "__main__":
    sys.exit(main())
