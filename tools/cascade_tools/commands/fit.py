"""`cascade fit DATA --target COLUMN -o MODEL`"""

import argparse
import contextlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cascade_ref import Cascade, ReadoutConfig
from cascade_ref.storage.files import replacing

from ..console import epoch_bar, progress_bar, text_table
from ..tables.writing import refuse_overwriting
from . import options
from .samples import Samples

MIN_HELD_OUT = 2  # R² needs two


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser, required=True)
    parser.add_argument("-o", "--out", metavar="MODEL", help="where to save the model (.npz)")
    parser.add_argument("--save-config", metavar="JSON", help="where to write the config in use")
    parser.add_argument("--task", choices=("classification", "regression"), help="default: guess")
    parser.add_argument(
        "--holdout",
        type=_share,
        default=0.2,
        metavar="SHARE",
        help="the share of rows to score on (default: 0.2); 0 skips the scores",
    )
    options.add_data_options(parser)


def _share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= 0.5:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 0.5, got {text!r}")


def run(args: argparse.Namespace) -> int:
    refuse_overwriting([args.out, args.save_config], options.input_paths(args))
    with contextlib.ExitStack() as stack:  # entered first, so that a bad path costs no training
        model_path = args.out and stack.enter_context(replacing(args.out))
        config_path = args.save_config and stack.enter_context(replacing(args.save_config))
        model, report = _train(args)
        if model_path:
            model.save(model_path)
        if config_path:
            config_path.write_text(json.dumps(report["config"], indent=2) + "\n")
    print(json.dumps(report, indent=2) if args.json else _describe(report))
    return 0


def _train(args: argparse.Namespace) -> tuple[Cascade, dict[str, Any]]:
    recipe, data = options.Recipe.read(args.config), options.open_data(args)
    if data.count < 2:
        raise ValueError(f"{args.data} has one row of data, and training needs two or more")
    unused = options.unused_columns(args, data)
    y, task = data.targets(args.target, args.task or recipe.readout.get("task"))
    samples = data.features(unused, skip_ids=True)
    fit = partial(_fit, samples, recipe.readout.get("epochs", ReadoutConfig().epochs))
    model = fit(y, recipe.model(args, {"task": task}), "training")
    found = model.readout.config.task
    new = partial(recipe.model, args, {"task": found})
    if task is None and found == "classification":
        labels, _ = data.targets(args.target, found)
        if labels.dtype != y.dtype:  # the values turned out to be labels, which keep their spelling
            y, model = labels, fit(labels, new(), "training")
    assert model.config is not None
    held = _held_out_rows(y, found == "classification", args.holdout)
    return model, {
        "task": found,
        "rows": len(samples),
        "features": len(samples.columns),
        "classes": None if model.classes is None else model.classes.tolist(),
        "held_out": _scores(new, fit, samples, y, held) if len(held) >= MIN_HELD_OUT else None,
        "backend": model.backend,
        "model": args.out,
        "config": model.config.to_dict(),
    }


def _fit(
    samples: Samples,
    epochs: int,
    y: np.ndarray,
    model: Cascade,
    label: str,
    index: np.ndarray | None = None,
) -> Cascade:
    rows, y = samples.rows(model.backend, index), y if index is None else y[index]
    with progress_bar(label) as progress, epoch_bar(label, epochs) as callback:
        return model.fit(rows, y, progress=progress, callback=callback)


def _held_out_rows(y: np.ndarray, by_class: bool, share: float) -> np.ndarray:
    """A fixed random share of the rows: of each class alike, and never a class's only row."""
    order = np.random.default_rng(0).permutation(len(y))
    groups = np.unique(y.ravel(), return_inverse=True)[1] if by_class else np.zeros(len(y), int)
    order = order[np.argsort(groups[order], kind="stable")]
    due = np.diff(np.floor(np.arange(len(y) + 1) * share + 0.5)) > 0
    due[np.bincount(groups)[groups[order]] == 1] = False
    return np.sort(order[due])


def _scores(
    new: Callable[..., Cascade],
    fit: Callable[..., Cascade],
    samples: Samples,
    y: np.ndarray,
    held: np.ndarray,
) -> dict[str, Any]:
    """Both arms start afresh, so that neither the scaling nor the config has seen a held row."""
    train, arms = (
        np.delete(np.arange(len(y)), held),
        {"cascade": new(), "bypass": new(stages="bypass")},
    )
    scores = {
        name: fit(y, model, f"scoring {name}", train).score(
            samples.rows(model.backend, held), y[held]
        )
        for name, model in arms.items()
    }
    config = arms["cascade"].config
    assert config is not None
    metric = "accuracy" if config.readout.task == "classification" else "r2"
    return {"metric": metric, "rows": len(held), "stages": config.stages, **scores}


def _describe(report: dict[str, Any]) -> str:
    config, held, task = report["config"], report["held_out"], report["task"]
    classes = f", {len(report['classes'])} classes" if report["classes"] else ""
    lines = [
        f"{task}: {report['rows']} rows, {report['features']} features{classes}",
        f"dim {config['dim']}, stages {config['stages']}, "
        f"{config['readout']['method']} readout, {report['backend']} backend",
    ]
    if held:
        metric = "R^2" if held["metric"] == "r2" else held["metric"]
        first = "the model (bypass too)" if held["stages"] == "bypass" else held["stages"]
        names = {"cascade": first, "bypass": "bypass (the readout alone)"}
        rows = [(name, f"{held[key]:.3f}") for key, name in names.items()]
        lines += ["", text_table((f"on {held['rows']} held-out rows", metric), rows), ""]
    else:
        lines.append("no rows were held out, so there is no score")
    if report["model"]:
        lines.append(f"wrote {report['model']}, trained on all {report['rows']} rows")
    else:
        lines.append("no model was saved: give -o model.npz to keep it")
    return "\n".join(lines)
