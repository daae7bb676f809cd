"""What measured spectra do to a baseline, each on a generated case whose truth is known."""

import numpy as np
import pytest

from cascade_tools.raman import BaselineModel, Fault, correct_all
from cascade_tools.raman.opinion import second_opinion
from cascade_tools.raman.synthetic import rmse

pytestmark = pytest.mark.slow

AXIS, NOISE = np.linspace(200, 1800, 601), 6
BACKGROUND = 3000 + 1500 * np.exp(-(((AXIS - 1100) / 900) ** 2))


def lorentzian(centre, width, axis=AXIS):
    return 1 / (1 + (2 * (axis - centre) / width) ** 2)


def gaussian(centre, width, axis=AXIS):
    return np.exp2(-((2 * (axis - centre) / width) ** 2))


SHARP = 900 * lorentzian(620, 12) + 2500 * lorentzian(1000, 10) + 700 * lorentzian(1450, 22)
CARBON = 900 * lorentzian(1350, 200) + 1000 * lorentzian(1590, 80)


@pytest.mark.parametrize("bands", [(), (1350, 1590)])
@pytest.mark.parametrize("start", [200, 1000])
def test_a_carbon_d_band_is_kept_however_the_axis_is_cropped(start, bands, rng):
    kept, truth = start <= AXIS, 500 + 0.3 * AXIS
    spectrum = (truth + CARBON + rng.normal(0, NOISE, len(AXIS)))[kept]
    found = correct_all(AXIS[kept], spectrum, bands=bands).baselines
    d, g = (np.interp(at, AXIS[kept], (truth + CARBON)[kept] - found) for at in (1350, 1590))
    assert [d, g] == pytest.approx(np.interp([1350, 1590], AXIS, CARBON), rel=0.06)


def test_a_series_of_carbons_keeps_a_d_band_that_moves_and_widens(rng):
    at, width, slope = rng.uniform((1335, 120, 0.1), (1360, 260, 0.6), (6, 3)).T[:, :, None]
    truth, bands = 500 + slope * AXIS, 900 * lorentzian(at, width) + 1000 * lorentzian(1590, 80)
    spectra = truth + bands + rng.normal(0, NOISE, truth.shape)
    assert rmse(correct_all(AXIS, spectra).baselines, truth) < 15


def test_a_named_band_may_be_wider_than_the_limit_with_no_width_given(rng):
    spectrum = 500 + 800 * lorentzian(1000, 450) + rng.normal(0, NOISE, len(AXIS))
    assert rmse(correct_all(AXIS, spectrum, bands=[1000]).baselines, 500) < 40


def glasses(rng, count):
    axis = np.linspace(100, 4000, 800)
    water = gaussian(3570, 170, axis) + 0.6 * gaussian(3420, 290, axis)
    network = 2 * gaussian(490, 200, axis) + 1.2 * gaussian(1040, 150, axis)
    wet, slope = rng.uniform(0.3, 1.5, (2, count, 1))
    truth = 3000 - 0.4 * slope * axis
    return axis, truth + 1000 * (network + wet * water) + rng.normal(0, 15, truth.shape), truth


@pytest.mark.parametrize("count", [1, 16])
def test_a_water_band_is_kept_and_is_no_filter_edge(count, rng):
    axis, spectra, truth = glasses(rng, count)
    done, water = correct_all(axis, spectra), axis > 3000
    left = (spectra - done.baselines)[:, water].sum(1) / (spectra - truth)[:, water].sum(1)
    assert left == pytest.approx(1, abs=0.15)
    assert not done.faults.any()


def test_the_order_of_the_spectra_changes_nothing(rng):
    axis, spectra, _ = glasses(rng, 12)
    order = rng.permutation(12)
    found = correct_all(axis, spectra[order]).baselines
    np.testing.assert_allclose(found, correct_all(axis, spectra).baselines[order], atol=1e-6)


def test_pure_members_and_spiked_ones_stay_with_their_series(rng):
    pure = np.array([SHARP, 1500 * lorentzian(840, 15) + 1200 * lorentzian(1120, 20)])
    shares = np.vstack([np.eye(2), rng.dirichlet([1, 1], 30)])
    spectra = BACKGROUND + shares @ pure + rng.normal(0, NOISE, (32, len(AXIS)))
    spectra[5, 300:302] += 50_000
    spectra[6, 100:106] += 20_000 * np.hanning(8)[1:-1]
    done = correct_all(AXIS, spectra)
    assert len(done.models) == 1
    assert np.abs(done.baselines - BACKGROUND).max() < 4 * NOISE
    assert done.faults[5, 300] == Fault.SPIKE and done.distances[6] > 1


@pytest.mark.parametrize("offset", [0, 500])
def test_a_corrected_spectrum_gains_little_area(offset, rng):
    bands = sum(h * lorentzian(c, 25) for c, h in rng.uniform((250, 100), (1750, 900), (14, 2)))
    spectrum = np.maximum(bands - 60, 0) + rng.normal(0, 2, len(AXIS))  # its tails were cut off
    corrected = spectrum + offset - correct_all(AXIS, spectrum + offset).baselines
    assert corrected.sum() / spectrum.sum() == pytest.approx(1, abs=0.1)


