"""Training and inference speed on the best device here: network.py"""

import time
from pathlib import Path

import numpy as np
import torch

from nightcc_cli.data.photos import Photo
from nightcc_cli.data.stream import Stream
from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.model_file import ModelFile, read_model
from nightcc_cli.network.runners import open_runner
from nightcc_cli.network.unet import UNet
from nightcc_cli.network.weights import to_arrays
from nightcc_cli.settings import shipped_model
from nightcc_cli.training.mean_teacher import MeanTeacher
from nightcc_cli.training.recipe import PRESETS, Recipe

device = torch.device(choose_device("auto"))


def milliseconds(function, repeats: int) -> float:
    for warm_up in range(repeats // 2 + 1):
        function(warm_up)
    start = time.perf_counter()
    for step in range(repeats):
        function(repeats // 2 + 1 + step)
    return 1000 * (time.perf_counter() - start) / repeats


shipped = read_model(shipped_model()).architecture, Recipe(batch_size=32 if device.type == "cpu" else 256)
for name, (architecture, recipe) in (PRESETS | {"shipped": shipped}).items():
    if name == "paper" and device.type == "cpu":
        continue
    batch_size, rng = 1 if device.type == "cpu" else 8, np.random.default_rng(0)
    views = [rng.random((batch_size, side, side, 3), np.float32) for side in architecture.view_sizes]
    model = ModelFile(Path(name), architecture, to_arrays(UNet(architecture).state_dict()), [])
    runner, learner = open_runner(model, False, device.type), MeanTeacher(UNet(architecture), recipe, device)
    stream = Stream(recipe, architecture.size, [Photo(views[0][0], np.ones((1, 1, 3), np.float32))])
    batch = stream[0]
    inference = milliseconds(lambda _, run=runner, x=views: run(x), 10) / batch_size
    step = milliseconds(lambda number, learn=learner.step, x=batch: float(learn(number, x)), 20)
    making = milliseconds(stream.__getitem__, 2400 // recipe.batch_size)
    print(f"{name} on {device}, {torch.get_num_threads()} threads: inference {inference:.2f} ms a photo")
    print(f"  training step of {recipe.batch_size}: {step:.0f} ms, and {making:.0f} ms on one core to make the batch")
