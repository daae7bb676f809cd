"""Compare the hypergraph language model with Kneser-Ney, xz and PPMd, in bits per byte."""

import argparse
import json
import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from hypergraph_lm import study
from hypergraph_lm.artifact import Artifact
from hypergraph_lm.models import Models
from hypergraph_lm.settings import DEFAULT_BUDGET, NetworkSize

MAX_SCORED = study.MAX_BYTES // 10  # scoring holds about 2 KB of lookups for each byte


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m hypergraph_lm", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    compare = commands.add_parser("compare", help="train, tune and test every model on one file")
    score = commands.add_parser("score", help="score a whole file with a saved artifact")
    score.add_argument("artifact", type=Path, help="written by compare --artifact")
    for command, run in ((compare, _compare), (score, _score)):
        command.add_argument("file", type=Path, help="read as raw bytes, so decompress it first")
        command.add_argument("--json", action="store_true", help="print the report as JSON")
        command.set_defaults(run=run)
    compare.add_argument("--no-neural", action="store_true", help="leave out the transformer")
    compare.add_argument("--artifact", type=Path, help="keep the artifact in this new file")
    numbers = {"budget": ("artifact bytes", DEFAULT_BUDGET), "seed": ("random seed", 0)}
    numbers |= {k: (f"transformer {k}", v) for k, v in vars(NetworkSize()).items()}
    for name, (meaning, default) in numbers.items():
        compare.add_argument(f"--{name}", type=int, default=default, help=f"{meaning} ({default})")
    return parser


def _read(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if not data:
        raise ValueError(f"{path} is empty")
    if len(data) > limit:
        raise ValueError(f"{path} is too large: the limit is {limit:,} bytes")
    return data


def _require(module: str, advice: str = "") -> None:
    if find_spec(module) is None:
        raise ValueError(f"{module} is missing: install it, or the extra cascade-ref[lm]{advice}")


def _compare(args: argparse.Namespace) -> dict[str, Any]:
    data = _read(args.file, study.MAX_BYTES)
    # Refuse now what would otherwise fail after minutes of training.
    _require("pyppmd")
    network = None
    if not args.no_neural:
        _require("torch", ", or pass --no-neural")
        network = NetworkSize(args.layers, args.width, args.window, args.steps)
    if args.seed < 0:
        raise ValueError(f"the seed must not be negative, but is {args.seed}")
    if path := args.artifact:
        if path.exists():
            raise ValueError(f"{path} already exists: name a new file")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise ValueError(f"{path.parent} is not a folder that can be written to")
    report, blob = study.compare(data, network, args.budget, args.seed)
    if path:
        path.write_bytes(blob)
    return report


def _score(args: argparse.Namespace) -> dict[str, Any]:
    text = np.frombuffer(_read(args.file, MAX_SCORED), np.uint8)
    artifact = Artifact.from_bytes(args.artifact.read_bytes())
    if artifact.network:
        _require("torch")
    return {"bits_per_byte": Models(artifact).score(text), "tuned": artifact.tuned}


def _table(report: dict[str, Any]) -> str:
    lines = [f"{'model':<28}{'bits/byte':>10}  settings"]
    for name, bits in sorted(report["bits_per_byte"].items(), key=lambda pair: pair[1]):
        settings = " ".join(f"{k}={v}" for k, v in report["tuned"].get(name, {}).items())
        lines.append(f"{name:<28}{bits:>10.4f}  {settings}".rstrip())
    if "bytes" in report:
        lines += [
            "\nbytes: " + "; ".join(f"{k} {v:,}" for k, v in report["bytes"].items()),
            "seconds: " + "; ".join(f"{k} {v:.1f}" for k, v in report["seconds"].items()),
            f"tokens counted per second: {report['tokens_counted_per_second']:,.0f}",
        ]
    return "\n".join(lines)


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        report = args.run(args)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    print(json.dumps(report, indent=2) if args.json else _table(report))
