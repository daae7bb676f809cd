"""`cascade conform --backend NAME`, or `cascade conform -- ./my_port`"""

import argparse
import json
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cascade_golden import FOLDER
from cascade_ref import checks
from cascade_ref.backends import get_backend

from ..conform import Case, Result, check_backend, check_port, load_cases, select
from ..conform.manifest import STAGES
from ..conform.port import TIMEOUT, write_inputs
from ..conform.report import Report
from ..console import add_backend_options, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if a case passed and none failed, 1 if not, 2 for bad usage."
    add = parser.add_argument
    add("port", nargs="*", metavar="-- PORT", help="a command, run as PORT INPUT_DIR OUTPUT_DIR")
    add_backend_options(parser)
    parser.set_defaults(backend=None)
    repeated = partial(add, action="append", default=[])
    repeated("--stage", choices=STAGES, metavar="STAGE", help=f"one of {', '.join(STAGES)}")
    repeated("--id", metavar="GLOB", help="only the cases with such an id")
    repeated("--skip", metavar="GLOB", help="leave out the cases with such an id")
    add("--timeout", type=float, default=TIMEOUT, help="a port's seconds a case (%(default)g)")
    add("--golden", type=Path, default=FOLDER, metavar="DIR", help="other golden files")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--json", action="store_true", help="print the report as JSON")
    instead("--list", action="store_true", help="list the cases, and run nothing")
    instead("--export", type=Path, metavar="DIR", help="write each input folder, and run nothing")


def run(args: argparse.Namespace) -> int:
    cases = select(load_cases(args.golden), args.stage, args.id, args.skip)
    if args.list or args.export:
        return _show(cases, args.export)
    subject, check = _subject(args)
    results: list[Result] = []
    with progress_bar("conform", "case") as progress:
        for case in cases:
            progress(len(results), len(cases))
            results.append(check(case))
    report = Report.of(subject, results, required=args.stage)
    print(json.dumps(report.to_dict(), indent=1) if args.json else report.to_text())
    return 0 if report.passed else 1


def _subject(args: argparse.Namespace) -> tuple[str, Callable[[Case], Result]]:
    if not args.port:
        backend = get_backend(args.backend or "auto", args.threads)
        return f"{backend.name} backend", partial(check_backend, backend=backend)
    if args.backend or args.threads:
        raise ValueError("--backend and --threads are for this package's backends, not for a port")
    timeout = checks.number("--timeout", args.timeout, 0, 1e6, above=True)
    return shlex.join(args.port), partial(check_port, command=args.port, timeout=timeout)


def _show(cases: list[Case], export: Path | None) -> int:
    if not cases:
        raise ValueError("the filters leave no case")
    for case in cases:
        if export:
            write_inputs(case, export / case.id)
        print(export / case.id if export else f"{case.id:<30} {case.catches}")
    return 0
