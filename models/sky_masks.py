"""Model-labelled sky masks for equirectangular panoramas: a linear probe on DINOv2 features, snapped to edges."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from transformers import AutoModel

from nightcc_cli.runtime.arrays import Array, resize

FEATURES = "facebook/dinov2-small"
PATCH, GRID = 14, (36, 73)
# The probe learns sky from the upper part of these, and everything else from below the horizon and from indoors.
OPEN_SKIES = """cannon dry_hay_field evening_meadow hilly_terrain_01 kiara_1_dawn kloofendal_overcast kloppenheim_05
noon_grass rooitou_park skidpan snowy_field spruit_sunrise venice_dawn venice_sunset dikhololo_night rogland_clear_night
"""
CLOSED_FORESTS = "rainforest_trail phalzer_forest_01 epping_forest_01 cave_wall crystal_falls"
OPEN_ROWS, CANOPY_ROWS, HORIZON_ROW = 14, 11, 18
SURE_LAND, SURE_SKY, SKY_VARIES = 0.06, 0.55, 0.3
DARK_EV, ROUGH_EV, RIDGE = 1.5, 0.04, 3000


@torch.no_grad()
def _features(model: torch.nn.Module, linear_srgb: Array) -> Array:
    exposed = linear_srgb.clip(0) / np.percentile(linear_srgb[..., 1], 75)
    encoded = resize((exposed / (1 + exposed)) ** 0.45, tuple(PATCH * cells for cells in GRID))
    tokens = model(torch.from_numpy((encoded - 0.45) / 0.225).permute(2, 0, 1)[None]).last_hidden_state[0, 1:]
    return np.dstack([tokens.reshape(*GRID, -1).numpy(), np.full(GRID, 10)])


def _snapped(score: Array, linear_srgb: Array) -> Array:
    """Where the probe is unsure, each pixel goes to whichever of the nearby sky and the nearby land it looks like."""
    log_rgb = np.log(linear_srgb.clip(0) + 0.02 * np.median(linear_srgb))
    weights = np.stack([score > SURE_SKY, score < SURE_LAND])[..., None] + 1e-6
    shares, sums = (gaussian_filter(x, 14, axes=(1, 2)) for x in (weights, weights * log_rgb))
    to_sky, to_land = np.square(log_rgb - sums / shares).sum(3) + 1e-4
    alike = 1 / (1 + np.square(np.maximum(to_sky - SKY_VARIES, 0) / np.minimum(to_land, 3 * SKY_VARIES)))
    near_sky, near_land = (40 * shares[..., 0]).clip(0, 1)
    mask = np.where(score > SURE_SKY + 0.2 * near_land, 1, 1 - (1 - alike) * near_land) * near_sky
    darker = (sums[0] / shares[0] - log_rgb)[..., 2]  # treetops that the probe took for sky
    return mask * (score > SURE_LAND) * (1 - (2 * darker - 1.4).clip(0, 1) * (4 * near_land).clip(0, 1))


def sky_masks(outdoors: dict[str, Array], indoors: list[Array]) -> dict[str, Array]:
    """For each outdoor panorama, the share of each pixel that is sky."""
    model = AutoModel.from_pretrained(FEATURES).eval()
    features = {name: _features(model, panorama) for name, panorama in outdoors.items()}
    sky = [features[name][:OPEN_ROWS] for name in OPEN_SKIES.split()]
    land = [grid[HORIZON_ROW:] for grid in features.values()] + [_features(model, panorama) for panorama in indoors]
    land += [features[name][CANOPY_ROWS:] for name in CLOSED_FORESTS.split()]
    # Without land from high in the frame, the probe would learn height. Anything dark or rough up there is land.
    for name in outdoors.keys() - OPEN_SKIES.split():
        level = np.log2(outdoors[name][..., 2].clip(1e-5))
        is_dark = level < np.percentile(level[: len(level) // 2], 90) - DARK_EV
        is_rough = resize(abs(level - gaussian_filter(level, 1)), GRID) > ROUGH_EV
        land.append(features[name][(resize(is_dark, GRID) > 0.7) & is_rough])
    sky, land = (np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in grids]) for grids in (sky, land))
    probe = np.linalg.solve(3 * sky.T @ sky + land.T @ land + RIDGE * np.eye(sky.shape[1]), 3 * sky.sum(0))
    masks = {}
    for name, panorama in outdoors.items():
        masks[name] = _snapped(resize(features[name] @ probe, panorama.shape), panorama)
        masks[name][len(panorama) // 2 :] = 0
    return masks
