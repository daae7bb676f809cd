import numpy as np
import pytest

from cascade_ref import pack_images

MODES = {
    "pad_low": "PadLow",
    "pad_low_center": "PadLowCenter",
    "resize_to_fit": "ResizeToFit",
    "dual_plane_resize": "DualPlaneResize",
}


def test_a_digit_is_followed_by_its_centre(rng):
    image = rng.integers(0, 256, (28, 28), np.uint8)
    expected = np.concatenate([image.ravel(), image[6:21, 6:22].ravel()]) / 127.5 - 1
    np.testing.assert_allclose(pack_images(image, 10, "pad_low_center"), expected, atol=2e-7)


@pytest.mark.parametrize("mode", MODES)
def test_random_shapes_match_the_original(oracle, rng, mode):
    cnn = oracle("hypercube_cnn")
    for _ in range(30):
        images = rng.uniform(-1, 1, (3, *rng.integers(1, 12, 2))).astype("f4")
        dim, pad = int(rng.integers(7, 10)), float(rng.choice([0, 0.25, -1]))
        images[0] = pad
        theirs = cnn.SpatialEmbedder(dim, getattr(cnn.SpatialEmbedMode, MODES[mode]), pad)
        ours = pack_images(images, dim, mode, pad)
        np.testing.assert_allclose(ours, theirs.embed_batch(images), atol=1e-5)


@pytest.mark.parametrize(
    ("images", "named"),
    [
        (np.zeros((6, 6)), "does not fit"),
        (np.zeros(9), "shape"),
        (np.full((2, 2), 300), "0 to 255"),
        (np.full((2, 2), np.nan), "finite"),
    ],
)
def test_bad_images_are_refused(images, named):
    with pytest.raises(ValueError, match=named):
        pack_images(images, 5)


@pytest.mark.parametrize("shape", [(150, 97), (90, 90), (200, 300)])
def test_large_images_match_the_original(oracle, rng, shape):
    cnn, images = oracle("hypercube_cnn"), rng.uniform(-1, 1, (2, *shape)).astype("f4")
    theirs = cnn.SpatialEmbedder(14, cnn.SpatialEmbedMode.DualPlaneResize, -1.0)
    ours = pack_images(images, 14, "dual_plane_resize")
    np.testing.assert_allclose(ours, theirs.embed_batch(images), atol=1e-4)


@pytest.mark.parametrize("mode", MODES)
def test_an_image_has_the_same_bits_alone_as_in_a_batch(rng, mode):
    images = rng.uniform(-1, 1, (300, 27, 29))
    alone = [pack_images(image, 10, mode) for image in images]
    np.testing.assert_array_equal(pack_images(images, 10, mode), alone)


def test_the_first_bad_image_is_named():
    images = np.full((1000, 28, 28), 1e30)
    images[[255, 256, 900], 0, 3] = np.inf
    with pytest.raises(ValueError, match="row 255, column 3"):
        pack_images(images, 10)


@pytest.mark.parametrize("shape", [(32, 32, 3), (48, 64, 3), (16, 16, 4), (28, 28, 1)])
def test_one_image_with_channels_is_not_taken_for_a_batch(rng, shape):
    images = rng.uniform(-1, 1, shape)
    with pytest.raises(ValueError, match="one image with its channels last"):
        pack_images(images, 10)
    alone = [pack_images(image, 10) for image in images]
    np.testing.assert_array_equal(pack_images(images[..., None], 10), alone)


@pytest.mark.parametrize("shape", [(32, 32, 32), (3, 32, 32), (200, 8, 4), (32, 3, 3), (3, 9, 3)])
def test_ordinary_batches_are_not_taken_for_one_image(shape):
    assert pack_images(np.zeros(shape), 10).shape == (shape[0], 1024)
