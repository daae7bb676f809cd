"""Score `Cascade()` on tables, beside its bypass arm, a linear model and an RBF SVM.

    python tools/table_study.py [--set public|tuning|fresh|large] [--only WORD] [--method cnn]
    python tools/table_study.py --cost COPIES

Every arm sees the same five folds. The automatic settings were tuned on the tuning set alone.
The public tables ship with scikit-learn, whose documentation credits their authors.
"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn import datasets, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from cascade_ref import Cascade

MARGIN = 0.02
Table: TypeAlias = tuple[np.ndarray, np.ndarray]  # y is float for regression, integer for classes
Maker: TypeAlias = Callable[..., Table]  # takes random_state


def columns(rng: np.random.Generator, rows: int, width: int, kind: str) -> np.ndarray:
    shape = (rows, width)
    if kind == "heavy":
        return np.where(np.arange(width) % 2, rng.standard_t(2, shape), rng.lognormal(0, 1, shape))
    if kind == "sparse":
        return (rng.random(shape) < np.geomspace(0.3, 0.003, width)).astype(float)
    if kind == "one-hot":
        levels = rng.choice(10, (rows, width // 10), p=np.arange(1, 11) / 55)
        return np.eye(10)[levels].reshape(shape)
    if kind == "factors":
        return rng.normal(size=(rows, 8)) @ rng.normal(size=(8, width)) + 2 * rng.normal(size=shape)
    return rng.normal(size=shape)


def linear(
    rows: int, width: int, noise: float, kind: str = "normal", *, classes: int = 0,
    outputs: int = 1, used: int | None = None, random_state: int,
) -> Table:  # fmt: skip
    """Linear values plus noise, or with `classes` the index of the largest of them."""
    rng = np.random.default_rng(random_state)
    X = columns(rng, rows, width, kind)
    y = X[:, :used] @ rng.normal(size=(used or width, classes or outputs))
    y = (y - y.mean(axis=0)) / y.std(axis=0) + noise * rng.normal(size=y.shape)
    return X, y.argmax(axis=1) if classes else y.squeeze()


def shaped(
    rule: Callable[[np.ndarray], np.ndarray], rows: int, width: int, noise: float = 0,
    kind: str = "normal", *, random_state: int,
) -> Table:  # fmt: skip
    """Classes if `rule` gives booleans; otherwise its values plus noise."""
    rng = np.random.default_rng(random_state)
    X = columns(rng, rows, width, kind)
    y = rule(X)
    return X, y.astype(int) if y.dtype == bool else y + noise * rng.normal(size=y.shape)


def clusters(rows: int, width: int, used: int, classes: int, each: int, **more: Any) -> Maker:
    return partial(
        datasets.make_classification, rows, width, n_informative=used, n_redundant=0,
        n_classes=classes, n_clusters_per_class=each, **more,
    )  # fmt: skip


def awkward(rows: int, *, random_state: int) -> Table:
    """Friedman 1 with huge offsets, units far apart, and constant columns."""
    X, y = datasets.make_friedman1(rows, noise=1, random_state=random_state)
    return np.c_[X * np.logspace(-3, 6, 10) + 1e9, np.full((rows, 20), 7.0)], y + 1e9


def generated(size: float) -> dict[str, Maker]:
    """One table of each kind. `size` stretches the rows and columns."""

    def n(count: int) -> int:
        return round(count * size)

    d = datasets
    return {
        "tiny, classes": clusters(30, n(4), 3, 2, 1),
        "tiny, values": partial(linear, 30, n(4), 0.4),
        "one column, wave": partial(shaped, lambda x: np.sin(4 * x[:, 0]), n(300), 1, 0.2),
        "one column, bands": partial(shaped, lambda x: np.sin(3 * x[:, 0]) > 0, n(300), 1),
        "wide, classes": clusters(n(150), n(500), 40, 2, 1, class_sep=2),
        "wide, factors": partial(linear, n(100), n(3000), 0.3, "factors"),
        "wide, linear": partial(linear, n(500), n(300), 0.2),
        "noise columns, classes": clusters(n(500), n(100), 5, 2, 2),
        "noise columns, values": partial(d.make_friedman1, n(500), n(60), noise=1),
        "noisy, classes": clusters(n(500), n(12), 6, 2, 2, flip_y=0.4),
        "noisy, values": partial(linear, n(300), n(15), 2),
        "exactly linear, values": partial(linear, n(200), n(40), 0),
        "exactly linear, classes": partial(linear, n(600), n(20), 0, classes=2),
        "linear, 8 classes": partial(linear, n(800), n(10), 0.1, classes=8),
        "moons": partial(d.make_moons, n(300), noise=0.25),
        "circles": partial(d.make_circles, n(300), noise=0.12, factor=0.6),
        "XOR": partial(shaped, lambda x: x[:, 0] * x[:, 1] > 0, n(500), n(6)),
        "Friedman 1": partial(d.make_friedman1, n(500), noise=1),
        "Friedman 2": partial(d.make_friedman2, n(300), noise=100),
        "Friedman 3": partial(d.make_friedman3, n(300), noise=0.1),
        "spheres": partial(d.make_gaussian_quantiles, n_samples=n(800), n_features=n(10)),
        "spheres, many columns": partial(
            d.make_gaussian_quantiles, n_samples=n(800), n_features=n(40), n_classes=2
        ),
        "clusters": clusters(n(800), n(20), n(12), 4, 3),
        "clusters, many columns": clusters(n(800), n(40), n(30), 2, 4),
        "imbalanced": clusters(n(800), n(15), 8, 3, 1, weights=[0.88, 0.09]),
        "26 classes": partial(d.make_blobs, n(800), n(6), centers=26, cluster_std=3),
        "40 classes, wide": partial(d.make_blobs, n(320), n(200), centers=40, cluster_std=16),
        "heavy tails, values": partial(linear, n(400), n(10), 0.2, "heavy"),
        "heavy tails, classes": partial(linear, n(500), n(10), 0.1, "heavy", classes=3),
        "one-hot": partial(linear, n(600), 10 * n(6), 0.3, "one-hot", classes=2),
        "sparse": partial(linear, n(600), n(150), 0.3, "sparse"),
        "offsets and constants": partial(awkward, n(400)),
        "5 outputs": partial(linear, n(300), n(12), 0.5, outputs=5, used=6),
    }


def tables(name: str) -> dict[str, Callable[[], Table]]:
    if name == "public":
        names = ("digits", "wine", "breast_cancer", "iris", "diabetes")
        return {n: partial(getattr(datasets, f"load_{n}"), return_X_y=True) for n in names}
    large: dict[str, Maker] = {
        "clusters": clusters(5000, 30, 20, 5, 3),
        "Friedman 1": partial(datasets.make_friedman1, 20_000, noise=1),
        "clusters, 20,000": clusters(20_000, 20, 12, 3, 4),
    }
    makers = large if name == "large" else generated(1 if name == "tuning" else 1.3)
    first = 0 if name == "tuning" else 1000
    return {n: partial(make, random_state=first + i) for i, (n, make) in enumerate(makers.items())}


def peers(y: np.ndarray) -> dict[str, Any]:
    """Both see standardised columns, and the SVM standardised targets too."""
    pair = LogisticRegression(max_iter=2000), SVC()
    if y.dtype.kind == "f":
        svr = SVR() if y.ndim == 1 else MultiOutputRegressor(SVR())
        scaled = TransformedTargetRegressor(svr, transformer=StandardScaler(), check_inverse=False)
        pair = RidgeCV(np.logspace(-3, 4, 15)), scaled
    return {
        n: make_pipeline(StandardScaler(), m) for n, m in zip(("linear", "SVM"), pair, strict=True)
    }


def calibration_error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """The gap between confidence and accuracy, averaged over ten bins of confidence."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
    return float(np.abs(gaps).sum() / len(y))


