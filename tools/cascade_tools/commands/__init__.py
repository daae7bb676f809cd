"""One module per command. Each has `add_arguments(parser)` and `run(args) -> exit status`."""

import argparse
import importlib
from collections.abc import Mapping, Sequence
from types import ModuleType

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def add_subcommands(
    parser: argparse.ArgumentParser,
    kind: str,
    package: str,
    summaries: Mapping[str, str],
    load: Sequence[str],
) -> None:
    """List every subcommand. Those in `load` are imported, and the module becomes `args.<kind>`."""
    subparsers = parser.add_subparsers(metavar=kind.upper(), required=kind != "command")
    for name, summary in summaries.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in load:
            module: ModuleType = importlib.import_module(f"{package}.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(**{kind: module})
