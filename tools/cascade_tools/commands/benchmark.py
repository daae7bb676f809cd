"""`cascade benchmark`"""

import argparse
import importlib
import platform
import sys

import cascade_ref
from cascade_ref import presets
from cascade_ref.backends import NAMES, Backend, get_backend, why_unavailable
from cascade_ref.base import checks

from ..conform import check_backend, load_cases
from ..console import markdown_table, positive, progress_bar
from ..studies import speed

PRESETS = {"synth": presets.SYNTH, "mnist": presets.MNIST, "raman": presets.RAMAN}
JOBS = {"features": speed.feature_rate, "training": speed.training_rate}
FAST_BACKENDS = [name for name in NAMES if name != "spec"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status: 0 if every backend passed the golden cases, 1 if not."
    add = parser.add_argument
    add("--backend", action="append", help="only this one; may be repeated")
    add("--threads", type=positive, help="CPU threads (default: every core)")
    add("--seconds", type=float, default=0.2, help="how long a timed round should be (%(default)g)")


def run(args: argparse.Namespace) -> int:
    seconds = checks.number("--seconds", args.seconds, 0)
    missing = {} if args.backend else {name: why_unavailable(name) for name in FAST_BACKENDS}
    names = args.backend or [name for name, reason in missing.items() if reason is None]
    backends = {name: get_backend(name, args.threads) for name in names}
    cases, columns, failed = load_cases(), [], False
    for name, backend in backends.items():
        with progress_bar(f"{name}: golden cases", "case") as progress:
            passed = 0
            for done, case in enumerate(cases):
                progress(done, len(cases))
                passed += check_backend(case, backend).passed
        if passed == len(cases):
            rates = _rates(backend, seconds)
        else:
            print(f"cascade: {name} failed; see cascade conform --backend {name}", file=sys.stderr)
            rates, failed = ["not timed"] * (len(JOBS) * len(PRESETS)), True
        columns.append([name, f"{passed} of {len(cases)}", *rates])
    jobs = [f"{preset} {job}, samples/s" for job in JOBS for preset in PRESETS]
    notes = [f"- Not run: {reason}" for reason in missing.values() if reason]
    print(*_machine(backends), *notes, "", sep="\n")
    header, *rows = zip(["", "golden cases passed", *jobs], *columns, strict=True)
    print(markdown_table(header, rows))
    return 1 if failed else 0


def _rates(backend: Backend, seconds: float) -> list[str]:
    rates: list[str] = []
    with progress_bar(f"{backend.name}: timing", "job") as progress:
        for rate in JOBS.values():
            for config in PRESETS.values():
                progress(len(rates), len(JOBS) * len(PRESETS))
                three_figures = float(f"{rate(config, backend, seconds):.3g}")
                rates.append(f"{three_figures:,.0f}")
    return rates


def _machine(backends: dict[str, Backend]) -> list[str]:
    """A backend is named after the library that it runs on."""
    libraries = dict.fromkeys(name for name in ("numpy", *backends) if name in FAST_BACKENDS)
    versions = [f"{name} {importlib.import_module(name).__version__}" for name in libraries]
    threads = next(iter(backends.values())).scheduler.threads
    lines = [
        f"- cascade-ref {cascade_ref.__version__}, Python {platform.python_version()}, "
        f"{', '.join(versions)}, {platform.system()}",
        f"- CPU: {speed.processor()}; threads used: {threads}",
    ]
    if "cupy" in backends:
        from cascade_cupy import card

        lines.append(f"- GPU: {card.description()}")
    return lines