HOLE = (AXIS > 780) & (AXIS < 850)
DAMAGED = {
    Fault.GAP: lambda y: np.where(HOLE, np.nan, y),
    Fault.ZEROS: lambda y: np.where(HOLE, 0, y),
    Fault.SATURATED: lambda y: np.minimum(y, 5500),
    Fault.STEP: lambda y: y + np.where(AXIS > 800, 400, 0),
    Fault.DIP: lambda y: y - 1000 * gaussian(800, 70),
    Fault.FILTER_EDGE: lambda y: y * (1 + np.tanh((AXIS - 280) / 12)) / 2,
}


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("fault", DAMAGED, ids=lambda fault: fault.name)
def test_a_fault_is_named_and_makes_no_false_band(fault, count, rng):
    spectra = BACKGROUND + SHARP + rng.normal(0, NOISE, (count, len(AXIS)))
    hit = slice(None) if fault == Fault.FILTER_EDGE else slice(1)
    spectra[hit] = DAMAGED[fault](spectra[hit])
    done = correct_all(AXIS, spectra)
    assert set(done.faults[0].tolist()) == {0, fault}
    false = spectra - done.baselines - SHARP
    assert np.nanmax(false) < 6 * NOISE
    assert np.nanmin(spectra - done.baselines) > -6 * NOISE


def test_a_named_band_is_kept_though_the_first_spectra_lacked_it(rng):
    first, later = BACKGROUND + SHARP + rng.normal(0, NOISE, (2, 8, len(AXIS)))
    model = BaselineModel.from_spectra(AXIS, first, bands=[(1250, 150)])
    assert rmse(model.predict(AXIS, later + 800 * lorentzian(1250, 150)), BACKGROUND) < 15


def test_a_rising_mean_is_no_filter_edge(rng):
    slopes = rng.uniform(-0.5, 1.5, (16, 1))
    spectra = 3000 + slopes * AXIS + 900 * gaussian(270, 30) + SHARP
    assert not correct_all(AXIS, spectra + rng.normal(0, NOISE, spectra.shape)).faults.any()


def test_two_windows_with_a_hole_between_them(rng):
    axis, spectra, truth = glasses(rng, 6)
    kept = (axis < 1500) | (axis > 2800)
    done = correct_all(axis[kept], spectra[:, kept])
    assert not done.faults.any()
    assert rmse(done.baselines, truth[:, kept]) < 60


def test_broad_bands_that_vary_do_not_pass_for_a_rough_background(rng):
    axis, spectra, truth = glasses(rng, 24)
    at, width = rng.uniform((600, 120), (850, 280), (24, 2)).T[:, :, None]
    spectra += 500 * gaussian(at, width, axis)
    found, water = correct_all(axis, spectra).baselines, axis > 3000
    left = (spectra - found)[:, water].sum() / (spectra - truth)[:, water].sum()
    assert left == pytest.approx(1, abs=0.15)


def under_a_hump(rng, centre, width, count=1):
    axis = np.arange(320, 2200, 2.0)
    lines = rng.uniform((700, 12, 100), (1500, 30, 1000), (12, 3))
    bands = sum(height * gaussian(at, fwhm, axis) for at, fwhm, height in lines)
    heights = 3000 * rng.uniform(0.7, 1.3, (count, 1))
    truth = 1500 + 3000 * np.exp(-axis / 1200) + heights * gaussian(centre, width, axis)
    return axis, truth + bands + rng.normal(0, 10, truth.shape), truth


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize(("centre", "width"), [(1100, 600), (1400, 700), (900, 1000)])
def test_a_hump_twice_as_wide_as_the_limit_is_background(centre, width, count, rng):
    axis, spectra, truth = under_a_hump(rng, centre, width, count)
    done = correct_all(axis, spectra, series=True)
    assert np.abs(done.baselines - truth).max() < 100
    assert (done.doubts < 1).all()


def test_background_that_is_left_in_is_doubted_and_a_broad_band_is_not(rng):
    axis, spectra, truth = under_a_hump(rng, 1100, 900)
    for share in (0.2, 1):
        low = truth - share * 3000 * gaussian(1100, 900, axis)
        second, doubts = second_opinion(axis, spectra, low, np.zeros(low.shape), 300)
        assert doubts[0] > 1 and rmse(second, truth) < rmse(low, truth) / 4
    carbon = 500 + CARBON + rng.normal(0, NOISE, len(AXIS))
    assert correct_all(AXIS, carbon).doubts < 1


def test_a_baseline_bends_under_a_hollow_and_has_no_corner(rng):
    first, later = BACKGROUND + SHARP + rng.normal(0, NOISE, (2, len(AXIS)))
    later -= 60 * gaussian(660, 12)
    baseline, _, faults = BaselineModel.from_spectra(AXIS, first).examine(AXIS, later)
    assert not faults.any() and (later - baseline).min() > -6 * NOISE
    assert np.abs(np.diff(baseline, 2)).max() < NOISE / 10


@pytest.mark.parametrize("count", [3, 10])
def test_a_sharp_peak_in_every_spectrum_is_a_band(count, rng, tmp_path):
    spectra = BACKGROUND + 3000 * gaussian(AXIS[400], 4.5) + rng.normal(0, NOISE, (count, 601))
    spectra[0, 100] += 3000
    BaselineModel.from_spectra(AXIS, spectra).save(tmp_path / "model.npz")
    model = BaselineModel.load(tmp_path / "model.npz")
    assert np.argwhere(model.examine(AXIS, spectra)[2]).tolist() == [[0, 100]]
    assert model.measure_bands(AXIS, spectra)[..., 2].max(axis=1) == pytest.approx(3000, rel=0.05)


def test_empty_pixels_are_named_and_change_nothing_else(rng):
    spectra = np.zeros((12, len(AXIS)))
    spectra[::3] = BACKGROUND + SHARP + rng.normal(0, NOISE, (4, len(AXIS)))
    done = correct_all(AXIS, spectra)
    np.testing.assert_allclose(done.baselines[::3], correct_all(AXIS, spectra[::3]).baselines)
    assert (done.faults[1::3] == Fault.ZEROS).all() and len(done.models) == 1
