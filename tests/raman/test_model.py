import numpy as np
import pytest

from cascade_ref import Cascade
from cascade_ref.base.archive import read_archive, write_archive
from cascade_tools.raman import BaselineModel, UnlikeError, correct_all
from cascade_tools.raman.synthetic import Substance, lithium_cobalt_oxide, rmse

pytestmark = pytest.mark.slow


def own_baseline(axis, spectra, **options):
    return BaselineModel.from_spectra(axis, spectra, **options).predict(axis, spectra)


def lorentzian(axis, centre, width):
    return 1 / (1 + (2 * (axis - centre) / width) ** 2)


def test_finds_the_bands(model, oxide):
    for centre, width, _ in oxide.bands:
        nearest = model.bands[np.abs(model.bands[:, 0] - centre).argmin()]
        assert nearest[0] == pytest.approx(centre, abs=1)
        assert nearest[1] == pytest.approx(width, rel=0.25)


@pytest.mark.slow
def test_halves_the_error_of_the_best_classical_method(model, sample):
    pytest.importorskip("pybaselines")
    from cascade_tools.studies.raman.exams import tuned_peer

    ours = rmse(model.predict(sample.axis, sample.spectra), sample.baselines)
    assert ours < 0.5 * tuned_peer(sample)[1]


def test_new_spectra_of_the_material_are_accepted_and_right(model, oxide):
    new = oxide.measure("humps", 300, seed=72)
    assert rmse(model.predict(new.axis, new.spectra), new.baselines) < 3


def test_another_material_is_refused_by_row(model, sample, foreign):
    spectra = np.vstack([sample.spectra[:2], foreign.spectra[:1], sample.spectra[2:4]])
    with pytest.raises(UnlikeError, match=r"1 of 5 spectra \(row 2\)") as caught:
        model.predict(sample.axis, spectra)
    assert caught.value.rows == [2]
    baselines, _ = model.assess(sample.axis, spectra)
    assert np.isnan(baselines).all(axis=1).tolist() == [False, False, True, False, False]


@pytest.mark.parametrize(("part", "shift"), [(slice(None), 50), (slice(300), 0)])
def test_another_range_is_refused(model, sample, part, shift):
    with pytest.raises(UnlikeError, match="trained on 121 to 797"):
        model.predict(sample.axis[part] + shift, sample.spectra[:, part])


@pytest.mark.parametrize("points", [301, 1000])
def test_another_sampling_of_the_range_works(model, points):
    new = lithium_cobalt_oxide(points).measure("humps", 20, seed=73)
    assert rmse(model.predict(new.axis, new.spectra), new.baselines) < 3


def test_the_order_and_shape_of_the_input_are_kept(model, sample, rng):
    expected = model.predict(sample.axis, sample.spectra)
    for order in (np.arange(400)[::-1], rng.permutation(400)):
        found = model.predict(sample.axis[order], sample.spectra[:, order])
        np.testing.assert_allclose(found, expected[:, order], atol=1e-6)
    one = model.predict(sample.axis.tolist(), sample.spectra[3].tolist())
    assert one.shape == (400,)
    np.testing.assert_allclose(one, expected[3], atol=0.05)


def test_training_ignores_the_axis_order(model, sample):
    found = own_baseline(sample.axis[::-1], sample.spectra[:, ::-1])
    np.testing.assert_array_equal(found[:, ::-1], model.predict(sample.axis, sample.spectra))


@pytest.mark.parametrize("gain", [1e-9, 1e9])
def test_units_and_offsets_do_not_matter(model, sample, gain):
    offset = -5000 + 3 * sample.axis
    found = model.predict(sample.axis, gain * (sample.spectra + offset)) / gain - offset
    np.testing.assert_allclose(found, model.predict(sample.axis, sample.spectra), atol=0.2)


def test_spikes_and_dead_pixels_leave_the_baseline_alone(sample, rng):
    spectra = sample.spectra.copy()
    for row in spectra:
        at = rng.integers(0, 130)
        row[at : at + rng.integers(1, 3)] += 20_000
        row[rng.integers(140, 190)] -= 3000
    assert rmse(own_baseline(sample.axis, spectra), sample.baselines) < 3


@pytest.mark.parametrize("level", [0, -7.3])
def test_a_flat_spectrum_is_its_own_baseline(model, sample, level):
    flat = np.full(400, level)
    np.testing.assert_allclose(model.predict(sample.axis, flat), level, atol=1e-9)
    np.testing.assert_allclose(own_baseline(sample.axis[:50], flat[:50]), level, atol=1e-9)


@pytest.mark.parametrize("points", [8, 33, 5000])
def test_any_length_on_an_uneven_axis(points, rng):
    axis = 100 + 900 * np.linspace(0, 1, points) ** 1.3
    truth = 50 + 0.2 * axis
    height = 100 * (points > 8)  # eight points cannot resolve a band
    spectrum = truth + height * lorentzian(axis, 550, 50) + rng.normal(0, 0.5, points)
    assert rmse(own_baseline(axis, spectrum), truth) < 2


def test_a_noiseless_spectrum():
    axis = np.arange(300.0)
    truth = 100 * np.exp(-axis / 200)
    spectrum = truth + 80 * lorentzian(axis, 90, 6) + 30 * lorentzian(axis, 200, 9)
    assert rmse(own_baseline(axis, spectrum), truth) < 0.2


