"""A folder for each case, with what a port's author needs to study it."""

import shutil
from pathlib import Path

from .intermediates import intermediates
from .manifest import Case, write_arrays
from .port import write_inputs

INDEX = "index.txt"
PARTS = ("in", "out", "expected", "intermediates")


def prepare(case: Case, root: Path) -> Path:
    """The case's folder, with its inputs and expected values, and nothing from an earlier run."""
    folder = root / case.id
    if (folder / "in" / "case.json").is_file():
        for part in PARTS:
            if (folder / part).is_dir():
                shutil.rmtree(folder / part)
        (folder / "log.txt").unlink(missing_ok=True)
    elif folder.exists():
        raise ValueError(f"{folder} is in the way: it is not from an earlier --keep")
    write_inputs(case, folder / "in")
    write_arrays({name: values for name, (values, _) in case.expected.items()}, folder / "expected")
    lines = [f"{name}.npy: within {one.tolerance:g}" for name, one in case.expected.items()]
    text = "\n".join([f"From {case.origin}.", *(lines or [f"It must be rejected: {case.catches}"])])
    (folder / "expected" / INDEX).write_text(text + "\n", encoding="utf-8")
    return folder


def write_intermediates(case: Case, folder: Path) -> str:
    """Write them with an index that says what each is, and return that."""
    found = intermediates(case)
    write_arrays({one.name: one.values for one in found}, folder)
    lines = ["These are ours, from cascade_ref.spec, and NOT the C++'s. Indices count from 0."]
    for name, axes, meaning, values in found:
        shape = ", ".join(f"{axis} {size}" for axis, size in zip(axes, values.shape, strict=True))
        lines.append(f"  {name}.npy ({shape}): {meaning}")
    text = "\n".join(lines) if found else "This case has no intermediates."
    (folder / INDEX).write_text(text + "\n", encoding="utf-8")
    return text
