"""Raman baselines: the five arms on labelled spectra, or the band fit beside pybaselines."""

import argparse
from typing import Any

from cascade_ref.base import checks

from ...console import positive
from ..report import StudyReport, add_study_options


class _Part(argparse.Action):
    """Another part has a default folder of its own, so that it leaves the arms' results alone."""

    def __call__(self, parser: Any, args: Any, values: Any, option: str | None = None) -> None:
        setattr(args, self.dest, values or True)
        if args.out == parser.get_default("out"):
            args.out += f"/{self.dest}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    parser.add_argument("--samples", type=positive, help="to train the arms on (default: 10000)")
    parser.add_argument("--epochs", type=positive, help="of the Adam arms (default: 60)")
    parser.add_argument("--seed", type=int, default=0, help="of the generated data (default: 0)")
    part = parser.add_mutually_exclusive_group()
    text = "in place of the arms, score the band fit on generated materials"
    part.add_argument("--unlabelled", action=_Part, nargs=0, help=text)
    text = "in place of the arms, add known backgrounds to these spectra; FILE:X:Y picks columns"
    part.add_argument("--measured", action=_Part, nargs="+", metavar="FILE", help=text)
    text = "in place of the arms, time the correction of a generated map beside arPLS"
    part.add_argument("--speed", action=_Part, nargs=0, help=text)


def run(args: argparse.Namespace) -> StudyReport:
    from . import reports  # late, since every study's options are loaded together

    checks.integer("--seed", args.seed, 0, 2**31)
    if not (args.unlabelled or args.measured or args.speed):
        return reports.arms(args)
    if args.speed:
        return reports.speed(args)
    return reports.measured(args) if args.measured else reports.unlabelled(args)
