"""Each equation of the paper, against a value worked out by hand."""

import numpy as np
import pytest
import torch
from conftest import TINY
from scipy import stats

from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data.augment import night_augmentation
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.sensor import read_noise, tukey_lambda
from nightcc_cli.data.stream import Stream
from nightcc_cli.network.chroma import unit
from nightcc_cli.network.uncertainty import light_uncertainty
from nightcc_cli.network.unet import Prediction, UNet
from nightcc_cli.training import losses, masking
from nightcc_cli.training.mean_teacher import MeanTeacher, learning_rate, update_teacher
from nightcc_cli.training.recipe import PRESETS, Recipe


def flat(*rgb):
    return torch.tensor(rgb, dtype=torch.float32).view(1, 3, 1, 1).expand(1, 3, 2, 2)


def test_equation_1_moving_average():
    teacher, student = torch.nn.Linear(1, 1, bias=False), torch.nn.Linear(1, 1, bias=False)
    teacher.weight.data.fill_(2)
    student.weight.data.fill_(12)
    update_teacher(teacher, student, 0.9)
    assert teacher.weight.item() == pytest.approx(3)


@pytest.mark.parametrize("shape", [-0.2, 0, 0.14])
def test_equation_3_tukey_lambda(shape):
    probabilities = np.array([0.01, 0.3, 0.5, 0.9])
    assert tukey_lambda(probabilities, shape) == pytest.approx(stats.tukeylambda.ppf(probabilities, shape))


def test_read_noise_has_bands():
    noise = np.stack([read_noise(np.random.default_rng(seed), (64, 400, 3), 1) for seed in range(8)])
    # Without bands, the mean of a row of 1,200 values would spread by the root of 1,200 less than the values do.
    assert noise.mean((2, 3)).std() > 3 * noise.std() / np.sqrt(1200)
    assert noise.mean((1, 3)).std(axis=1).mean() < 1.2 * noise.std() / np.sqrt(192)
    assert abs(noise.mean()) < 0.05


def test_night_augmentation_is_inverse_von_kries():
    surface, bank, spreads = np.full((32, 32, 3), [0.2, 0.4, 0.1], np.float32), Lamps(), []
    for seed in range(12):
        image, light = night_augmentation(surface, np.random.default_rng(seed), bank)
        recovered = (image / light).sum((0, 1))
        assert recovered / recovered[1] == pytest.approx([0.5, 1, 0.25], rel=0.15)
        spreads.append(np.ptp(light[..., 0]))
    assert min(spreads) < 1e-5 < 0.1 < max(spreads)


def test_equations_4_to_8_sensitivity():
    plain, augmented = torch.tensor([[[[1.0, 3]], [[2, 0]]]]), torch.tensor([[[[1.0, 1]], [[2, 0]]]])
    assert masking.covariance(plain).tolist() == [[[5, 1], [1, 2]]]
    # The first entry is 5 and then 1: their mean is 3 and their variance 4. No other entry changes.
    assert masking.variance_matrix(masking.covariance(plain), masking.covariance(augmented)).tolist() == [
        [4, 0],
        [0, 0],
    ]
    assert masking.sensitivity(torch.cat([plain, plain]), torch.cat([augmented, plain])).tolist() == [1, 0]


def test_only_the_least_sensitive_channels_are_masked():
    keep = masking.channels_to_keep(torch.tensor([5.0, 0.1, 4, 3, 0.2, 9, 8, 7]), 2000, np.random.default_rng(0))
    assert keep.mean(0).tolist() == pytest.approx([1, 0.8, 1, 1, 0.8, 1, 1, 1], abs=0.03)


def first_step(**settings):
    torch.manual_seed(0)
    recipe = Recipe(batch_size=4, tint=False, **settings)
    batch = Stream(recipe, 32, [], [np.random.default_rng(0).random((32, 32, 3), np.float32)])[0]
    return batch, float(MeanTeacher(UNet(TINY), recipe, torch.device("cpu")).step(0, batch))


def test_masking_and_uncertainty_reach_the_loss():
    plain, masked, weighted = (
        first_step(masking=masking, uncertainty=uncertainty)[1]
        for masking, uncertainty in ((False, False), (True, False), (False, True))
    )
    assert abs(masked - plain) > 1e-3
    assert weighted < plain - 1e-3


def test_algorithm_1_light_uncertainty():
    def grey_world(image):
        return Prediction(unit(image), None)

    image = flat(*(0.1 * REFERENCE_DAYLIGHT * [2, 1, 1]))
    assert light_uncertainty(grey_world, image, unit(image)).max() < 0.01
    white = REFERENCE_DAYLIGHT.astype(float)
    left_over = np.degrees(
        np.arccos(white @ (white * [2, 1, 1]) / np.linalg.norm(white) / np.linalg.norm(white * [2, 1, 1]))
    )
    assert light_uncertainty(grey_world, image, unit(flat(*white))).mean() == pytest.approx(left_over, abs=0.01)


def test_equations_9_and_10_losses():
    image, true_light, light = flat(3, 3, 3), unit(flat(1, 1, 1)), unit(flat(2, 1, 1))
    # The image is exposed to 0.1. A surface is image x brightness / light, where brightness weighs light / daylight.
    weights = np.array([0.25, 0.65, 0.10]) / REFERENCE_DAYLIGHT
    l1 = np.abs(0.1 * (weights @ [2, 1, 1]) / np.array([2, 1, 1]) - 0.1 * weights.sum()).mean()
    expected = 100 * l1 + np.degrees(np.arccos(4 / np.sqrt(18)))
    assert losses.supervised_loss(image, light, true_light, torch.ones(1, 2, 2)) == pytest.approx(expected, rel=1e-4)
    degrees = torch.tensor([[[0.0, 5], [10, 30]]])  # 1 - U is 1, 0.5, 0 and 0
    assert losses.unsupervised_loss(image, light, true_light, degrees) == pytest.approx(expected * 1.5 / 4, rel=1e-4)


def test_equation_11_adds_the_two_losses():
    batches, (supervised, once, twice) = zip(*(first_step(night_weight=weight) for weight in (0, 1, 2)), strict=True)
    assert (batches[0]["night_for_student"] - batches[0]["night"]).mean().abs() < 0.01
    assert (batches[0]["day"] - batches[0]["day_as_night"]).abs().mean() > 0.01
    assert twice - once == pytest.approx(once - supervised, rel=0.01)
    assert once > supervised


def test_the_paper_preset():
    architecture, recipe = PRESETS["paper"]
    with torch.device("meta"):
        assert sum(weight.numel() for weight in UNet(architecture).parameters()) == pytest.approx(27.4e6, rel=0.02)
    assert (architecture.size, recipe.batch_size, recipe.steps, recipe.optimiser) == (256, 16, 140_000, "adam")
    assert [learning_rate(recipe, step) for step in (200, 13_999, 14_001, 139_999, 140_000)] == pytest.approx(
        [1e-3, 1e-3, 9e-4, 1e-4, 0]
    )
