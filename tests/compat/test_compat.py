import inspect
import pickle

import numpy as np
import pytest

import cascade_ref
from cascade_ref.compat import Cascade

SMALL = {"exciter_subcube_dim": 3, "T": 4, "history_depth": 2, "readout_epochs": 3}
LIVELY = SMALL | {
    "exciter_input_scaling": 1.0,
    "exciter_weight_scaling": 0.5,
    "reservoir_input_scaling": 1.0,
    "readout_conv_channels": 2,
}
CLASSES = LIVELY | {"readout_task": "classification", "readout_num_outputs": 3}
X = np.random.default_rng(0).uniform(-1, 1, (21, 32)).astype("f4")
Y = np.arange(21) % 3


@pytest.fixture
def original(oracle):
    return oracle("hypercube_cascade").Cascade


def weights(model):
    return model.__getstate__()["readout_state"]["weights"]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


def test_it_has_every_keyword_default_method_and_property(original):
    def shape(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.name != "backend"]

    ours, theirs = Cascade(6), original(6)
    assert repr(ours) == repr(theirs)
    for name in ["__init__", *(name for name in dir(original) if not name.startswith("_"))]:
        if callable(expected := getattr(theirs, name)):
            assert shape(getattr(ours, name)) == shape(expected), name
        else:
            rounded = pytest.approx(expected, rel=1e-6) if type(expected) is float else expected
            assert getattr(ours, name) == rounded, name
            assert type(getattr(ours, name)) is type(expected), name


def random_keywords(rng, dim):
    return {
        "T": int(rng.integers(1, 40)),
        "interstage_scale": rng.uniform(0.5, 3),
        "readout_scale": rng.uniform(0.5, 2),
        **{
            f"{n}_seed": int(rng.integers(2**64, dtype="u8"))
            for n in ("ic", "exciter", "reservoir")
        },
        "readout_seed": int(rng.integers(2**40)),
        "exciter_input_scaling": rng.uniform(0.1, 2),
        "exciter_weight_scaling": rng.uniform(0.3, 0.8),
        "exciter_subcube_dim": int(rng.integers(1, dim)),
        "spectral_radius": rng.uniform(0.3, 1),
        "reservoir_input_scaling": rng.uniform(0.3, 2),
        "leak_rate": rng.choice([1, rng.uniform(0.3, 1)]),
        "history_depth": int(rng.integers(1, 9)),
        "bias_scaling": rng.uniform(0, 0.3),
        "readout_num_outputs": 3,
        "readout_task": str(rng.choice(["regression", "classification"])),
        "readout_num_layers": int(rng.integers(0, 3)),
        "readout_conv_channels": int(rng.integers(1, 4)),
        "readout_epochs": int(rng.integers(1, 8)),
        "readout_batch_size": int(rng.integers(1, 40)),
        "readout_lr_decay_epochs": int(rng.integers(0, 5)),
        "readout_weight_decay": rng.choice([0, 0.1]),
        "readout_activation": str(rng.choice(["tanh", "relu", "leaky_relu", "none"])),
        "readout_restore_best_epoch": bool(rng.integers(2)),
        "readout_best_epoch_holdout_frac": rng.choice([0, 0.3]),
        "readout_use_pooling": bool(rng.integers(2)),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "seed"), [*(("numpy", s) for s in range(24)), *(("auto", s) for s in range(3))]
)
def test_random_configs_give_the_originals_numbers(original, backend, seed):
    rng = np.random.default_rng(seed)
    dim = int(rng.integers(5, 8))
    keywords = random_keywords(rng, dim)
    ours, theirs = Cascade(dim, **keywords, backend=backend), original(dim, **keywords)
    x = rng.uniform(-1, 1, (37, 1 << dim))
    classify = keywords["readout_task"] == "classification"
    y = rng.integers(0, 3, 37) if classify else rng.normal(size=(37, 3))
    close(ours.predict(x[0]), theirs.predict(x[0]))
    for model in (ours, theirs):
        model.collect(x[0], y[0])
        model.fit(x[1:].ravel(), y[1:].ravel(), clear=False).train()
    for name in ("last_exciter", "last_interstage", "last_reservoir", "last_features"):
        close(getattr(ours, name)(), getattr(theirs, name)())
    close(weights(ours), weights(theirs))
    assert (ours.readout_best_epoch, ours.num_collected) == (theirs.readout_best_epoch, 37)
    score = "accuracy" if classify else "r2"
    assert getattr(ours, score)(x, y) == pytest.approx(getattr(theirs, score)(x, y), abs=1e-5)
    assert getattr(ours, f"{score}_on_collected")() == pytest.approx(getattr(ours, score)(x, y))


