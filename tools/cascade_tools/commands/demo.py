"""`cascade demo`: what `cascade raman correct` does, on generated spectra with known baselines."""

import argparse
import time
from pathlib import Path

from cascade_ref.backends import get_backend

from ..console import add_backend_options, progress_bar
from ..raman import BaselineModel
from ..raman.overlay import Panel, write_overlay
from ..raman.synthetic import lithium_cobalt_oxide, rmse

STUDIED, UNSEEN = 200, 2000
GATE = 3.0  # counts; the noise itself is about 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default="raman-demo.png", help="the plot")
    add_backend_options(parser)


def run(args: argparse.Namespace) -> int:
    backend, substance = get_backend(args.backend).name, lithium_cobalt_oxide()
    seen, unseen = substance.measure("humps", STUDIED, 0), substance.measure("humps", UNSEEN, 1)
    axis = substance.axis
    print(f"Training on {STUDIED} generated LiCoO2-like spectra, unlabelled; {backend} backend")
    with progress_bar("finding bands", "step") as progress:
        model = BaselineModel.from_spectra(
            axis, seen.spectra, backend=backend, threads=args.threads, progress=progress
        )
    print("bands fitted at", ", ".join(f"{centre:.0f}" for centre in model.bands[:, 0]), "cm-1\n")
    print(model.cascade.probe(model.fields(axis, seen.spectra)), end="\n\n")
    start = time.perf_counter()
    with progress_bar("correcting", "spectrum") as progress:
        found, distances = model.assess(axis, unseen.spectra, progress=progress, force=True)
    rate, refused = UNSEEN / (time.perf_counter() - start), int((distances > 1).sum())
    error = rmse(found, unseen.baselines)
    print(f"corrected {UNSEEN:,} new spectra, {rate:,.0f} a second; {refused} judged unlike")
    panels = [
        Panel(f"RMSE {rmse(baseline, truth):.2f} counts", axis, spectrum, baseline, truth)
        for spectrum, baseline, truth in zip(
            unseen.spectra, found[:4], unseen.baselines, strict=False
        )
    ]
    title = "Generated LiCoO₂-like spectra, counts against Raman shift in cm⁻¹"
    write_overlay(args.out, panels, title)
    passed = error < GATE and refused <= 0.01 * UNSEEN
    print(f"baseline RMSE {error:.2f} counts{'' if passed else ': FAILED'}; wrote {args.out}")
    return 0 if passed else 1
