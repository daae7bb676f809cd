import numpy as np
import pytest

from hypergraph_lm import gate
from hypergraph_lm.gate import Expert

pytestmark = pytest.mark.slow


def test_learns_which_expert_to_trust():
    hint = np.random.default_rng(0).random(20_000) < 0.5
    good = np.where(hint, 0.9, 0.1)
    experts = [Expert(good, features=(hint,)), Expert(1 - good), Expert(good * 0 + 1, live=False)]
    prob = gate.predict(gate.fit(experts, 0), experts)
    assert 0.88 < prob.min() <= prob.max() <= 0.9


@pytest.mark.parametrize("name", ["w1", "b1", "w2", "b2"])
def test_gradient_equals_a_finite_difference(name):
    rng = np.random.default_rng(1)
    prob, features = rng.random((2, 30, 3))
    live = np.c_[np.ones((30, 2), bool), rng.random(30) < 0.5]
    experts = [Expert(prob[:, i], live[:, i], (features[:, i],)) for i in range(3)]
    fitted = {k: v + rng.normal(0, 0.05, v.shape) for k, v in gate.fit(experts, 0).items()}
    step = 1e-5 * rng.normal(size=fitted[name].shape)
    up, down = (
        -np.log(gate.predict(fitted | {name: fitted[name] + s}, experts)).mean()
        for s in (step, -step)
    )
    slope = (gate.gradients(fitted, prob, live, features)[name] * step).sum()
    assert slope == pytest.approx((up - down) / 2, rel=1e-3)
