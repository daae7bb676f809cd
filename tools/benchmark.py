"""Run the benchmarks, and write their tables and chart into docs/speed.md.

    python tools/benchmark.py [--from results.json] [pytest options]

With pytest options, such as `-k raman`, the tables are printed and the docs are left alone.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cascade_ref.storage.files import replacing
from cascade_tools.plots import figure

ROOT = Path(__file__).resolve().parents[1]
AGAINST_CPP = {"main", "interfaces", "sweep"}
Table = dict[str, dict[str, dict[str, Any]]]  # job, contender, what was recorded


def collect(results: dict[str, Any]) -> dict[str, Table]:
    """Each time is the best round's, per unit of work."""
    tables: dict[str, Table] = {}
    for entry in results["benchmarks"]:
        info = entry["extra_info"]
        info["seconds"] = entry["stats"]["min"] / info["per"]
        tables.setdefault(info["table"], {}).setdefault(info["job"], {})[info["contender"]] = info
    return tables


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3)) if seconds >= s), ("µs", 1e-6))
    return f"{figures(seconds / size)} {unit}"


def figures(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.{1 + (ratio < 2)}f}×"


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def speed_ups(table: Table) -> dict[str, dict[str, float]]:
    return {
        job: {who: row["C++"]["seconds"] / r["seconds"] for who, r in row.items() if who != "C++"}
        for job, row in table.items()
        if "C++" in row
    }


def ratio_table(table: Table) -> str:
    ratios = speed_ups(table)
    names = list(dict.fromkeys(who for row in ratios.values() for who in row))
    rows = [
        [job, duration(table[job]["C++"]["seconds"])]
        + [times(row[who]) if who in row else "" for who in names]
        for job, row in ratios.items()
    ]
    return markdown(["job", "C++ takes", *names], rows)


def kernel_table(tables: dict[str, Table]) -> str:
    """Rates of the frozen stages, beside the multiply-add peak of one core times the threads."""
    peak = 1 / next(iter(tables["peak"]["multiply-add"].values()))["seconds"]
    rows = []
    for table in ("main", "scaling"):
        for job, row in tables.get(table, {}).items():
            for who, info in row.items():
                if "multiply_adds" in info and (who != "numpy" or "raman" in job):
                    rate = info["multiply_adds"] / info["seconds"]
                    share = "" if who == "cupy" else f"{rate / peak / info['threads']:.0%}"
                    memory = figures(info["peak_mb"]) if "peak_mb" in info else ""
                    name = f"{job.removeprefix('transit + orbit, ')} ({who})"
                    rows.append(
                        [name, duration(info["seconds"]), figures(rate / 1e9), share, memory]
                    )
    header = ["shape", "per sample", "10⁹ multiply-adds a second", "of peak", "peak MB"]
    return f"One core's measured peak is {peak / 1e9:.0f}·10⁹ a second.\n\n{markdown(header, rows)}"


def time_table(table: Table) -> str:
    rows = [
        [job, duration(info["seconds"]), figures(info["peak_mb"]) if "peak_mb" in info else ""]
        for job, row in table.items()
        for info in row.values()
    ]
    return markdown(["job", "time", "peak MB"], rows)


def draw(table: Table, path: Path) -> None:
    ratios = {job: row for job, row in speed_ups(table).items() if len(row) > 1}
    names = list(next(iter(ratios.values())))
    with figure(path, 9, 1 + 0.4 * len(ratios)) as canvas:
        axes, height = canvas.subplots(), 0.84 / len(names)
        for i, who in enumerate(names):
            places = [j - 0.42 + (i + 0.5) * height for j in range(len(ratios))]
            bars = axes.barh(places, [row[who] for row in ratios.values()], height, label=who)
            axes.bar_label(bars, fmt=times, padding=2, fontsize=8)
        axes.set_yticks(range(len(ratios)), list(ratios))
        axes.set(
            xlabel="times as fast as the C++, on the same cores", ylim=(len(ratios) - 0.5, -0.5)
        )
        axes.axvline(1, color="black", linewidth=0.8)
        axes.legend(loc="lower right")


def render(tables: dict[str, Table]) -> dict[str, str]:
    text = {name: ratio_table(tables[name]) for name in tables if name in AGAINST_CPP}
    if "peak" in tables:
        text["kernels"] = kernel_table(tables)
    if "times" in tables:
        text["times"] = time_table(tables["times"])
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--from", dest="saved", type=Path, help="pytest-benchmark's JSON of a run")
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.saved or Path(folder, "results.json")
        command = [
            "-m",
            "pytest",
            "tests/benchmarks",
            "--benchmark-quiet",
            f"--benchmark-json={path}",
        ]
        if not args.saved and subprocess.call([sys.executable, *command, *options], cwd=ROOT):
            return 1
        tables = collect(json.loads(path.read_text()))
    sections = render(tables)
    print("\n\n".join(sections.values()))
    if not options:
        page = ROOT / "docs" / "speed.md"
        marked = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
        text = marked.sub(lambda m: f"{m[1]}{sections[m[2]]}\n{m[3]}", page.read_text("utf-8"))
        with replacing(page) as temporary:
            temporary.write_text(text, "utf-8")
        draw(tables["main"], ROOT / "docs" / "images" / "speed.png")
    return 0


if __name__ == "__main__":
    sys.exit(main())
