"""`cascade transform [MODEL] DATA -o FEATURES`"""

import argparse
import json

from ..tables import is_npy
from ..tables.writing import opened, refuse_overwriting, write_npy, write_text
from . import options
from .samples import in_blocks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", required=True, help="a .npy, .csv or .tsv file")
    options.add_stage_options(parser)


def run(args: argparse.Namespace) -> int:
    refuse_overwriting([args.out], options.input_paths(args))
    if not args.out.lower().endswith((".npy", ".csv", ".tsv")):
        raise ValueError(f"-o must name a .npy, .csv or .tsv file, got {args.out}")
    with opened(args.out) as file:
        model, samples = options.load_stages(args)
        assert model.config is not None
        count, width = len(samples), model.config.N
        blocks = in_blocks("transforming", model.transform, samples, model.backend, width)
        if is_npy(args.out):
            write_npy(file, count, blocks)
        else:
            header = [f"feature_{k}" for k in range(width)]
            write_text(file, args.out, header, ([block] for block in blocks))
    if args.json:
        print(json.dumps({"out": args.out, "rows": count, "features": width}, indent=2))
    else:
        print(f"wrote {args.out}: {count} rows of {width} features")
    return 0
