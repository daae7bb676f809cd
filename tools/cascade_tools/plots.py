"""Figures that need no display, and in which users' text stays text."""

import contextlib
from collections.abc import Iterator
from typing import Any

from cascade_ref.base import PathLike, replacing

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a file called a$b$c is not mathematics
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextlib.contextmanager
def figure(path: PathLike, width: float = 7, height: float = 4.2) -> Iterator[Any]:
    """Yield a matplotlib Figure of this size in inches, and write it whole on leaving."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with matplotlib.rc_context(STYLE):
        result = Figure(figsize=(width, height), dpi=110, layout="constrained")
        yield result
        for text in result.findobj(Text):
            _make_drawable(text)
        with replacing(path) as temporary:
            result.savefig(temporary)


def _make_drawable(text: Any) -> None:
    """Give it the installed fonts that it needs. A letter that none has is given by its code."""
    from matplotlib import font_manager

    if (letters := text.get_text()).isascii():
        return
    families, missing = [], set(letters) - {"\n"}
    default = font_manager.FontEntry(fname=font_manager.findfont("DejaVu Sans"), name="DejaVu Sans")
    for entry in (default, *font_manager.fontManager.ttflist):
        if missing and entry.style == "normal" and "Last Resort" not in entry.name:
            font = font_manager.get_font(entry.fname)
            if found := {c for c in missing if font.get_char_index(ord(c))}:
                families.append(entry.name)
                missing -= found
    text.set_text("".join(ascii(c)[1:-1] if c in missing else c for c in letters))
    text.set_family(families or [default.name])


def log_y(axes: Any) -> None:
    """A logarithmic y axis. Its default labels are mathematics, which is switched off."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")

    def between_decades(y: float, _: int) -> str:
        low, high = axes.get_ylim()
        return f"{y:g}" if high < 300 * low and f"{y:e}"[0] in "235" else ""

    axes.yaxis.set_minor_formatter(between_decades)
