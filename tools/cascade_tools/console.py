"""What the commands share on a terminal: options, progress bars on stderr, and text tables."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cascade_ref import Epoch
from cascade_ref.backends import NAMES
from cascade_ref.data import Progress


def add_backend_options(parser: argparse.ArgumentParser) -> None:
    names = ", ".join(NAMES)
    parser.add_argument("--backend", default="auto", help=f"auto, {names}, or one of your own")
    parser.add_argument("--threads", type=positive, help="CPU threads (default: every core)")


def positive(text: str) -> int:
    """The argparse type of a count."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1, got {text!r}")
    return int(text)


def note(text: str) -> None:
    print(f"cascade: note: {text}", file=sys.stderr)


@contextlib.contextmanager
def progress_bar(label: str, unit: str = "row") -> Iterator[Progress]:
    """A `progress(done, total)` function. Its bar closes when it is full, and needs a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm

    with contextlib.ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: int, total: int) -> None:
            if not bars:
                bar = tqdm(desc=label, total=total, unit=unit, leave=False, mininterval=0.5)
                bars.append(stack.enter_context(bar))
            bars[0].update(done - bars[0].n)
            if done >= total:
                bars.pop().close()

        yield progress


@contextlib.contextmanager
def epoch_bar(label: str, epochs: int | None) -> Iterator[Callable[[Epoch], None] | None]:
    """The `callback` for `fit`. With no `epochs`, as under ridge, there is none."""
    with progress_bar(label, "epoch") as progress:
        yield (lambda epoch: progress(epoch.number, epochs)) if epochs else None


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Aligned columns: the first to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned to the left, and the others to the right."""
    columns = []
    for j, cells in enumerate(zip(header, *rows, strict=True)):
        width, justify = max(3, *map(len, cells)), str.ljust if j < left else str.rjust
        title, *body = (justify(cell, width) for cell in cells)
        columns.append([title, justify(":", width, "-"), *body])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
