"""X, y, the weights and the groups are each read once, and by one reader."""

from collections import Counter

import numpy as np
import pytest

from cascade_ref import Cascade, CascadeConfig, Readout, ReadoutConfig
from cascade_ref.data import dataset
from cascade_ref.sklearn import CascadeClassifier

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 32))
GIVEN = {
    "X": X,
    "y": np.where(X[:, 0] > 0, "yes", "no"),
    "sample_weight": RNG.uniform(1, 2, 200),
    "groups": np.arange(200) // 2,
}
RIDGE = CascadeConfig(dim=5, T=2, readout=ReadoutConfig(method="ridge"))
CNN = CascadeConfig(dim=5, T=2, readout=ReadoutConfig(epochs=1))
MODELS = {
    "table": lambda: Cascade(settings={"dim": 6}, backend="numpy"),
    "table by a CNN": lambda: Cascade(CNN.replace(input="table"), backend="numpy"),
    "fields": lambda: Cascade(RIDGE, backend="numpy"),
    "readout": lambda: Readout(CNN.readout, dim=5, backend="numpy"),
}


@pytest.fixture
def reads(monkeypatch):
    """How often each reader has run."""
    counts = Counter()

    def count(name):
        reader = getattr(dataset, name)
        monkeypatch.setattr(dataset, name, lambda *a: counts.update([name]) or reader(*a))

    for name in ("read_targets", "_read_weights", "_read_groups"):
        count(name)
    return counts


def counted(reads, rows=slice(None)):
    """The arguments of a fit, which count each time that they are made into arrays."""

    class Counted:
        def __init__(self, name):
            self.name = name

        def __array__(self, dtype=None, copy=None):
            reads[self.name] += 1
            return GIVEN[self.name][rows]

    reads.clear()
    return {name: Counted(name) for name in GIVEN}


ONCE = dict.fromkeys([*GIVEN, "read_targets", "_read_weights", "_read_groups"], 1)


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_reads_each_once(reads, name):
    MODELS[name]().fit(**counted(reads))
    assert reads == ONCE


@pytest.mark.parametrize("name", MODELS)
def test_so_does_each_batch_whether_or_not_the_choices_are_made_again(reads, name):
    model = MODELS[name]()
    for rows in (slice(0, 100), slice(100, 102), slice(102, 200)):
        model.partial_fit(**counted(reads, rows))
        assert reads == ONCE


@pytest.mark.slow
def test_so_do_all_the_fits_of_a_held_out_score_together(reads):
    assert MODELS["table"]().held_out_score(**counted(reads)).folds == 5
    assert reads == ONCE


def test_the_scikit_learn_classifier_has_no_reader_of_its_own(reads):
    classifier = CascadeClassifier(dim=6, backend="numpy").fit(**GIVEN)
    assert reads["read_targets"] == 1
    assert classifier.model_.classes.tolist() == classifier.classes_.tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (X[:, 0].round(2).astype(str), "regression"),
        ([f"${100 + 10 * value:.2f}" for value in X[:, 0]], "regression"),
        ((X[:, 0] > 0).astype(int).astype(str), "classification"),
        (np.where(X[:, 0] > 0, "NA", "EU"), "classification"),
    ],
    ids=["fractions", "amounts", "digits", "a class spelt like a gap"],
)
def test_targets_mean_the_same_to_every_model(y, task):
    for make in MODELS.values():
        model = make().fit(X, y)
        config = model.config if isinstance(model, Readout) else model.config.readout
        assert (config.task, config.num_outputs) == (task, 1 if task == "regression" else 2)


@pytest.mark.parametrize("gap", [None, "N/A"])
def test_a_field_with_no_target_is_named(gap):
    with pytest.raises(ValueError, match="no target in row 3"):
        MODELS["fields"]().fit(X, ["a", "b", "a", gap, *"ab" * 98])
