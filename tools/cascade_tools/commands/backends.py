"""`cascade backends`"""

import argparse
import json

from cascade_ref.backends import NAMES, own_backends, why_unavailable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    reasons = {name: why_unavailable(name) for name in (*NAMES, *own_backends())}
    chosen = next(name for name, reason in reasons.items() if reason is None)
    if args.json:
        print(json.dumps({"auto": chosen, "unavailable_because": reasons}, indent=2))
        return 0
    for name, reason in reasons.items():
        ready = "ready (auto picks this one)" if name == chosen else "ready"
        print(f"{name:<6} {reason or ready}")
    return 0
