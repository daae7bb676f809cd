"""`cascade raman correct FILES...` and `cascade raman fit`"""

import argparse
import sys
from ast import literal_eval
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cascade_ref import presets
from cascade_ref.backends import serial_blas
from cascade_ref.spec.stages import Order

from ..console import add_backend_options, epoch_bar, note, positive, progress_bar, text_table
from ..raman import BaselineModel, batch, labelled, results, scaled_blank
from ..raman.batch import Outcome
from ..raman.grid import MIN_POINTS, checked
from ..raman.opinion import Peer
from ..raman.overlay import chosen_panels, write_overlay
from ..raman.reading import SpectraFile, files_in, read_file
from ..raman.survey import Survey
from ..raman.synthetic import rmse
from ..tables import read_table
from ..tables.writing import refuse_overwriting
from . import BAD_INPUT
from .options import add_format_options, format_of

UNCORRECTED = 1
NAMED = 20  # of the uncorrected spectra, on the terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    text = "write each spectrum's baseline and corrected values, with an overlay plot"
    correct = actions.add_parser("correct", help=text, description=text)
    correct.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or folders")
    correct.add_argument(
        "--out", type=Path, default="corrected", help="folder (default: corrected)"
    )
    correct.add_argument("--model", help="one from `cascade raman fit`; otherwise they are fitted")
    text = "a pybaselines method in place of the band fit, as in arpls or arpls,lam=1e6"
    correct.add_argument("--method", type=_peer, help=text)
    text = "also write each spectrum's band positions, widths, heights and areas"
    correct.add_argument("--export-bands", action="store_true", default=None, help=text)
    text = "also write each file again in its own layout, with corrected values"
    correct.add_argument("--same-layout", action="store_true", help=text)
    text = "replace results that came from other inputs"
    correct.add_argument("--overwrite", action="store_true", help=text)
    correct.set_defaults(action=_correct)
    text = "save a model of one material, from its spectra or from a folder of labelled ones"
    fit = actions.add_parser("fit", help=text, description=text)
    fit.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or folders")
    fit.add_argument("--out", type=Path, required=True, help="the model file, .npz")
    group = fit.add_argument_group("for a folder that holds Training/ and Validation/")
    group.add_argument("--method", choices=("ridge", "adam"), help="(default: ridge)")
    group.add_argument("--epochs", type=positive, help="of Adam (default: 60)")
    group.add_argument("--stages", choices=get_args(Order), help="(default: cascade)")
    fit.set_defaults(action=_fit)
    for action in (correct, fit):
        _add_shared_options(action)


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--x", metavar="COLUMN", help="the axis: a name, or a number from 0")
    parser.add_argument("--y", action="append", metavar="COLUMNS", help="intensities: a,b or 2-5")
    text = "the axis, as one line or column of numbers, for files that have none"
    parser.add_argument("--axis", type=Path, metavar="FILE", help=text)
    text = "the spectrum of the substrate or container, to be scaled and removed"
    parser.add_argument("--blank", type=Path, metavar="FILE", help=text)
    parser.add_argument("--range", type=_span, metavar="LOW:HIGH", help="crop the axis to this")
    text = "parts of the axis to ignore, such as 790:860,2320:2340"
    parser.add_argument("--mask", type=_spans, action="extend", metavar="LOW:HIGH", help=text)
    text = "known bands as CENTRE or CENTRE:FWHM, such as 485,595:13"
    parser.add_argument("--bands", type=_bands, help=text)
    text = "the FWHM above which a hump is background (default: 300 cm-1)"
    parser.add_argument("--max-width", type=float, metavar="FWHM", help=text)
    add_backend_options(parser)
    parser.set_defaults(backend=None)
    add_format_options(parser)


