"""Run the benchmarks, and write their tables and chart into docs/speed.md.

    python tools/benchmark.py [--results FOLDER] [--no-run] [pytest options]

With pytest options, such as `-k raman`, the tables are printed and the docs are left alone.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cascade_ref.backends import NAMES, cores
from cascade_ref.base import replacing
from cascade_tools.console import markdown_table
from cascade_tools.plots import figure

ROOT = Path(__file__).resolve().parents[1]
AGAINST_CPP = {"main", "interfaces", "sweep"}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2"}
AVX2_JOBS = "numba and (test_batches or test_epochs or test_predict_one)"
Timings = dict[str, dict[str, dict[str, Any]]]  # job, contender, what was recorded


def run(path: Path, options: Sequence[str], variables: dict[str, str]) -> int:
    command = [sys.executable, "-m", "pytest", "tests/benchmarks", "--benchmark-quiet", *options]
    return subprocess.call(
        [*command, f"--benchmark-json={path.resolve()}"], cwd=ROOT, env=os.environ | variables
    )


def collect(path: Path, tables: dict[str, Timings], suffix: str = "") -> None:
    """Add the results whose checks passed. Each time is the best round's, per unit of work."""
    for entry in json.loads(path.read_text())["benchmarks"]:
        if info := entry["extra_info"]:
            info["seconds"] = entry["stats"]["min"] / info["per"]
            row = tables.setdefault(info["table"], {}).setdefault(info["job"], {})
            row[info["contender"] + suffix] = info


def processor(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text())["machine_info"]["cpu"]


def machine(cpu: dict[str, Any]) -> str:
    vectors = "with" if "avx512f" in cpu.get("flags", ()) else "without"
    return (
        f"Measured on {cores()} cores of {cpu['brand_raw']} (family {cpu.get('family')}, "
        f"{vectors} AVX-512), with Python {platform.python_version()}, "
        f"NumPy {version('numpy')} and Numba {version('numba')}."
    )


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3)) if seconds >= s), ("µs", 1e-6))
    return f"{figures(seconds / size)} {unit}"


def figures(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.{1 + (ratio < 2)}f}×"


def speed_ups(table: Timings) -> dict[str, dict[str, float]]:
    return {
        job: {who: row["C++"]["seconds"] / r["seconds"] for who, r in row.items() if who != "C++"}
        for job, row in table.items()
        if "C++" in row
    }


def ratio_table(table: Timings) -> str:
    ratios = speed_ups(table)
    names = list(dict.fromkeys(who for row in ratios.values() for who in row))
    rows = [
        [job, duration(table[job]["C++"]["seconds"])]
        + [times(row[who]) if who in row else "" for who in names]
        for job, row in ratios.items()
    ]
    return markdown_table(["job", "C++ takes", *names], rows)


def kernel_table(tables: dict[str, Timings]) -> str:
    """Rates of the frozen stages, beside the multiply-add peak of one core times the threads."""
    peak = 1 / next(iter(tables["peak"]["multiply-add"].values()))["seconds"]
    rows = []
    for table in ("main", "scaling"):
        for job, row in tables.get(table, {}).items():
            for who, info in row.items():
                if "multiply_adds" in info and who in ("numba", "cupy"):
                    rate = info["multiply_adds"] / info["seconds"]
                    share = "" if who == "cupy" else f"{rate / peak / info['threads']:.0%}"
                    memory = figures(info["peak_mb"]) if "peak_mb" in info else ""
                    name = f"{job.removeprefix('transit + orbit, ')} ({who})"
                    rows.append(
                        [name, duration(info["seconds"]), figures(rate / 1e9), share, memory]
                    )
    header = ["shape", "per sample", "10⁹ multiply-adds a second", "of peak", "peak MB"]
    table = markdown_table(header, rows)
    return f"One core's measured peak is {peak / 1e9:.0f}·10⁹ a second.\n\n{table}"


def time_table(table: Timings) -> str:
    rows = [
        [job, duration(info["seconds"]), figures(info["peak_mb"]) if "peak_mb" in info else ""]
        for job, row in table.items()
        for info in row.values()
    ]
    return markdown_table(["job", "time", "peak MB"], rows)


def draw(table: Timings, path: Path) -> None:
    ratios = speed_ups(table)
    names = [who for who in NAMES if any(who in row for row in ratios.values())]
    with figure(path, 10, 1 + 0.34 * len(ratios)) as canvas:
        axes, height = canvas.subplots(), 0.84 / len(names)
        for i, who in enumerate(names):
            shown = {j: row[who] for j, row in enumerate(ratios.values()) if who in row}
            places = [j - 0.42 + (i + 0.5) * height for j in shown]
            bars = axes.barh(places, list(shown.values()), height, label=who)
            axes.bar_label(bars, fmt=times, padding=2, fontsize=8)
        axes.set_yticks(range(len(ratios)), list(ratios))
        axes.set(
            xlabel="times as fast as the C++, on the same cores", ylim=(len(ratios) - 0.5, -0.5)
        )
        axes.margins(x=0.08)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.legend(loc="lower right")


def render(tables: dict[str, Timings]) -> dict[str, str]:
    text = {name: ratio_table(tables[name]) for name in tables if name in AGAINST_CPP}
    if "peak" in tables:
        text["kernels"] = kernel_table(tables)
    if "times" in tables:
        text["times"] = time_table(tables["times"])
    return text


def publish(sections: dict[str, str], main_table: Timings) -> None:
    page = ROOT / "docs" / "speed.md"
    marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = marked.sub(lambda m: f"{m[1]}{sections[m[2]]}\n{m[3]}", page.read_text("utf-8"))
    with replacing(page) as temporary:
        temporary.write_text(text, "utf-8")
    draw(main_table, ROOT / "docs" / "images" / "speed.png")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--results", type=Path, help="a folder to keep the raw results in")
    parser.add_argument("--no-run", action="store_true", help="use the results that are there")
    args, options = parser.parse_known_args()
    tables: dict[str, Timings] = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.results or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        native, avx2 = folder / "native.json", folder / "avx2.json"
        status = 0 if args.no_run else run(native, options, {})
        collect(native, tables)
        cpu = processor(native)
        if "avx512f" in cpu.get("flags", ()) and not options:
            if not args.no_run:
                status |= run(avx2, ["-k", AVX2_JOBS], AVX2)
            collect(avx2, tables, ", AVX2 only")
    sections = {"machine": machine(cpu)} | render(tables)
    print("\n\n".join(sections.values()))
    if not options:
        publish(sections, tables["main"])
    if status:
        print("Some benchmarks failed, and are left out of the tables.", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
