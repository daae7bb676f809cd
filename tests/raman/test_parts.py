import numpy as np
import pytest

from cascade_tools.raman.bands import shapes
from cascade_tools.raman.coding import FieldCoding
from cascade_tools.raman.faults import despiked
from cascade_tools.raman.grid import ascending, shifts
from cascade_tools.raman.noise import noise_level


def test_slopes_are_the_derivatives():
    t = np.linspace(0, 1, 90)
    bands = np.array([[2, 0.3, np.log(0.05), 0.3, 0.4], [0.5, 0.7, np.log(0.02), -0.2, 0.9]])
    for j, step in enumerate(1e-6 * np.eye(shapes.PARAMETERS)):
        above, below = (b[:, :1] * shapes.profiles(t, b) for b in (bands + step, bands - step))
        np.testing.assert_allclose(shapes.slopes(t, bands)[:, j], (above - below) / 2e-6, atol=1e-5)


def test_noise_is_measured_under_a_slope(rng):
    rows = np.arange(4000) * 5 + np.array([[1], [7]]) * rng.standard_normal((2, 4000))
    assert noise_level(rows) == pytest.approx([1, 7], rel=0.05)


def test_spikes_go_and_narrow_bands_stay(rng):
    clean = 1000 / (1 + ((np.arange(200) - 60) / 1.2) ** 2) + rng.standard_normal((1, 200))
    spiked = clean.copy()
    spiked[0, [0, 120, 150, 151, 152, 199]] += 500
    np.testing.assert_allclose(despiked(spiked), clean, atol=5)


def test_repeated_axis_values_are_averaged():
    axis = np.array([3, *range(12)], float)
    _, values = ascending(axis, np.array([[3.5, 0, 1, 2, 2.5, *range(4, 12)]]))
    np.testing.assert_allclose(values[0], np.arange(12))


def test_the_published_scaling_takes_its_range_from_the_spectrum():
    rows, labels = np.array([[10.0, 30, 20, 50], [4, 4, 4, 4]]), np.array([[0.0] * 4, [4] * 4])
    coding = FieldCoding(np.linspace(0, 1, 4), dim=5)
    fields, targets = coding.examples(rows, labels)
    np.testing.assert_array_equal(fields[:, :4], [[-1, 0, -0.5, 1], [0, 0, 0, 0]])
    np.testing.assert_array_equal(targets[0], [-1.5] * 4)
    np.testing.assert_array_equal(coding.baselines(targets, *coding.frame(rows)), labels)


def test_a_skewed_band_is_at_half_height_a_full_width_apart():
    t, band = np.linspace(0, 1, 100_001), np.array([[1, 0.5, np.log(0.05), 0.5, 0.4]])
    width = np.ptp(t[shapes.total(t, band) >= 0.5])
    assert shapes.full_widths(band) == pytest.approx([width], rel=1e-3)


@pytest.mark.parametrize(
    ("axis", "span"),
    [
        (np.linspace(1000, 1800, 801), 800),
        (np.linspace(480, 560, 300), 80),
        (np.linspace(532, 662, 1600), 1e7 / 532 - 1e7 / 662),
        (np.arange(1024.0), 3000),
    ],
    ids=["wavenumbers", "a short crop", "nm", "pixels"],
)
def test_the_unit_of_the_axis(axis, span):
    assert np.ptp(shifts(axis)) == pytest.approx(span)
