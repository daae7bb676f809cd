import numpy as np
import pytest

from cascade_ref.spec import epochs, head, network, optimiser, pool
from cascade_ref.spec.activation import activate, activate_backward
from cascade_ref.spec.conv import conv
from cascade_ref.spec.layers import RUNNING, Architecture, Conv, Pool, initial_parameters

host = np.from_dlpack


def test_conv_is_the_literal_sum(xp, rng):
    x, kernel = rng.normal(size=(5, 2, 8)), rng.normal(size=(3, 2, 4))
    y = host(conv(xp.asarray(x), xp.asarray(kernel)))
    for s, o, v in np.ndindex(y.shape):
        taps = x[s][:, [v ^ 1, v ^ 2, v ^ 4, v]]
        assert y[s, o, v] == pytest.approx((kernel[o] * taps).sum())


def test_tanh_is_the_rational_with_the_true_tanhs_slope(xp):
    y = activate(xp.asarray([-9.0, 1.0, 3.0]), "tanh")
    np.testing.assert_allclose(host(y), [-1, 28 / 36, 1])
    np.testing.assert_allclose(host(activate_backward(y, xp.ones(3), "tanh")), 1 - host(y) ** 2)


def test_a_tie_in_a_max_pool_goes_to_the_low_vertex(xp):
    x = xp.asarray([[[1.0, 2.0, 5.0, 1.0]]])
    assert host(pool.pool(x, "max")).tolist() == [[[1, 5]]]
    at_x = pool.pool_backward(x, xp.asarray([[[3.0, 4.0]]]), "max")
    assert host(at_x).tolist() == [[[3, 0, 4, 0]]]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_gradients_are_the_slopes_of_the_loss(xp, rng, task):
    layers = (Conv(3, "leaky_relu", batch_norm=True), Pool("max"), Conv(4, "relu"), Pool("average"))
    architecture = Architecture(5, 2, layers, 6)
    start = initial_parameters(architecture, 1)
    p = {key: xp.asarray(value + rng.normal(0, 0.1, value.shape)) for key, value in start.items()}
    x = xp.asarray(rng.normal(size=(7, 64)))
    y = xp.asarray(rng.normal(size=(7, 6)) if task == "regression" else rng.integers(0, 6, 7))

    def run(parameters):
        outputs, records = network.forward(architecture, parameters, x, training=True)
        # The regression gradient is that of half the error summed over the 6 outputs.
        loss = float(xp.mean(head.losses(outputs, y, task))) * (3 if task == "regression" else 1)
        return loss, outputs, records

    _, outputs, records = run(p)
    at_outputs = head.output_gradient(outputs, y, task, None)
    sums = network.backward(architecture, p, records, at_outputs)
    assert set(sums) == {key for key in p if key[1] not in RUNNING}
    for key in sums:
        nudge = xp.asarray(rng.normal(0, 1e-7, p[key].shape))
        rise = run(p | {key: p[key] + nudge})[0] - run(p | {key: p[key] - nudge})[0]
        assert rise / 2 == pytest.approx(float(xp.sum(sums[key] * nudge)), rel=1e-4, abs=1e-14)


def test_optimiser_steps_by_hand(xp):
    w, moments = xp.asarray([2.0]), [xp.zeros(1), xp.zeros(1)]
    w, _ = optimiser.adam(w, moments, xp.asarray([-5.0]), optimiser.Step("adam", 0.1, 0.5, 0, 1))
    assert float(w[0]) == pytest.approx(2 - 0.1 * (-1 + 0.5 * 2))
    w, moments = xp.asarray([2.0]), [xp.asarray([4.0])]
    w, _ = optimiser.sgd(w, moments, xp.asarray([3.0]), optimiser.Step("sgd", 0.1, 0.5, 0.25, 1))
    assert float(w[0]) == pytest.approx(2 - 0.1 * (0.25 * 4 + 3 + 0.5 * 2))


def test_the_cosine_falls_to_its_floor_and_stays():
    rates = [epochs.cosine_rate(e, 9, 3, 1.0, 0.2) for e in range(4)]
    assert rates == pytest.approx([1, 0.6, 0.2, 0.2])
    assert epochs.cosine_rate(5, 9, 1, 1.0, 0.2) == 1
