"""Whole jobs, start-up costs and the machine's own peak: what has no C++ twin."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits

from cascade_ref import Cascade, presets
from cascade_tools.raman import BaselineModel
from cascade_tools.raman.synthetic import lithium_cobalt_oxide, rmse
from cascade_tools.tables import read_table


def holds(condition):
    def check(result):
        assert condition(result)

    return check


@pytest.fixture
def timed(measure, fastest):
    def run(job, function, condition, **options):
        measure("times", job, fastest, function, holds(condition), **options)

    return run


@pytest.fixture
def python(tmp_path):
    """Run a new interpreter in an empty folder, and return what it printed."""

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *arguments], check=True, **options).stdout

    return run


def test_multiply_add_peak(measure):
    pytest.importorskip("numba")
    from cascade_numba.jit import REGISTER, kernel
    from cascade_numba.vectors import Index, Pointer, Sum, loop

    chains, turns = 12, 1 << 19

    @kernel
    def _peak(one: Pointer, sums: Pointer, count: Index, *, width: int):
        factor = one.load(0, width)
        totals = [Sum(sums.row(i).load(0, width)) for i in range(chains)]
        for _ in loop(count):
            for total in totals:
                total.add(factor, factor)
        for i, total in enumerate(totals):
            sums.row(i).store(0, total.value)

    def run():
        sums = np.zeros((chains, REGISTER), "f4")
        _peak(width=REGISTER)((np.ones((1, REGISTER), "f4"), sums, turns))
        return sums

    run()
    check = holds(lambda sums: (sums == turns).all())
    measure("peak", "multiply-add", "numba", run, check, chains * turns * REGISTER)


@pytest.fixture(scope="module")
def spectra():
    substance = lithium_cobalt_oxide()
    return substance.measure("humps", 10_000, 0), substance.measure("humps", 2000, 1)


@pytest.mark.parametrize("method", ["ridge", "adam"])
def test_raman_recipe(timed, fastest, spectra, method):
    train, test = spectra

    def fit(count=None, **options):
        data = train.axis, train.spectra[:count], train.baselines[:count]
        return BaselineModel.from_labelled(*data, method=method, backend=fastest, **options)

    def is_good(model):
        return rmse(model.assess(test.axis, test.spectra, force=True)[0], test.baselines) < 5

    fit(100, **({"epochs": 1} if method == "adam" else {}))
    job = {"ridge": "by ridge", "adam": "by 60 epochs of Adam"}[method]
    timed(f"fit the raman preset to 10,000 spectra {job}", fit, is_good, rounds=0, memory=True)


def test_unlabelled_raman(timed, spectra):
    seen = spectra[0].axis, spectra[0].spectra[:200]
    timed(
        "`BaselineModel.from_spectra`, 200 spectra of 2,048 points",
        lambda: BaselineModel.from_spectra(*seen),
        lambda model: rmse(model.predict(*seen), spectra[0].baselines[:200]) < 3,
        memory=True,
    )


def test_correcting_spectra(timed, spectra):
    train, test = spectra
    model = BaselineModel.from_spectra(train.axis, train.spectra[:200])
    timed(
        "correct 2,000 such spectra",
        lambda: model.assess(test.axis, test.spectra, force=True)[0],
        lambda found: rmse(found, test.baselines) < 3,
        memory=True,
    )


def test_loading(timed, tmp_path):
    model = Cascade(presets.RAMAN)
    model.readout.initialise()
    model.save(tmp_path / "raman.npz")
    timed(
        "load a saved raman preset",
        lambda: Cascade.load(tmp_path / "raman.npz"),
        lambda loaded: (loaded.readout.weights == model.readout.weights).all(),
        memory=True,
    )


@pytest.mark.parametrize("copies", [1, 10, 100])
def test_automatic_fit(timed, fastest, rng, copies):
    digits, labels = load_digits(return_X_y=True)
    noisy = (digits + rng.normal(0, 2, digits.shape) * (digits > 0) for _ in range(copies - 1))
    X, y = np.concatenate([digits, *noisy]), np.tile(labels, copies)
    timed(
        f"`Cascade().fit` on {len(X):,} digits of 64 pixels",
        lambda: Cascade(backend=fastest).fit(X, y),
        lambda model: model.score(digits, labels) > 0.98,
        memory=True,
        rounds=3 if copies == 1 else 0,
    )


def test_samples_on_disk(timed, fastest, examples, tmp_path):
    model, block = Cascade(presets.MNIST, backend=fastest), examples(presets.MNIST, 1000)[0]
    paths, expected = (tmp_path / "x.npy", tmp_path / "y.npy"), model.transform(block)
    x, y = (np.lib.format.open_memmap(p, "w+", "f4", (200_000, block.shape[1])) for p in paths)
    x.reshape(-1, *block.shape)[:] = block
    x.flush()
    timed(
        "transform 200,000 mnist fields between memory maps",
        lambda: model.transform(x, out=y),
        lambda out: np.allclose(out[-1000:], expected, atol=1e-6),
        rounds=0,
        memory=True,
    )
    for path in paths:
        path.unlink()


def write_table(path, values, labels):
    header = ",".join([*(f"x{j}" for j in range(values.shape[1])), "label"])
    np.savetxt(path, np.c_[values, labels], "%.6g", ",", header=header, comments="")


@pytest.mark.parametrize(("rows", "columns"), [(100_000, 100), (2_000_000, 4)])
def test_reading_text(timed, rng, tmp_path, rows, columns):
    values = rng.normal(size=(rows, columns))
    write_table(tmp_path / "x.csv", values, np.zeros(rows))
    size = (tmp_path / "x.csv").stat().st_size / 1e6
    timed(
        f"read a CSV of {rows:,} × {columns} numbers, {size:.0f} MB",
        lambda: read_table(tmp_path / "x.csv").numbers(range(columns)),
        lambda found: np.allclose(found, values, rtol=1e-5),
        rounds=1,
    )


FIRST_CALL = """
import numpy as np
from cascade_ref import Cascade, presets
print(Cascade(presets.MNIST).transform(np.ones((16, 1024))).shape)
"""
CASCADE = "-m", "cascade_tools"
PROCESSES = {  # job: (the interpreter's arguments, what it prints)
    "`import cascade_ref`": (("-c", "import cascade_ref; print(cascade_ref)"), "module"),
    "`cascade --help`": ((*CASCADE, "--help"), "usage"),
    "map 16 mnist fields": (("-c", FIRST_CALL), "(16, 1024)"),
    "`cascade demo`": ((*CASCADE, "demo"), "baseline RMSE"),
    "`cascade fit` on digits": ((*CASCADE, "fit", "x.csv", "--target", "label"), "bypass"),
    "`cascade predict` on digits": ((*CASCADE, "predict", "model.npz", "x.csv"), "\n9\n"),
}


@pytest.mark.parametrize(
    ("job", "cold"),
    [(job, False) for job in PROCESSES] + [(job, True) for job in list(PROCESSES)[2:5]],
)
def test_new_processes(timed, python, tmp_path, job, cold):
    (arguments, printed), turns = PROCESSES[job], itertools.count()
    write_table(tmp_path / "x.csv", *load_digits(return_X_y=True))
    if "model.npz" in arguments:
        python(*CASCADE, "fit", "x.csv", "--target", "label", "--holdout", "0", "-o", "model.npz")
    timed(
        f"new process{', compiling' * cold}: {job}",
        lambda: python(*arguments, NUMBA_CACHE_DIR=f"cache-{next(turns) * cold}"),
        lambda output: printed in output,
        rounds=0 if cold else 2,
        seconds=0,
    )