@pytest.mark.parametrize("mode", ["eval", "resume_train"])
def test_training_goes_on_from_a_readout_file_as_the_originals_does(original, tmp_path, mode):
    ours, theirs = (make(5, **CLASSES).fit(X, Y) for make in (Cascade, original))
    for model in (ours, theirs):
        model.save_readout_hcnn_model(tmp_path / "readout")
        model.fit(X, Y).load_readout_hcnn_model(tmp_path / "readout", mode=mode)
        model.train()
    close(weights(ours), weights(theirs))


@pytest.mark.parametrize(
    ("mistake", "kind", "phrase"),
    [
        (lambda c: c(4), ValueError, "dim must be"),
        (lambda c: c(13), ValueError, "dim must be"),
        (lambda c: c(5.0), ValueError, "integer"),
        (lambda c: c(5), ValueError, "exciter_subcube_dim"),
        (lambda c: c(6, readout_task="both"), ValueError, "readout_task"),
        (lambda c: c(6, readout_activation="elu"), ValueError, "readout_activation"),
        (lambda c: c(6, T=0), ValueError, "T must be"),
        (lambda c: c(6, T=2.5), TypeError, "T"),
        (lambda c: c(6, ic_seed=-1), TypeError, "ic_seed"),
        (lambda c: c(6, leak_rate=0), ValueError, "leak_rate"),
        (lambda c: c(6, history_depth=65), ValueError, "history_depth"),
        (lambda c: c(6, readout_num_layers=5), ValueError, "num_layers"),
        (lambda c: c(5, **CLASSES).run(X[0, :9]), ValueError, "must equal N"),
        (lambda c: c(5, **CLASSES).fit(X[:, :9], Y), ValueError, "must equal N"),
        (lambda c: c(5, **CLASSES).fit(X, Y[:9]), ValueError, "must equal"),
        (lambda c: c(5, **CLASSES).collect(X[0], True), TypeError, "integer"),
        (lambda c: c(5, **CLASSES).collect(X[0], 3), ValueError, "label"),
        (lambda c: c(5, **CLASSES).train(), ValueError, "no samples"),
        (lambda c: c(5, **CLASSES).accuracy(X[:0], Y[:0]), ValueError, "no samples"),
        (lambda c: c(5, **CLASSES).r2_on_collected(), ValueError, "regression"),
        (lambda c: c(5, **SMALL).predict_class(X[0]), ValueError, "classification"),
        (lambda c: c(5, **SMALL).load_readout_hcnn_model("absent"), RuntimeError, "absent"),
    ],
)
def test_it_raises_what_the_original_raises(original, mistake, kind, phrase):
    for make in (original, Cascade):
        with pytest.raises(kind, match=phrase):
            mistake(make)


