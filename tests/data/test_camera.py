"""The faults of real cameras, as training imitates them."""

import dngs
import numpy as np

from nightcc_cli.colour.chroma import to_log_chroma
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data import camera


def test_a_grey_keeps_the_colour_of_its_light_and_a_mask_stays_black():
    for seed in range(200):
        rng = np.random.default_rng(seed)
        light = np.exp(rng.normal(0, 2, (1, 1, 3))).astype("f4") * np.ones((4, 4, 1), "f4")
        shown = rng.random((4, 4)) > 0.3
        image, light = camera.miscalibrate(light * shown[..., None], light, rng)
        assert dngs.degrees(image[shown], light[shown]).max() < 0.1
        for seen in (image, camera.degrade(image, rng)):
            assert (seen[shown] > 0).all()
            assert not seen[~shown].any()


def test_cameras_disagree_more_about_sodium_than_about_daylight():
    rng, lights = np.random.default_rng(0), np.float32([[[1, 1, 1], [2.6, 1, 0.37]]]) * REFERENCE_DAYLIGHT
    blue = [to_log_chroma(camera.miscalibrate(lights, lights, rng)[1])[0, :, 1] for _ in range(500)]
    daylight, sodium = np.subtract(*np.percentile(blue, [84, 16], 0)) / 2
    assert daylight < 0.06 < 0.15 < sodium < 0.4
