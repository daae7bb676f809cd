"""`cascade probe [MODEL] DATA`"""

import argparse
import json

import numpy as np

from cascade_ref import Probe

from . import options
from .training import load_stages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_stage_options(parser)


def run(args: argparse.Namespace) -> int:
    model, rows = load_stages(args)
    if len(rows) < 2:
        raise ValueError(f"{args.data} has one row, and variation across rows needs two or more")
    # Spread over the file, since the first rows of a sorted table are all of one class.
    index = np.linspace(0, len(rows) - 1, min(len(rows), Probe.ROWS)).astype(int)
    probe = model.probe(rows.take(index))
    advice = probe.advice() if probe.is_dead else None
    if args.json:
        print(json.dumps({"stages": probe.to_dict(), "advice": advice}, indent=2))
    else:
        print(probe)
        print("\nlevel: mean |value|. variation: the share of a field that depends on the input.")
        if advice:
            print(f"Nothing can be learnt from these features: {advice}.")
    return 1 if advice else 0