@pytest.mark.parametrize(
    "keywords",
    [
        {"readout_lr_max": -1},
        {"readout_epochs": 0},
        {"readout_best_epoch_holdout_frac": 5},
        {"readout_batch_size": -1},
        {"bias_scaling": float("nan")},
        {"readout_num_outputs": 1},
    ],
)
def test_it_refuses_by_keyword_what_the_original_lets_through(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        Cascade(5, **CLASSES | keywords)


def test_a_failed_fit_keeps_the_collected_set_and_the_weights():
    model = Cascade(np.int64(5), **CLASSES).fit(X, Y)
    before = weights(model)
    for fields, labels in [(X * np.nan, Y), (X, Y + 0.5), (X, Y + 2**32)]:
        with pytest.raises(ValueError, match="row 0"):
            model.fit(fields, labels)
    assert model.num_collected == 21
    np.testing.assert_array_equal(weights(model), before)


def test_the_summary_counts_the_weights():
    assert "weight_count: 81" in Cascade(6, readout_conv_channels=2).readout_arch_summary()


@pytest.mark.parametrize("dim", [6, 8])
@pytest.mark.parametrize("keywords", [{}, {"readout_task": "classification"}])
def test_the_dead_features_of_the_originals_defaults_are_refused(dim, keywords):
    model = Cascade(dim, readout_epochs=5, readout_num_outputs=3, **keywords)
    before, fields = weights(model), np.tile(X, 1 << dim - 5)
    with pytest.raises(
        ValueError, match=r"learnt nothing.*exciter_input_scaling.*interstage_scale"
    ):
        model.fit(fields, Y if keywords else fields[:, :3])
    np.testing.assert_array_equal(weights(model), before)
    assert (model.num_collected, model.readout_best_epoch) == (0, 0)


def test_faint_features_that_training_overcomes_are_kept_with_a_warning():
    faint = {"readout_scale": 0.001, "readout_epochs": 150, "readout_lr_max": 0.1}
    with pytest.warns(UserWarning, match="readout_scale") as caught:
        model = Cascade(5, **CLASSES | faint).fit(X, Y)
    assert model.accuracy_on_collected() > 0.8
    assert caught[0].filename == __file__


@pytest.mark.parametrize("keywords", [CLASSES, LIVELY])
def test_the_originals_file_becomes_a_cascade(original, tmp_path, keywords):
    theirs = original(5, **keywords).fit(X, Y)
    theirs.save(tmp_path / "model.pkl")
    with pytest.raises(ValueError, match=r"compat.Cascade.load\(path\).to_cascade\(\)"):
        cascade_ref.Cascade.load(tmp_path / "model.pkl")
    Cascade.load(tmp_path / "model.pkl").to_cascade().save(tmp_path / "model.npz")
    ours = cascade_ref.Cascade.load(tmp_path / "model.npz")
    outputs = np.array([theirs.predict(x) for x in X])
    close(ours.readout.outputs(ours.transform(X)), outputs)
    close(ours.predict(X), outputs.argmax(axis=1) if keywords is CLASSES else outputs)


def test_a_converted_model_is_a_copy_that_goes_on_training():
    model = Cascade(5, **CLASSES).fit(X, Y)
    before, converted = weights(model), model.to_cascade()
    np.testing.assert_array_equal(converted.readout.weights, before)
    assert (converted.partial_fit(X, Y).readout.weights != before).any()
    np.testing.assert_array_equal(weights(model), before)


def test_an_untrained_model_converts_to_an_untrained_one():
    model = Cascade(5, **CLASSES)
    model.predict(X[0])
    close(model.to_cascade().transform(X[0]), model.last_features())
    with pytest.raises(cascade_ref.NotFittedError):
        model.to_cascade().predict(X)


def test_it_pickles():
    model = Cascade(5, **CLASSES, backend="numpy").fit(X, Y)
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(X[0]), model.predict(X[0]))
    assert copy.num_collected == 0


@pytest.mark.parametrize("layers", [0, 1])
def test_saved_files_move_both_ways(original, tmp_path, layers):
    keywords = CLASSES | {"readout_num_layers": layers, "leak_rate": np.float32(0.5)}
    for writer, reader in [(Cascade, original), (original, Cascade)]:
        model, other = writer(5, **keywords).fit(X, Y), reader(5, **keywords)
        model.save(tmp_path / "model")
        close(reader.load(tmp_path / "model").predict(X[0]), model.predict(X[0]))
        model.save_readout_hcnn_model(tmp_path / "readout")
        other.load_readout_hcnn_model(tmp_path / "readout")
        close(other.predict(X[0]), model.predict(X[0]))


def test_a_plain_pickle_of_the_original_loads_too(original, tmp_path):
    model = original(5, **CLASSES).fit(X, Y)
    (tmp_path / "model").write_bytes(pickle.dumps(model, protocol=4))
    np.testing.assert_array_equal(weights(Cascade.load(tmp_path / "model")), weights(model))


def test_load_allows_nothing_else(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "trap").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ValueError, match="open"):
        Cascade.load(tmp_path / "trap")
    assert not (tmp_path / "ran").exists()
    (tmp_path / "dict").write_bytes(pickle.dumps({"dim": 5}))
    with pytest.raises(TypeError, match="Expected Cascade"):
        Cascade.load(tmp_path / "dict")
