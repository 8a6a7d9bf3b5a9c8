"""The batches that training learns from."""

import dngs
import numpy as np
import pytest

from nightcc_cli.data import backdrops
from nightcc_cli.data import stream as module
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.stream import Sampling, Stream


def test_loader_processes_do_not_render_the_same_scenes(monkeypatch):
    render, eyes = module.render, []
    monkeypatch.setattr(module, "render", lambda world, *rest: eyes.append(world.eye) or render(world, *rest))
    for lane in range(3):
        stream = Stream(Sampling(steps=30, batch_size=8), 16, [])
        stream.lanes = 3
        for step in range(lane, 30, 3):
            stream[step]
    assert len(set(eyes)) == len(eyes) < 30 * 8 / 2


def test_remixed_photos_keep_their_label(monkeypatch):
    monkeypatch.setattr(module.camera, "degrade", lambda image, _rng: image)  # noise and flare are no remix
    light = np.float32([[[0.8, 0.57, 0.19]]])
    other = np.float32([[[0.3, 0.7, 0.65]]])
    greys = [Photo(np.ones((32, 32, 1), "f4") * colour, colour) for colour in (light, other)]
    batch = Stream(Sampling(batch_size=200, rendered=0, skies=0, relit=1e-9, night_augmented=0), 32, greys)[0]
    known = batch["image"][:, 1].numpy() > 0
    errors = dngs.degrees(*(batch[name].movedim(1, -1).numpy()[known] for name in ("image", "light")))
    assert 0.03 < (errors > 0.1).mean() < 0.25  # only what was painted over is not grey


def test_a_backlit_grey_subject_and_its_view_each_show_their_own_light():
    lamps, grey, changes = Lamps(), np.ones((32, 32, 3), "f4"), []
    for seed in range(30):
        image, light, shown = backdrops.before_view(np.random.default_rng(seed), grey, grey, lamps)
        assert dngs.degrees(image, light).max() < 0.1
        if shown.max() > 0.99:
            changes.append(dngs.degrees(light[shown > 0.99].mean(0), light[shown < 0.01].mean(0)))
    assert min(changes) < 0.1 < 5 < np.median(changes)


@pytest.mark.parametrize(
    "photos", [[], [Photo(dngs.clutter(0, 40, 40).astype("f4"), np.float32([[[0.6, 0.8, 0.01]]]))]]
)
def test_generated_batches_are_sound_and_repeatable(photos):
    stream = Stream(Sampling(batch_size=16, seed=3), 32, photos)
    batches = [stream[step] for step in range(6)]
    for batch in batches:
        assert all(tensor.isfinite().all() and tensor.min() >= 0 for tensor in batch.values())
        assert batch["light"].norm(dim=1).numpy() == pytest.approx(1, abs=1e-4)
    assert Stream(Sampling(batch_size=16, seed=3), 32, photos)[5]["image"].equal(batches[5]["image"])
