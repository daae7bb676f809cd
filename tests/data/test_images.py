import numpy as np
import pytest
from scipy.ndimage import zoom
from sklearn.datasets import load_digits

from cascade_ref import Cascade

DIGITS = load_digits()


@pytest.mark.slow
def test_noise_on_pixels_that_were_never_lit_does_far_less_harm_than_in_a_table(rng):
    images = np.pad(zoom(DIGITS.images[:900] / 16, (1, 2, 2), order=1), ((0, 0), (3, 3), (3, 3)))
    images += 1e-3 * rng.random(images.shape)
    model, y = Cascade().fit(images[:600], DIGITS.target[:600]), DIGITS.target[600:900]
    assert model.score(images[600:], y) > 0.9
    noisy = images[600:] + rng.normal(0, 0.5, (300, 22, 22))
    flat = Cascade().fit(images[:600].reshape(600, -1), DIGITS.target[:600])
    assert model.score(noisy, y) > flat.score(noisy.reshape(300, -1), y) + 0.3


@pytest.mark.parametrize("shape", [(9, 7, 3), (3, 9, 7), (150, 101, 3)])
def test_colour_and_large_images_are_learnt_and_saved(rng, tmp_path, shape):
    y = np.arange(40) % 3
    colours = 60 * np.eye(3, dtype=np.uint8)[y]
    colours = colours[:, :, None, None] if shape[0] == 3 else colours[:, None, None, :]
    images = rng.integers(0, 150, (40, *shape), np.uint8) + colours
    Cascade().fit(images[:30], y[:30]).save(tmp_path / "m.npz")
    model = Cascade.load(tmp_path / "m.npz")
    assert model.score(list(images[30:]), y[30:]) == 1
    assert model.predict(images[31]) == y[31]
    with pytest.raises(ValueError, match="images of shape"):
        model.predict(images[:, 1:])
