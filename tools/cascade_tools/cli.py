"""The `cascade` command. Only the module of the chosen subcommand is imported."""

import argparse
import contextlib
import importlib
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import NoReturn

from .commands import BAD_INPUT, INTERRUPTED, PIPE_CLOSED, add_subcommands

COMMANDS = {
    "demo": "remove the baselines of generated Raman spectra; needs no data",
    "fit": "train a model on a table",
    "predict": "predict for the rows of a table",
    "transform": "write the features of a table's rows",
    "probe": "show how lively each stage is",
    "forecast": "forecast a column of a table, with a plot and a backtest",
    "identify": "learn a dynamic system from its inputs and outputs, beside a linear model",
    "raman": "remove baselines from Raman spectra",
    "study": "reproduce a published study",
    "conform": "check a backend, or another port, against the golden files",
    "backends": "say which backends can run, and why the others cannot",
    "benchmark": "check and time each backend on this machine, as a table for a report",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _parser(argv: Sequence[str]) -> Parser:
    parser = Parser(prog="cascade", description="HypercubeCascade: frozen stages, trained readout.")
    parser.add_argument("--version", action="store_true", help="print the version")
    add_subcommands(parser, "command", f"{__package__}.commands", COMMANDS, argv[:1])
    parser.set_defaults(command=None, help=parser.print_help)
    return parser


@contextlib.contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """What the library warns of is for the user, who has no use for a line of source."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(
            f"cascade: note: {message}", file=sys.stderr
        )
        yield


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parser(argv).parse_args(argv)  # its imports take long enough to be interrupted
        if args.version:
            print(importlib.import_module("cascade_ref").__version__)
        elif args.command is None:
            args.help()
        else:
            with _warnings_as_notes():
                return args.command.run(args)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as in `cascade predict … | head`; the flush at exit must not fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError, MemoryError) as error:
        print("cascade: error:", " ".join(str(error).split()) or "out of memory", file=sys.stderr)
        return BAD_INPUT
    return 0
