"""`cascade raman correct FILES...` and `cascade raman fit`"""

import argparse
import sys
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cascade_ref import presets
from cascade_ref.spec.stages import Order as Stages

from ..console import add_backend_options, epoch_bar, positive, progress_bar, text_table
from ..raman import BaselineModel, batch, labelled
from ..raman.batch import File
from ..raman.grid import checked
from ..raman.overlay import write_overlay
from ..raman.reading import read_named_spectra
from ..raman.synthetic import rmse
from ..tables.writing import refuse_overwriting
from . import BAD_INPUT
from .options import add_format_options, format_of

UNCORRECTED = 1
NAMED = 20  # of the uncorrected spectra, on the terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    text = "write each spectrum's baseline and corrected values, with an overlay plot"
    correct = actions.add_parser("correct", help=text, description=text)
    correct.add_argument("files", nargs="+", type=Path, metavar="FILE")
    correct.add_argument(
        "--out", type=Path, default="corrected", help="folder (default: corrected)"
    )
    correct.add_argument("--model", help="one from `cascade raman fit`; otherwise they are trained")
    correct.set_defaults(action=_correct)
    text = "save a model of one material, from its spectra or from a folder of labelled ones"
    fit = actions.add_parser("fit", help=text, description=text)
    fit.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or one folder")
    fit.add_argument("--out", type=Path, required=True, help="the model file, .npz")
    group = fit.add_argument_group("for a folder that holds Training/ and Validation/")
    group.add_argument("--method", choices=("ridge", "adam"), help="(default: ridge)")
    group.add_argument("--epochs", type=positive, help="of Adam (default: 60)")
    fit.set_defaults(action=_fit)
    for action in (correct, fit):
        _add_shared_options(action)


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--x", metavar="COLUMN", help="the axis: a name, or a number from 0")
    parser.add_argument("--y", action="append", metavar="COLUMNS", help="intensities: a,b or 2-5")
    text = "known bands as CENTRE or CENTRE:FWHM, such as 485,595:13"
    parser.add_argument("--bands", type=_bands, help=text)
    text = "the FWHM above which a hump is background (default: 7%% of the axis)"
    parser.add_argument("--max-width", type=float, metavar="FWHM", help=text)
    parser.add_argument("--stages", choices=get_args(Stages), help="(default: cascade)")
    add_backend_options(parser)
    add_format_options(parser)


