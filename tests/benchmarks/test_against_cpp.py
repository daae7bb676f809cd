"""The same jobs on the C++ wheel and on every backend, on the same cores."""

import itertools
from typing import get_args

import numpy as np
import pytest

from cascade_ref import Cascade, Conv, Pool, Readout, pack_images, presets
from cascade_ref.backends import get_backend
from cascade_ref.backends.threads import cores
from cascade_ref.sklearn import CascadeTransformer
from cascade_ref.spec.packing import Mode
from cascade_tools.studies import timeseries


def shape(dim, passes, depth, subcube):
    return presets.SYNTH.replace(
        dim=dim, T=passes, exciter={"subcube_dim": subcube}, reservoir={"history_depth": depth}
    )


def multiply_adds(c):
    """What our form of the stages needs for one sample, leaving out tanh."""
    k = c.exciter.subcube_dim
    return c.N * (
        c.dim - k + (2 ** (k + 1) - 1) * k + c.T * c.dim * (c.reservoir.history_depth + 1)
    )


BATCHES = {  # job: (config, samples)
    "synth": (presets.SYNTH, 4000),
    "mnist": (presets.MNIST, 640),
    "raman": (presets.RAMAN, 384),
    "dim 8, T 100, history 16, subcube 6": (shape(8, 100, 16, 6), 512),
    "dim 9, T 30, history 3, subcube 4": (shape(9, 30, 3, 4), 1000),
    "dim 12, T 20, history 5, subcube 2": (shape(12, 20, 5, 2), 256),
}


def mapper(twin, config, contender, x, y, through="Cascade"):
    """A function that maps x and returns the last sample's features."""
    if contender == "C++" or through == "compat":
        model = twin(config, contender)

        def collect():
            model.clear_collected()
            model.collect_batch(x, y)
            return model.last_features()

        return collect
    if through == "scikit-learn":
        estimator = CascadeTransformer(config=config, backend=contender, n_jobs=-1).fit(x[:32])
        return lambda: estimator.transform(x)[-1]
    model = Cascade(config, backend=contender)
    return lambda: model.transform(x)[-1]


def expected_features(twin, config, x, y):
    return mapper(twin, config, "C++", x[-1:], y[-1:])()


@pytest.mark.parametrize("job", BATCHES)
def test_batches(measure, twin, examples, agrees, contender, job):
    config, count = BATCHES[job]
    data = examples(config, count)
    function, check = (
        mapper(twin, config, contender, *data),
        agrees(expected_features(twin, config, *data)),
    )
    notes = {"memory": True, "multiply_adds": multiply_adds(config), "threads": cores()}
    ours = {"rounds": 2, "seconds": 0} if contender == "C++" else notes
    measure("main", f"transit + orbit, {job}", contender, function, check, count, **ours)


@pytest.mark.parametrize("through", ["C++", "Cascade", "compat", "scikit-learn"])
@pytest.mark.parametrize(("job", "count"), [("synth", 100), ("synth", 4000), ("mnist", 640)])
def test_interfaces(measure, twin, examples, agrees, fastest, job, count, through):
    config = BATCHES[job][0]
    data = examples(config, count)
    function = mapper(twin, config, "C++" if through == "C++" else fastest, *data, through)
    check = agrees(expected_features(twin, config, *data))
    measure("interfaces", f"{job}, batch of {count:,}", through, function, check, count, rounds=2)


SINGLES = {"dim 5, T 20": shape(5, 20, 4, 3), "mnist": presets.MNIST, "raman": presets.RAMAN}


@pytest.mark.parametrize("job", SINGLES)
def test_predict_one(measure, twin, examples, agrees, contender, job):
    config = SINGLES[job]
    model, field = twin(config, contender), examples(config, 1)[0][0]
    check = agrees(twin(config).predict(field))
    measure("main", f"predict one field, {job}", contender, lambda: model.predict(field), check)


def two_layers(dim, channels):
    layers = [Conv(channels), Pool(), Conv(2 * channels), Pool()]
    return presets.MNIST.replace(dim=dim, readout={"layers": layers, "batch_size": 32})


EPOCHS = {
    "synth head": (presets.SYNTH, 3840),
    "mnist head": (presets.MNIST, 4096),
    "raman head": (presets.RAMAN, 4800),
    "two tanh layers with pooling, dim 9, 6 channels": (two_layers(9, 6), 4096),
    "two tanh layers with pooling, dim 10, 16 channels": (two_layers(10, 16), 640),
}


@pytest.mark.parametrize("job", EPOCHS)
def test_epochs(measure, twin, examples, contender, job):
    config, count = EPOCHS[job]
    config = config.replace(T=1, interstage_scale=50, readout={"epochs": 2})
    x, y = examples(config, count)
    model = twin(config, contender)
    model.collect_batch(x, y)
    score = model.r2_on_collected if "raman" in job else model.accuracy_on_collected
    before = score()

    def check(_):
        assert score() > before

    rounds = 0 if job == "raman head" and contender in ("C++", "numpy") else 2  # those are long
    measure("main", f"epoch, {job}", contender, model.train, check, 2 * count, rounds=rounds)


