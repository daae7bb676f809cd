"""`cascade conform --backend NAME`, or `cascade conform -- ./my_port`"""

import argparse
import json
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cascade_golden import FOLDER
from cascade_ref.backends import Backend, get_backend
from cascade_ref.base import checks, replacing, require_writable

from ..conform import Case, Result, check_backend, check_port, keep, load_cases, select
from ..conform.junit import to_junit
from ..conform.manifest import STAGES
from ..conform.ours import warm_seconds
from ..conform.port import TIMEOUT, write_inputs
from ..conform.report import Report, settled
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
    add("--keep", type=Path, metavar="DIR", help="keep each case's files and the port's output")
    add("--junit", type=Path, metavar="FILE", help="also write the report as JUnit XML")
    add("--times", action="store_true", help="show each case's time beside that of --backend")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--json", action="store_true", help="print the report as JSON")
    instead("--list", action="store_true", help="list the cases, and run nothing")
    instead("--export", type=Path, metavar="DIR", help="write each input folder, and run nothing")
    instead("--intermediates", type=Path, metavar="DIR", help="write ours, and run nothing")


def run(args: argparse.Namespace) -> int:
    cases = select(load_cases(args.golden), args.stage, args.id, args.skip)
    if args.list or args.export or args.intermediates:
        return _show(cases, args)
    if args.junit:
        require_writable(args.junit)
    subject, check = _subject(args)
    results: list[Result] = []
    with progress_bar("conform", "case") as progress:
        for case in cases:
            progress(len(results), len(cases))
            results.append(_result(case, check, args))
    by_id = {case.id: case for case in cases}
    report = Report(subject, settled(results, required=args.stage), by_id, _again(args))
    if args.junit:
        with replacing(args.junit) as path:
            path.write_bytes(to_junit(report))
    print(json.dumps(report.to_dict(), indent=1) if args.json else report.to_text())
    return 0 if report.passed else 1


def _subject(args: argparse.Namespace) -> tuple[str, Callable[..., Result]]:
    if not args.port:
        backend = _backend(args)
        return f"{backend.name} backend", partial(check_backend, backend=backend)
    if (args.backend or args.threads) and not args.times:
        raise ValueError("--backend and --threads are for this package's backends, not for a port")
    timeout = checks.number("--timeout", args.timeout, 0, 1e6, above=True)
    return shlex.join(args.port), partial(check_port, command=args.port, timeout=timeout)


def _backend(args: argparse.Namespace) -> Backend:
    return get_backend(args.backend or "auto", args.threads)


def _result(case: Case, check: Callable[..., Result], args: argparse.Namespace) -> Result:
    folder = keep.prepare(case, args.keep) if args.keep else None
    result = check(case, keep=folder)
    if folder and result.status == "failed":
        keep.write_intermediates(case, folder / "intermediates")
    if args.times and result.status != "unsupported":
        return replace(result, our_seconds=warm_seconds(case, _backend(args)))
    return result


def _again(args: argparse.Namespace) -> list[str]:
    """The arguments that put the same subject to the same test."""
    words = [] if args.golden == FOLDER else ["--golden", str(args.golden)]
    if args.port:
        words += [] if args.timeout == TIMEOUT else ["--timeout", f"{args.timeout:g}"]
        return [*words, "--", *args.port]
    words += ["--threads", str(args.threads)] if args.threads else []
    return [*words, "--backend", _backend(args).name]


def _show(cases: list[Case], args: argparse.Namespace) -> int:
    if not cases:
        raise ValueError("the filters leave no case")
    for case in cases:
        if args.export:
            write_inputs(case, args.export / case.id)
            print(args.export / case.id)
        elif args.intermediates:
            folder = args.intermediates / case.id
            print(f"{folder}: {keep.write_intermediates(case, folder)}")
        else:
            print(f"{case.id:<38} {case.catches}")
    return 0
