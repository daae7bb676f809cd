"""The series models beside SysIdentPy, ReservoirPy, Holt-Winters, MiniRocket and hypercube-esn.

The measured systems, M4 and some business series are files in `--data`, and the rest comes with
packages. Nothing is downloaded.
"""

import argparse
import importlib
from pathlib import Path
from typing import Any

from ..report import StudyReport, add_study_options

PARTS = ("systems", "chaos", "dynamics", "forecasts", "classes", "lorenz", "transit", "speed")
FORECAST_PARTS = ("m4", "business")  # only when they are named
READS_FILES = ("systems", *FORECAST_PARTS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--part",
        choices=PARTS + FORECAST_PARTS,
        action="append",
        help="(default: all but m4 and business; systems only with --data)",
    )
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the files that a part reads")
    add_study_options(parser)


def run(args: argparse.Namespace) -> StudyReport:
    names = args.part or [name for name in PARTS if args.data or name != "systems"]
    if not args.data and (needing := set(names) & set(READS_FILES)):
        raise ValueError(f"--part {min(needing)} needs --data")
    try:
        parts = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    except ImportError as error:
        extra = "forecast-peers" if "business" in names else "series-peers"
        raise ValueError(f'{error}. Install the peers: pip install ".[{extra}]"') from error
    options = {"backend": args.backend, "threads": args.threads}
    reports: dict[str, StudyReport] = {
        name: part.run(options, args.quick, *[args.data] * (name in READS_FILES))
        for name, part in parts.items()
    }

    def draw(figure: Any) -> None:
        panels = figure.subplots(len(reports), squeeze=False)[:, 0]
        for report, axes in zip(reports.values(), panels, strict=True):
            report.draw(axes)

    return StudyReport(
        "\n\n".join(report.text for report in reports.values()),
        {name: report.results for name, report in reports.items()},
        draw,
        size=(8, 3.4 * len(reports)),
    )