def compare(X: np.ndarray, y: np.ndarray, method: str = "ridge", folds: int = 5) -> dict[str, Any]:
    """Each arm's mean score over the first `folds` of five, and its probabilities' quality."""
    classify, readout = y.dtype.kind != "f", {"method": method}
    arms = peers(y) | {
        "bypass": Cascade(settings={"stages": "bypass", "readout": readout}),
        "cascade": Cascade(settings={"readout": readout}),
    }
    splitter = (StratifiedKFold if classify else KFold)(5, shuffle=True, random_state=0)
    splits = list(splitter.split(X, y))[:folds]
    held, result = y[np.concatenate([test for _, test in splits])], {}
    for name, model in arms.items():
        scores, probabilities = [], []
        for train, test in splits:
            scores.append(model.fit(X[train], y[train]).score(X[test], y[test]))
            if classify and name in ("linear", "cascade"):
                probabilities.append(model.predict_proba(X[test]))
        result[name] = float(np.mean(scores))
        if probabilities:
            joined = np.concatenate(probabilities)
            result[f"{name} log loss"] = metrics.log_loss(held, joined)
            result[f"{name} calibration"] = calibration_error(joined, held)
    return result


def cost(copies: int) -> str:
    """The time and peak memory of a warm fit to `copies` of digits, each but one with noise."""
    X, y = datasets.load_digits(return_X_y=True)
    Cascade().fit(X, y)
    rng = np.random.default_rng(0)
    X = np.concatenate([X, *(X + rng.normal(0, 2, X.shape) * (X > 0) for _ in range(copies - 1))])
    wall, cpu = time.perf_counter(), time.process_time()
    model = Cascade().fit(X, np.tile(y, copies))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts KiB
    return f"{len(X):,} rows, {model}: {wall:.2f} s, {cpu:.2f} s of CPU, peak {peak:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--set", default="public", choices=("public", "tuning", "fresh", "large"))
    parser.add_argument("--only", default="", help="tables whose name holds this text")
    parser.add_argument("--method", default="ridge", choices=("ridge", "cnn"))
    parser.add_argument("--folds", type=int, default=5, choices=range(1, 6), help="folds to run")
    parser.add_argument("--cost", type=int, metavar="COPIES", help="time a fit to copies of digits")
    arguments = parser.parse_args()
    if arguments.cost:
        print(cost(arguments.cost))
        return
    print("| table | size | linear | SVM | bypass | cascade | log loss | calibration error |")
    print("|---" * 8 + "|")
    for name, make in tables(arguments.set).items():
        if arguments.only in name:
            X, y = make()
            print(_line(name, X, compare(X, y, arguments.method, arguments.folds)), flush=True)


def _line(name: str, X: np.ndarray, result: dict[str, Any]) -> str:
    cells = [name, f"{X.shape[0]:,} × {X.shape[1]:,}"]
    cells += [f"{result[arm]:.3f}" for arm in ("linear", "SVM", "bypass", "cascade")]
    cells[-1] += " **miss**" * (result["cascade"] < max(result["linear"], result["SVM"]) - MARGIN)
    for measure in ("log loss", "calibration"):
        ours, theirs = (result.get(f"{arm} {measure}") for arm in ("cascade", "linear"))
        cells.append("" if ours is None else f"{ours:.3f} ({theirs:.3f})")
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