def test_timeseries_epoch(measure, oracle, contender):
    states, values = timeseries.generate()
    x, y = states[:1024], values[:1024, None]
    if contender == "C++":
        cnn = oracle("hypercube_cnn")
        layers = [cnn.LayerSpec.conv(16, "relu"), cnn.LayerSpec.conv(16, "tanh")]
        net = cnn.HCNN.from_layers(
            layers, num_outputs=1, task=cnn.TaskType.Regression, num_threads=cores()
        )

        def epoch():
            net.train_epoch(x, y, 32, cnn.TrainParams(0.002, shuffle_seed=1))
            return np.square(net.forward_batch(x) - y).mean()
    else:
        readout = Readout(timeseries.CONFIG.replace(epochs=1), dim=10, backend=contender)

        def epoch():
            return readout.fit(x, y, resume=True).history[0].loss

    def check(loss):
        assert loss < 0.1 * y.var()

    measure("main", "epoch, time-series stack", contender, epoch, check, len(x), rounds=2)


def test_building_the_raman_stages(measure, twin, examples, agrees, contender):
    """Each build has a new seed, so nothing is remembered. All contenders get the same ones."""
    (x, y), seeds, builds = examples(presets.RAMAN, 1), itertools.count(1), 4

    def build():
        for seed in itertools.islice(seeds, builds):
            config = presets.RAMAN.replace(
                ic_seed=seed, exciter={"seed": seed}, reservoir={"seed": seed}
            )
            features = mapper(twin, config, contender, x, y)()
        return config, features

    def check(built):
        agrees(expected_features(twin, built[0], x, y))(built[1])

    job = "build the raman stages and map one field"
    measure("main", job, contender, build, check, builds, seconds=0)


SWEEP = [  # (dim, T, history, subcube, batch)
    *((dim, 20, 4, 3, 100) for dim in (5, 6, 7, 8, 10, 12)),
    *((8, 20, depth, 3, 100) for depth in (1, 64)),
    *((8, 20, 4, subcube, 100) for subcube in (1, 8)),
    (12, 20, 64, 3, 32),
    (12, 20, 4, 12, 2),
    *((dim, 20, 4, 3, count) for dim in (5, 8) for count in (1, 7, 2000)),
    (11, 20, 4, 3, 7),
    *((5, 1, 1, 1, count) for count in (1, 100)),
]


@pytest.mark.parametrize("ours", [False, True], ids=["C++", "ours"])
@pytest.mark.parametrize("case", SWEEP, ids=str)
def test_sweep(measure, twin, examples, agrees, fastest, case, ours):
    config, contender = shape(*case[:4]), fastest if ours else "C++"
    data = examples(config, case[4])
    function, check = (
        mapper(twin, config, contender, *data),
        agrees(expected_features(twin, config, *data)),
    )
    job = "dim {}, T {}, history {}, subcube {}, batch {}".format(*case)
    measure("sweep", job, contender, function, check, case[4], rounds=1, seconds=0.5)


@pytest.mark.parametrize("mode", get_args(Mode))
@pytest.mark.parametrize("contender", ["C++", "numpy"])
def test_packing(measure, oracle, agrees, rng, contender, mode):
    cnn, images = oracle("hypercube_cnn"), rng.uniform(-1, 1, (10_000, 28, 28)).astype("f4")
    their_mode = getattr(cnn.SpatialEmbedMode, mode.title().replace("_", ""))
    theirs = cnn.SpatialEmbedder(10, their_mode, -1.0).embed_batch
    function = theirs if contender == "C++" else lambda images: pack_images(images, 10, mode)
    check = agrees(theirs(images))
    measure(
        "main", f"pack an image, {mode}", contender, lambda: function(images), check, len(images)
    )


@pytest.mark.parametrize(("dim", "threads"), [(11, 1), (11, None), (14, None), (16, None)])
def test_scaling(measure, examples, agrees, fastest, dim, threads):
    """The raman preset on larger cubes, which the C++ refuses, and on one thread."""
    config = presets.RAMAN.replace(dim=dim)
    x, _ = examples(config, 256 if dim == 11 else 32)
    model = Cascade(config, backend=fastest, threads=threads)
    spec = Cascade(config, backend="numpy")
    spec.stages.calibration = model.stages.calibrated(get_backend(fastest))
    job = f"raman preset at dim {dim}, {threads or cores()} thread(s)"
    function, check = lambda: model.transform(x)[-1], agrees(spec.transform(x[-1]))
    notes = {"multiply_adds": multiply_adds(config), "threads": threads or cores()}
    measure("scaling", job, fastest, function, check, len(x), **notes)
