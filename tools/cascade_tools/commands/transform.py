"""`cascade transform [MODEL] DATA -o FEATURES`"""

import argparse
import json

from ..tables import is_npy, writing
from . import options
from .inputs import in_blocks, input_paths
from .training import load_stages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = "a .npy, .csv, .tsv, .json, .xlsx or .parquet file"
    parser.add_argument("-o", "--out", required=True, help=formats)
    options.add_stage_options(parser)


def run(args: argparse.Namespace) -> int:
    writing.refuse_overwriting([args.out], input_paths(args))
    with writing.opened(args.out) as file:
        model, rows = load_stages(args)
        count, width = len(rows), model.stages.config.N
        writing.require_room(args.out, count, width)
        blocks = in_blocks("transforming", model.transform, rows, width)
        if is_npy(args.out):
            writing.write_npy(file, count, blocks)
        else:
            header = [f"feature_{k}" for k in range(width)]
            writing.write_table(file, args.out, header, ([block] for block in blocks))
    if args.json:
        print(json.dumps({"out": args.out, "rows": count, "features": width}, indent=2))
    else:
        print(f"wrote {args.out}: {count} rows of {width} features")
    return 0