def _bands(text: str) -> list[list[float]]:
    try:
        return [[float(value) for value in band.split(":")] for band in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like 485,595:13, got {text!r}") from None


def run(args: argparse.Namespace) -> int:
    return args.action(args)


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _refuse_given(args: argparse.Namespace, why: str, *names: str) -> None:
    for name in _given(args, *names):
        raise ValueError(f"--{name.replace('_', '-')} has no use {why}")


def _training(args: argparse.Namespace) -> dict[str, Any]:
    return _given(args, "bands", "max_width", "stages", "backend", "threads")


def _read(path: Path, args: argparse.Namespace) -> File:
    axis, spectra, names = read_named_spectra(path, args.x, args.y, format_of(args))
    if path.name.endswith(labelled.DATA) and np.array_equal(axis, np.arange(len(axis))):
        axis = labelled.axis_for(path, len(axis))
    try:
        return File(path, *checked(axis, spectra), names)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _read_what_can_be(paths: list[Path], args: argparse.Namespace) -> list[File]:
    """One bad file among thousands is named, and does not hold up the rest."""
    files, errors = [], []
    with progress_bar("reading", "file") as progress:
        for done, path in enumerate(paths, 1):
            try:
                files.append(_read(path, args))
            except (ValueError, OSError) as error:
                errors.append(error)
            progress(done, len(paths))
    for problem in errors:
        print("cascade: error:", problem, file=sys.stderr)
    return files


def _correct(args: argparse.Namespace) -> int:
    paths = list({path.resolve(): path for path in args.files}.values())
    outputs = dict(zip(paths, batch.output_paths(paths, args.out), strict=True))
    summary, overlay = args.out / "summary.csv", args.out / "overlay.png"
    written = [summary, overlay, *(path for some in outputs.values() for path in some)]
    _protect(written, [*paths, *[Path(args.model or "")] * bool(args.model)])
    if args.model:
        _refuse_given(
            args, "with --model, which is trained already", "bands", "max_width", "stages"
        )
    model = args.model and BaselineModel.load(args.model, args.backend, args.threads)
    if not (files := _read_what_can_be(paths, args)):
        return BAD_INPUT
    args.out.mkdir(parents=True, exist_ok=True)
    with progress_bar("baselines", "step") as progress:
        if model:
            batch.correct_with(model, files, progress=progress)
        else:
            models = batch.correct_afresh(files, progress=progress, **_training(args))
            print(_model_table(models, files))
    for file in files:
        if (file.material >= 0).any():
            batch.write_result(file, outputs[file.path])
    batch.write_summary(summary, files)
    write_overlay(overlay, batch.panels(files))
    left, total = _name_unlike(files, "left uncorrected"), sum(len(f.names) for f in files)
    print(f"corrected {total - left:,} of {total:,} spectra into {args.out}; look at {overlay}")
    return BAD_INPUT if len(files) < len(paths) else UNCORRECTED * bool(left)


def _protect(outputs: list[Path], inputs: list[Path]) -> None:
    """Only inputs that an output already is need comparing, which keeps this linear in files."""
    taken = {path.stat().st_ino for path in outputs if path.exists()}
    refuse_overwriting(outputs, [p for p in inputs if p.exists() and p.stat().st_ino in taken])


def _model_table(models: list[BaselineModel], files: list[File]) -> str:
    rows = []
    for i, model in enumerate(models):
        served = [(file, row) for file in files for row in np.flatnonzero(file.material == i)]
        file, row = served[0]
        rows.append([file.label(row), i + 1, len(served), len(model.bands)])
    return text_table(["first spectrum", "model", "spectra", "bands fitted"], rows)


def _name_unlike(files: list[File], verdict: str) -> int:
    unlike = [(file, row) for file in files for row in np.flatnonzero(file.material < 0)]
    for file, row in unlike[:NAMED]:
        print(f"{file.label(row)}: {verdict}: {file.refusal}", file=sys.stderr)
    if len(unlike) > NAMED:
        print(f"and {len(unlike) - NAMED:,} more", file=sys.stderr)
    return len(unlike)


def _fit(args: argparse.Namespace) -> int:
    if not args.out.resolve().parent.is_dir():
        raise ValueError(f"cannot write {args.out}: its folder does not exist")
    if args.out.suffix != ".npz":
        raise ValueError(f"--out must name an .npz file, got {args.out}")
    refuse_overwriting([args.out], args.files)
    if len(args.files) == 1 and args.files[0].is_dir():
        _fit_labelled(args, args.files[0])
    else:
        _fit_unlabelled(args)
    print(f"wrote {args.out}")
    return 0


def _fit_unlabelled(args: argparse.Namespace) -> None:
    _refuse_given(args, "without a folder of labelled spectra", "method", "epochs")
    files = [_read(path, args) for path in args.files]
    group = max(batch.by_axis(files), key=lambda some: sum(len(file.names) for file in some))
    with progress_bar("training", "step") as progress:
        model = BaselineModel.from_spectra(
            *batch.pooled(group), progress=progress, **_training(args)
        )
    model.save(args.out)
    print(text_table(["band at", "FWHM"], [[f"{c:.5g}", f"{w:.3g}"] for c, w in model.bands]))
    batch.correct_with(model, files)
    _name_unlike(files, "this model will refuse it")


def _fit_labelled(args: argparse.Namespace, folder: Path) -> None:
    _refuse_given(args, "with labelled spectra", "bands", "max_width", "x", "y")
    if args.method != "adam":
        _refuse_given(args, "without --method adam", "epochs")
    names = ["Training", *["Validation"] * (folder / "Validation").is_dir()]
    splits = {name: labelled.read_split(folder / name) for name in names}
    train, options = splits["Training"], _training(args) | _given(args, "method", "epochs")
    epochs = args.epochs or presets.RAMAN.readout.epochs
    with progress_bar("stages") as progress, epoch_bar("training", epochs) as callback:
        model = BaselineModel.from_labelled(
            train.axis,
            train.spectra,
            train.baselines,
            progress=progress,
            callback=callback,
            **options,
        )
    model.save(args.out)
    rows = []
    for name, split in splits.items():
        found, distances = model.assess(split.axis, split.spectra, force=True)
        rows.append(
            [name, len(found), f"{rmse(found, split.baselines):.3f}", (distances > 1).sum()]
        )
    print(text_table(["split", "spectra", "RMSE", "unlike"], rows))