def _bands(text: str) -> list[list[float]]:
    try:
        return [[float(value) for value in band.split(":")] for band in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like 485,595:13, got {text!r}") from None


def _peer(text: str) -> Peer:
    method, *settings = text.split(",")
    try:
        return Peer(
            method.lower(), {k: literal_eval(v) for k, v in (s.split("=") for s in settings)}
        )
    except (ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(f"must be like arpls,lam=1e6, got {text!r}") from None


def _spans(text: str) -> list[list[float]]:
    return [_span(part) for part in text.split(",")]


def _span(text: str) -> list[float]:
    try:
        low, high = sorted(map(float, text.split(":")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be like 400:1800, got {text!r}") from None
    return [low, high]


def run(args: argparse.Namespace) -> int:
    return args.action(args)


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _refuse_given(args: argparse.Namespace, why: str, *names: str) -> None:
    if given := list(_given(args, *names)):
        raise ValueError(f"--{given[0].replace('_', '-')} has no use {why}")


def _paths(args: argparse.Namespace) -> list[Path]:
    """Each input once, in an order of their own. Earlier results in a folder are not inputs."""
    paths = []
    for given in chain.from_iterable(map(_expanded, args.files)):
        found = [p for p in files_in(given) if _is_input(p, args)] if given.is_dir() else [given]
        if not found:
            raise ValueError(f"{given} holds no files of spectra")
        paths += found
    return list({path.resolve(): path for path in sorted(paths)}.values())


def _expanded(given: Path) -> list[Path]:
    """Windows' shells leave wildcards to the program."""
    root = Path(given.anchor)
    return [given] if given.exists() else [*root.glob(str(given.relative_to(root)))] or [given]


def _is_input(path: Path, args: argparse.Namespace) -> bool:
    return not (
        results.is_result(path) or any(p and path.samefile(p) for p in (args.axis, args.blank))
    )


def _with_axis(path: Path, args: argparse.Namespace) -> SpectraFile:
    """A file with no axis of its own may hold its spectra end to end."""
    file = read_file(path, args.x, args.y, format_of(args))
    if not np.array_equal(file.axis, np.arange(points := len(file.axis))):
        return file
    if not args.axis:
        is_labelled = path.name.endswith(labelled.DATA)
        return replace(file, axis=labelled.axis_for(path, points)) if is_labelled else file
    table = read_table(args.axis)
    axis = table.numbers(range(table.columns.width)).ravel()
    if len(axis) == points:
        return replace(file, axis=axis)
    if points % len(axis) or len(file.spectra) > 1 or file.cells is None:
        raise ValueError(f"{path} has {points} points, but {args.axis} has {len(axis)}")
    spectra, cells = (values.reshape(-1, len(axis)) for values in (file.spectra, file.cells))
    names = [f"spectrum {k}" for k in range(len(spectra))]
    return replace(file, axis=axis, spectra=spectra, names=names, cells=cells)


def _read(path: Path, args: argparse.Namespace, blank: SpectraFile | None) -> Outcome:
    axis = (file := _with_axis(path, args)).axis
    kept = _within(axis, [args.range or [-np.inf, np.inf]])
    if args.range and kept.sum() < MIN_POINTS:
        raise ValueError(f"{path} runs from {axis.min():g} to {axis.max():g}, outside --range")
    outcome = Outcome(file, kept, _within(axis[kept], args.mask or []))
    try:
        if not len(filled := outcome.filled):
            raise ValueError(f"it has no spectrum with {MIN_POINTS} values, not all of them 0")
        spectra = checked(outcome.axis, outcome.spectra[filled])
        if blank:
            outcome.blank = np.zeros(outcome.spectra.shape)
            outcome.blank[filled] = scaled_blank(*spectra, blank.axis, blank.spectra)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    return outcome


def _within(axis: np.ndarray, spans: list[list[float]]) -> np.ndarray:
    lows, highs = np.reshape(spans, (-1, 2)).T[:, :, None]
    return ((axis >= lows) & (axis <= highs)).any(axis=0)


def _read_what_can_be(paths: list[Path], args: argparse.Namespace) -> list[Outcome]:
    """One bad file among thousands is named, and does not hold up the rest."""
    outcomes, errors, blank = [], [], args.blank and _with_axis(args.blank, args)
    with progress_bar("reading", "file") as progress:
        for done, path in enumerate(paths, 1):
            try:
                outcomes.append(_read(path, args, blank))
            except (ValueError, OSError) as error:
                errors.append(error)
            progress(done, len(paths))
    for problem in errors:
        print("cascade: error:", problem, file=sys.stderr)
    return outcomes


def _correct(args: argparse.Namespace) -> int:
    paths, overlay = _paths(args), args.out / results.OVERLAY
    names = results.result_names(paths)
    outputs = [args.out / f"{name}.{ending}" for name in names for ending in results.ENDINGS]
    inputs = [*paths, *(Path(path) for path in (args.model, args.axis, args.blank) if path)]
    _protect([args.out / results.SUMMARY, overlay, *outputs], inputs)
    folder, models = results.Results(args.out, paths, args.overwrite), []
    if args.method:
        _refuse_given(args, "with --method", "model", "bands", "max_width", "export_bands")
    if args.model:
        _refuse_given(args, "with --model, which is fitted already", "bands", "max_width")
        models = [BaselineModel.load(args.model, args.backend or "auto", args.threads)]
    else:
        _refuse_given(args, "without --model: a band fit runs no Cascade", "backend")
    outcomes = _read_what_can_be(paths, args)
    if not outcomes and not folder.foreign:
        return BAD_INPUT
    with progress_bar("baselines", "step") as progress:
        if models:
            batch.correct_with(models[0], outcomes, progress)
        elif args.method:
            batch.correct_by(args.method, outcomes, progress)
        elif outcomes:
            _require_bands_in_range(args.bands or [], outcomes)
            models = batch.correct_afresh(outcomes, args.bands or [], args.max_width, progress)
            print(_model_table(models, outcomes))
    folder.write(outcomes, models, args.same_layout, args.export_bands)
    if not outcomes:
        overlay.unlink(missing_ok=True)
        return BAD_INPUT
    write_overlay(overlay, chosen_panels(outcomes))
    spots = list(batch.each_spectrum(outcomes))
    left = _name_unfinished(outcomes, "left uncorrected")
    if noted := sum(bool(outcome.notes(row)) for outcome, row in spots):
        note(f"{args.out / results.SUMMARY} has notes on {noted:,} of the spectra")
    if doubtful := sum(outcome.verdict(row) == "check" for outcome, row in spots):
        note(f"{doubtful:,} of the spectra are marked check: background may be left in them")
    total = len(spots)
    print(f"corrected {total - left:,} of {total:,} spectra into {args.out}; look at {overlay}")
    if len(outcomes) < len(paths):
        return BAD_INPUT
    return UNCORRECTED if left else 0


def _protect(outputs: list[Path], inputs: list[Path]) -> None:
    """Only inputs that an output already is need comparing, which keeps this linear in files."""
    taken = {path.stat().st_ino for path in outputs if path.exists()}
    refuse_overwriting(outputs, [p for p in inputs if p.exists() and p.stat().st_ino in taken])


def _require_bands_in_range(bands: list[list[float]], outcomes: list[Outcome]) -> None:
    for centre, *_ in bands:
        if not any(o.axis.min() <= centre <= o.axis.max() for o in outcomes):
            raise ValueError(f"a band's centre must lie on some file's axis, got {centre:g}")


def _model_table(models: list[BaselineModel], outcomes: list[Outcome]) -> str:
    served: list[list[str]] = [[] for _ in models]
    for outcome, row in batch.each_spectrum(outcomes):
        if outcome.material[row] != batch.NO_MODEL:
            served[outcome.material[row]].append(outcome.file.label(row))
    rows = [[served[i][0], i + 1, len(served[i]), len(m.bands)] for i, m in enumerate(models)]
    return text_table(["first spectrum", "model", "spectra", "bands fitted"], rows)


def _name_unfinished(outcomes: list[Outcome], refused: str) -> int:
    lines = [
        f"{o.file.label(row)}: {refused if verdict == 'no' else 'partly corrected'}: "
        + "; ".join(o.notes(row))
        for o, row in batch.each_spectrum(outcomes)
        if (verdict := o.verdict(row)) in ("no", "partly")
    ]
    for line in lines[:NAMED]:
        print(line, file=sys.stderr)
    if len(lines) > NAMED:
        print(f"and {len(lines) - NAMED:,} more", file=sys.stderr)
    return len(lines)


def _fit(args: argparse.Namespace) -> int:
    if not args.out.resolve().parent.is_dir():
        raise ValueError(f"cannot write {args.out}: its folder does not exist")
    if args.out.suffix != ".npz":
        raise ValueError(f"--out must name an .npz file, got {args.out}")
    refuse_overwriting([args.out], args.files)
    if len(args.files) == 1 and (args.files[0] / "Training").is_dir():
        _fit_labelled(args, args.files[0])
    else:
        _fit_unlabelled(args)
    print(f"wrote {args.out}")
    return 0


@serial_blas()
def _fit_unlabelled(args: argparse.Namespace) -> None:
    labelled_only = "method", "epochs", "stages", "backend", "threads"
    _refuse_given(args, "without a folder that holds Training/", *labelled_only)
    blank = args.blank and _with_axis(args.blank, args)
    outcomes = [_read(path, args, blank) for path in _paths(args)]
    groups = map(batch.as_batches, batch.by_range(outcomes))
    survey = Survey.of(max(groups, key=lambda g: sum(len(b.spectra) for b in g)), args.max_width)
    model = BaselineModel(survey.grid, *survey.fit(0, args.bands or []))
    model.save(args.out)
    print(text_table(["band at", "FWHM"], [[f"{c:.5g}", f"{w:.3g}"] for c, w in model.bands]))
    batch.correct_with(model, outcomes, None)
    _name_unfinished(outcomes, "this model will refuse it")


def _fit_labelled(args: argparse.Namespace, folder: Path) -> None:
    _refuse_given(
        args,
        "with labelled spectra",
        "bands",
        "max_width",
        "x",
        "y",
        "axis",
        "range",
        "mask",
        "blank",
    )
    if args.method != "adam":
        _refuse_given(args, "without --method adam", "epochs")
    names = [name for name in ("Training", "Validation") if (folder / name).is_dir()]
    splits = {name: labelled.read_split(folder / name) for name in names}
    train, options = (
        splits["Training"],
        _given(args, "method", "epochs", "stages", "backend", "threads"),
    )
    epochs = (args.epochs or presets.RAMAN.readout.epochs) if args.method == "adam" else None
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
