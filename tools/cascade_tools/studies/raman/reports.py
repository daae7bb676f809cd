"""The raman study's parts, each as a StudyReport."""

import argparse
import itertools
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from cascade_ref.spec.stages import Order

from ...console import epoch_bar, progress_bar, text_table
from ...plots import log_y
from ...raman import BaselineModel, correct_all, read_spectra
from ...raman.labelled import Labelled
from ...raman.opinion import Peer
from ...raman.synthetic import lithium_cobalt_oxide, rmse
from ..report import StudyReport
from . import exams

NOISE = (0, 20, 60)  # counts, on top of each spectrum's own
MAP_SPECTRA, MAP_POINTS, REPEATS = 2000, (400, 1024, 2048), 3
TARGET = 0.5  # of the best peer's RMSE
OURS = "The spectra come from this project's own generator, not from the published LCOHard set."


def _noisy(sample: Labelled, sigma: float, seed: int) -> Labelled:
    noise = np.random.default_rng([5, seed]).normal(0, sigma, sample.spectra.shape)
    return replace(sample, spectra=sample.spectra + noise)


def arms(args: argparse.Namespace) -> StudyReport:
    """The published task: labelled spectra of one material, on the raman preset."""
    points, count, epochs = (128, 400, 4) if args.quick else (2048, 10_000, 60)
    count, epochs = args.samples or count, args.epochs or epochs
    substance = lithium_cobalt_oxide(points)
    train = substance.measure("humps", count, args.seed)
    test = substance.measure("humps", max(count // 5, 1), args.seed + 1)
    tests = [_noisy(test, sigma, 0) for sigma in NOISE]
    sets = {"ridge": train, "ridge, noisy": _noisy(train, NOISE[1], 1), "adam": train}
    rows: dict[str, Any] = {}
    for (recipe, sample), arm in itertools.product(sets.items(), get_args(Order)):
        name, start = f"{arm}, {recipe}", time.perf_counter()
        own = epochs if recipe == "adam" else None
        options = {"method": recipe.partition(",")[0], "epochs": own, "stages": arm}
        with epoch_bar(name, own) as callback:
            model = BaselineModel.from_labelled(
                sample.axis,
                sample.spectra,
                sample.baselines,
                callback=callback,
                **options,
                **_machine(args),
            )
        seconds = time.perf_counter() - start
        errors = [rmse(model.assess(t.axis, t.spectra, force=True)[0], t.baselines) for t in tests]
        rows[name] = {"rmse": errors, "fit_seconds": round(seconds, 1)}
        print(f"{name}: fitted in {seconds:.1f} s, RMSE {errors[0]:.2f}", flush=True)
    notes = [OURS, f"The noisy ridge arms were trained with σ = {NOISE[1]} added."]
    rows["best pybaselines"] = _peer_row(tests, args.quick)
    notes.append("pybaselines, tuned at each σ: " + "; ".join(rows["best pybaselines"]["peers"]))
    cells = [
        [n, *(f"{e:.2f}" for e in r["rmse"]), r.get("fit_seconds", "")] for n, r in rows.items()
    ]
    table = text_table(["RMSE, counts", *(f"σ = {sigma}" for sigma in NOISE), "fit, s"], cells)
    results = {"samples": count, "epochs": epochs, "added_noise": NOISE, "arms": rows}
    return StudyReport(
        "\n".join([table, *notes]), results, lambda f: _draw_arms(f, rows), size=(11, 4)
    )


def _machine(args: argparse.Namespace) -> dict[str, Any]:
    return {"backend": args.backend, "threads": args.threads}


def _peer_row(tests: list[Labelled], quick: bool) -> dict[str, Any]:
    count, methods = (10, ("arpls", "imodpoly")) if quick else (100, None)
    some = [Labelled(t.axis, t.spectra[:count], t.baselines[:count]) for t in tests]
    tuned = [exams.tuned_peer(sample, methods) for sample in some]
    return {"rmse": [e for _, e in tuned], "peers": [str(p) for p, _ in tuned], "spectra": count}


def _draw_arms(figure: Any, rows: dict[str, Any]) -> None:
    recipes = ("adam", "ridge", "ridge, noisy")
    for axes, recipe in zip(figure.subplots(1, 3, sharey=True), recipes, strict=True):
        for arm in get_args(Order):
            axes.plot(NOISE, rows[f"{arm}, {recipe}"]["rmse"], "o-", label=arm)
        if peer := rows.get("best pybaselines"):
            axes.plot(NOISE, peer["rmse"], "k--", label="best pybaselines")
        log_y(axes)
        axes.set(title=recipe, xlabel="added noise σ, counts")
    figure.axes[0].set_ylabel("baseline RMSE, counts")
    figure.axes[0].legend()


def unlabelled(args: argparse.Namespace) -> StudyReport:
    """The band fit on generated materials. It fails if it misses the target."""
    cases, rows = list(exams.cases(args.seed))[: 1 if args.quick else None], []
    with progress_bar("materials", "material") as progress:
        for case in cases:
            rows.append(exams.generated(*case, **_machine(args)))
            progress(len(rows), len(cases))
    names = [f"{row['shape']}, {row['family']}" for row in rows]
    ratios = {
        "band fit": _ratios(rows, "band fit", "peer"),
        "cascade taught by it": _ratios(rows, "cascade", "peer"),
        "one spectrum alone": _ratios(rows, "alone", "peer_alone"),
    }
    summary = [
        [name, f"{_typical(r):.2f}", f"{r.max():.2f}", (r <= TARGET).sum(), (r > 1).sum()]
        for name, r in ratios.items()
    ]
    header = ["RMSE over the best peer's", "geometric mean", "worst", f"at most {TARGET}", "lost"]
    tables = [
        _comparison("RMSE, counts", names, rows, ("band fit", "cascade", "peer")),
        text_table(header, summary),
        _refusals(rows),
    ]
    passed = _typical(ratios["band fit"]) <= TARGET
    return _against_peers("\n\n".join(tables), names, rows, "RMSE, counts", passed)


def _ratios(rows: list[dict[str, Any]], ours: str, theirs: str) -> np.ndarray:
    return np.array([row[ours] / max(row[theirs], 1e-12) for row in rows])


def _typical(ratios: np.ndarray) -> float:
    return float(np.exp(np.log(ratios).mean()))


def _comparison(title: str, names: list[str], rows: list[Any], keys: tuple[str, ...]) -> str:
    cells = [
        [name, *(f"{row[key]:.2f}" for key in keys), row["peer_setting"]]
        for name, row in zip(names, rows, strict=True)
    ]
    return text_table([title, *keys, "the best peer"], cells)


def _refusals(rows: list[dict[str, Any]]) -> str:
    cells = []
    for name in rows[0]["shown"]:
        count, refused, error = np.sum([list(row["shown"][name].values()) for row in rows], axis=0)
        rest = f"{np.sqrt(error / (count - refused)):.2f}" if refused < count else ""
        cells.append([name, int(count), int(refused), rest])
    return text_table(
        ["the trained model is shown", "spectra", "refused", "RMSE of the rest"], cells
    )


def measured(args: argparse.Namespace) -> StudyReport:
    """Known backgrounds added to the first spectrum of each of the user's files."""
    sources = [_source(text) for text in args.measured]
    spectra, rows = [read_spectra(*source) for source in sources], []
    with progress_bar("files", "file") as progress:
        for seed, (axis, values) in enumerate(spectra, args.seed):
            rows.append(exams.measured(axis, values[0], seed))
            progress(len(rows), len(spectra))
    names, unit = [Path(path).name for path, *_ in sources], "RMSE, % of the added background"
    keys, texts = ("band fit", "arpls", "peer"), [unit]
    for trial in exams.TRIALS:
        scores = [row[trial] for row in rows]
        medians = ", ".join(f"{key} {np.median([s[key] for s in scores]):.2f}" for key in keys)
        texts.append(f"{_comparison(f'adding {trial}', names, scores, keys)}\nmedians: {medians}")
    report = _against_peers("\n\n".join(texts), names, scores, unit, passed=True)
    return replace(report, results={"files": names, "cases": rows})


def speed(args: argparse.Namespace) -> StudyReport:
    """Fitting and correcting a map, beside arPLS at its defaults. It fails if it is slower."""
    count, rows = MAP_SPECTRA // 10 if args.quick else MAP_SPECTRA, []
    methods = partial(correct_all, series=True), Peer("arpls", {}).baselines
    for points in MAP_POINTS:
        sample = lithium_cobalt_oxide(points).measure("humps", count, args.seed)
        runs = [partial(method, sample.axis, sample.spectra) for method in methods]
        rows.append([points, *(min(timeit.repeat(run, number=1, repeat=REPEATS)) for run in runs)])
    header = [f"points in each of {count:,} spectra", "band fit, s", "arPLS, s"]
    table = text_table(header, [[n, f"{ours:.2f}", f"{theirs:.2f}"] for n, ours, theirs in rows])

    def draw(figure: Any) -> None:
        axes = figure.subplots()
        axes.plot(MAP_POINTS, np.array(rows)[:, 1:], "o-", label=header[1:])
        axes.set(xlabel=header[0], ylabel="seconds")
        axes.legend()

    passed = args.quick or all(ours < theirs for _, ours, theirs in rows)
    return StudyReport(table, {"columns": header, "rows": rows}, draw, passed)


def _source(text: str) -> tuple[str, str | None, str | None]:
    if Path(text).exists() or text.count(":") < 2:
        return text, None, None
    path, x, y = text.rsplit(":", 2)
    return path, x, y


def _against_peers(
    text: str, names: list[str], rows: list[Any], unit: str, passed: bool
) -> StudyReport:
    def draw(figure: Any) -> None:
        axes = figure.subplots()
        for key, label in (("peer", "best pybaselines, tuned"), ("band fit", "band fit")):
            axes.plot([row[key] for row in rows], "o", label=label)
        log_y(axes)
        axes.set_xticks(range(len(names)), names, rotation=60, ha="right", fontsize=8)
        axes.set_ylabel(unit)
        axes.legend()

    cases = [{"name": name} | row for name, row in zip(names, rows, strict=True)]
    return StudyReport(text, {"cases": cases}, draw, passed, (8, 5.5))
