import numpy as np
import pytest

from cascade_ref import Cascade
from cascade_ref.model.holdout import split_rows
from cascade_ref.readout.class_scores import auc, log_loss

ROWS = np.arange(100)
ONE_CLASS = np.zeros(100, int)


def test_each_class_gives_its_share_but_never_its_only_row():
    classes = np.r_[[0] * 69, [1] * 30, 2]
    kept, held, _ = split_rows(ROWS, classes, 0.2, 0)
    assert np.bincount(classes[held]).tolist() == [14, 6]
    assert sorted([*kept, *held]) == ROWS.tolist()


@pytest.mark.parametrize(("order", "last"), [(1, ROWS[80:]), (-1, ROWS[:20])])
def test_the_last_rows_are_held_and_their_groups_are_not_trained_on(order, last):
    groups = ROWS // 3
    kept, held, by = split_rows(groups, ONE_CLASS, 0.2, order)
    assert (by, held.tolist()) == ("time", last.tolist())
    assert len(kept) >= 78
    assert not np.isin(groups[kept], groups[held]).any()


def test_groups_that_last_throughout_are_held_whole():
    groups = ROWS % 10
    kept, held, by = split_rows(groups, ONE_CLASS, 0.2, 1)
    assert (by, len(held)) == ("random", 20)
    assert not np.isin(groups[kept], groups[held]).any()


def test_repeating_the_rows_does_not_change_the_split():
    once = split_rows(ROWS, ONE_CLASS, 0.2, 0).held
    twice = split_rows(np.tile(ROWS[::-1], 2), np.tile(ONE_CLASS, 2), 0.2, 0).held
    assert twice.tolist() == [*once, *(once + 100)]


def test_a_held_out_score_leaves_the_model_alone_and_shows_what_the_stages_add(curved):
    model = Cascade(settings={"dim": 8}, backend="numpy")
    score = model.held_out_score(*curved[:2])
    assert (score.metric, score.rows, score.folds, score.split) == ("r2", 30, 5, "random")
    assert score.cascade > 0.7 > 0.5 > score.bypass and model.config is None
    assert -0.3 < score.constant < 0 and score.auc is None


def test_too_few_rows_give_no_score():
    assert Cascade(backend="numpy").held_out_score(np.eye(4), [0.1, 0.5, 0.7, 0.2]) is None


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
def test_auc_and_log_loss_are_scikit_learns(rng, classes):
    from sklearn import metrics

    counts = rng.integers(1, 4, (200, classes))  # so that there are ties
    found = counts / counts.sum(axis=1, keepdims=True)
    labels, weights = (found + rng.random(found.shape)).argmax(axis=1), rng.random(200)
    scores = found[:, 1] if classes == 2 else found
    area = metrics.roc_auc_score(labels, scores, sample_weight=weights, multi_class="ovr")
    assert auc(found, labels, weights) == pytest.approx(area)
    loss = metrics.log_loss(labels, found, sample_weight=weights)
    assert log_loss(found, labels, weights) == pytest.approx(loss)
