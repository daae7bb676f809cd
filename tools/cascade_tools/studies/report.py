"""What every study takes and gives."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..console import add_backend_options


@dataclass(frozen=True)
class StudyReport:
    text: str
    results: dict[str, Any]  # for the JSON file
    draw: Callable[[Any], None]  # onto a matplotlib Figure
    passed: bool = True
    size: tuple[float, float] = (7, 4.2)  # inches


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="a small size that takes seconds")
    parser.add_argument("--out", default="studies", help="output folder (default: studies)")
    add_backend_options(parser)