def test_a_filter_edge_is_background_and_broad_bands_are_not(rng):
    axis = np.linspace(0, 3500, 500)
    truth = 500 + (200 + 0.02 * axis) / (1 + np.exp(-(axis - 150) / 8))
    carbon = 300 * lorentzian(axis, 1340, 180) + 320 * lorentzian(axis, 1590, 90)
    assert rmse(own_baseline(axis, truth + carbon + rng.normal(0, 3, 500)), truth) < 5


def test_the_wing_of_the_laser_is_background(rng):
    t = np.linspace(0, 1, 600)
    baselines = 100 + rng.uniform(500, 1000, (8, 1)) * (0.05 / (t + 0.05)) ** 1.5
    bands = (300 / (1 + ((t[:, None] - [0.3, 0.55, 0.8]) / 0.008) ** 2)).sum(axis=1)
    axis, spectra = 50 + 1500 * t, baselines + bands + rng.normal(0, 3, baselines.shape)
    assert rmse(BaselineModel.from_spectra(axis, spectra).predict(axis, spectra), baselines) < 3


def test_known_bands_may_be_wider_than_the_limit(rng):
    axis = np.linspace(0, 1000, 300)
    truth = 100 + 0.1 * axis
    spectra = truth + 200 * lorentzian(axis, 500, 160) + rng.normal(0, 1, (4, 300))
    assert rmse(own_baseline(axis, spectra, bands=[(500, 160)]), truth) < 5
    assert (
        rmse(own_baseline(axis, spectra, max_width=20), truth + 200 * lorentzian(axis, 500, 160))
        < 5
    )


def test_each_material_gets_a_model_of_its_own(sample, foreign, rng):
    order = rng.permutation(29)
    spectra = np.vstack([sample.spectra, foreign.spectra])[order]
    done = correct_all(sample.axis, spectra)
    assert done.material.tolist() == (order >= 24).tolist()
    assert rmse(done.baselines, np.vstack([sample.baselines, foreign.baselines])[order]) < 3


def test_a_map_of_two_phases_in_any_proportion(oxide, sample, rng):
    other = Substance(oxide.axis, np.array([[260, 9, 300], [410, 8, 350.0]]), "lorentzian")
    second, share = other.measure("humps", 24, seed=74), rng.random((24, 1))
    done = correct_all(oxide.axis, share * sample.spectra + (1 - share) * second.spectra)
    assert rmse(done.baselines, share * sample.baselines + (1 - share) * second.baselines) < 3


@pytest.mark.parametrize(
    ("axis", "spectra", "options", "message"),
    [
        (np.arange(5), np.ones(5), {}, "at least 8"),
        (np.arange(20), np.ones((20, 3)), {}, r"got \(20, 3\)"),
        (np.arange(20), np.ones((0, 20)), {}, "must have shape"),
        (np.arange(20), [[1] * 20, [np.nan] * 20], {}, "row 1"),
        (np.full(20, np.inf), np.ones(20), {}, "finite"),
        (np.arange(20), ["1"] * 20, {}, "real numbers"),
        (np.arange(20), np.ones(20), {"bands": [25]}, "centre"),
        (np.arange(20), np.ones(20), {"bands": [(5, 0)]}, "FWHM"),
        (np.arange(20), np.ones(20), {"max_width": -1}, "max_width"),
        (np.arange(20), [np.inf] + [1] * 19, {}, "infinity"),
    ],
)
def test_bad_input_is_named(axis, spectra, options, message):
    with pytest.raises(ValueError, match=message):
        BaselineModel.from_spectra(axis, spectra, **options)


def test_a_saved_model_predicts_and_refuses_the_same(model, sample, foreign, backend, tmp_path):
    model.save(tmp_path / "m.npz")
    loaded = BaselineModel.load(tmp_path / "m.npz", backend)
    spectra = np.vstack([sample.spectra, foreign.spectra])
    both = [m.assess(sample.axis, spectra) for m in (loaded, model)]
    for found, expected in zip(*both, strict=True):
        np.testing.assert_allclose(found, expected, atol=0.1)


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 4}, {}, "upgrade"),
        ({"stride": 0}, {}, "stride"),
        ({"limit": float("nan")}, {}, "limit"),
        ({}, {"raman.signal": None}, "lacks"),
        ({}, {"raman.background": np.eye(3)}, "shape"),
        ({}, {"raman.axis": np.zeros(400)}, "ascend"),
        ({}, {"raman.slack": np.full(400, np.nan)}, "NaN"),
        ({}, {"raman.noise": np.zeros(400)}, "impossible"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, header, arrays, message):
    model.save(path := tmp_path / "m.npz")
    old_header, old_arrays = read_archive(path)
    arrays = {name: a for name, a in (old_arrays | arrays).items() if a is not None}
    write_archive(path, old_header | header, arrays)
    with pytest.raises(ValueError, match=message):
        BaselineModel.load(path)


def test_the_two_kinds_of_model_file_are_told_apart(sample, tmp_path):
    model = BaselineModel.from_labelled(sample.axis, sample.spectra, sample.baselines)
    model.save(tmp_path / "baseline.npz")
    model.cascade.save(tmp_path / "cascade.npz")
    with pytest.raises(ValueError, match="format"):
        BaselineModel.load(tmp_path / "cascade.npz")
    with pytest.raises(ValueError, match="format"):
        Cascade.load(tmp_path / "baseline.npz")
