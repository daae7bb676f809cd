"""`cascade study NAME`: print a table, and write NAME.json and NAME.png."""

import argparse
import json
import time
from pathlib import Path

from cascade_ref.backends import get_backend
from cascade_ref.base import replacing

from ..plots import figure
from ..tables.writing import free_paths
from . import add_subcommands

STUDIES = {
    "synth": "six generated classes; fails if held-out accuracy is under 0.70",
    "mnist": "train on clean digits, and test under white noise",
    "orbits": "other schedules, fewer passes and older slices, on MNIST",
    "raman": "baselines of generated spectra, clean and noisy, beside classical methods",
    "series": "the series models beside ReservoirPy, Holt-Winters and MiniRocket",
    "timeseries": "the next step of a sine, on the readout alone",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_subcommands(parser, "study", "cascade_tools.studies", STUDIES, list(STUDIES))


def run(args: argparse.Namespace) -> int:
    name, folder = args.study.__name__.rpartition(".")[2], Path(args.out)
    backend = get_backend(args.backend).name
    folder.mkdir(parents=True, exist_ok=True)
    print(f"{name} study{', quick size' * args.quick}, {backend} backend", flush=True)
    start = time.perf_counter()
    report = args.study.run(args)
    seconds = round(time.perf_counter() - start, 1)
    print(report.text)
    stem = f"{name}{'-quick' * args.quick}"
    data, plot = free_paths(lambda n: [folder / f"{stem}{n}.json", folder / f"{stem}{n}.png"])
    header = {"study": name, "quick": args.quick, "backend": backend, "seconds": seconds}
    with replacing(data) as temporary:
        temporary.write_text(json.dumps(header | report.results, indent=1) + "\n")
    with figure(plot, *report.size) as canvas:
        report.draw(canvas)
    print(f"took {seconds} s; wrote {data} and {plot}")
    return 0 if report.passed else 1
