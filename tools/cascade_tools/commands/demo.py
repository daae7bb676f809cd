"""`cascade demo`: baselines of generated spectra, found with no labels and checked on the truth."""

import argparse
from pathlib import Path

from cascade_ref.backends import get_backend

from ..console import add_backend_options, progress_bar
from ..raman import BaselineModel
from ..raman.overlay import Panel, write_overlay
from ..raman.synthetic import lithium_cobalt_oxide, rmse
from ..studies.raman.exams import taught
from ..tables.writing import free_paths

POINTS, STUDIED, UNSEEN, DRAWN = 1024, 1000, 2000, 4
GATE = 3.0  # counts; the noise itself is about 5
MOST_REFUSED = 0.01


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="the plot (default: raman-demo.png)")
    add_backend_options(parser)


def run(args: argparse.Namespace) -> int:
    backend, substance = get_backend(args.backend).name, lithium_cobalt_oxide(POINTS)
    seen, unseen = substance.measure("humps", STUDIED, 0), substance.measure("humps", UNSEEN, 1)
    axis = substance.axis
    print(f"Fitting the bands of {STUDIED:,} generated LiCoO2-like spectra, unlabelled")
    fit = BaselineModel.from_spectra(axis, seen.spectra)
    print("bands at", ", ".join(f"{centre:.0f}" for centre in fit.bands[:, 0]), "cm-1\n")
    print(f"Training a Cascade on the baselines that this gives; {backend} backend")
    with progress_bar("training") as progress:
        model = taught(fit, seen, backend=args.backend, threads=args.threads, progress=progress)
    print(model.cascade.probe(model.fields(axis, seen.spectra)), end="\n\n")
    found, distances = fit.assess(axis, unseen.spectra, force=True)
    error, refused = rmse(found, unseen.baselines), int((distances > 1).sum())
    learnt = rmse(model.assess(axis, unseen.spectra, force=True)[0], unseen.baselines)
    print(f"corrected {UNSEEN:,} new spectra; {refused} judged unlike")
    panels = [
        Panel(
            f"RMSE {rmse(baseline, truth):.2f} counts", axis, y, baseline, y - baseline, "", truth
        )
        for y, baseline, truth in zip(unseen.spectra, found[:DRAWN], unseen.baselines, strict=False)
    ]
    title = "Generated LiCoO₂-like spectra, counts against Raman shift in cm⁻¹"
    out = args.out or free_paths(lambda ending: [Path(f"raman-demo{ending}.png")])[0]
    write_overlay(out, panels, title)
    passed = max(error, learnt) < GATE and refused <= MOST_REFUSED * UNSEEN
    scores = f"{error:.2f} counts by the band fit, {learnt:.2f} by the Cascade"
    print(f"baseline RMSE {scores}{'' if passed else ': FAILED'}; wrote {out}")
    return 0 if passed else 1
