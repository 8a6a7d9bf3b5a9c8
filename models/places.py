"""The Poly Haven panoramas that the recipe uses, and labelled views of them."""

from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
from scipy.ndimage import map_coordinates

from nightcc_cli.colour.spaces import SRGB_TO_XYZ, Camera
from nightcc_cli.data.scenes.sensor import expose
from nightcc_cli.data.scenes.shoot import write_raw
from nightcc_cli.runtime.arrays import Array, resize, transform

# None of the test set's places is here.
NAMES = {
    "day_nature": """blue_grotto cannon cave_wall chinese_garden crystal_falls dry_hay_field
        epping_forest_01 evening_meadow forest_slope greenwich_park_02 hilly_terrain_01
        immenstadter_horn kiara_1_dawn kloofendal_overcast kloppenheim_05 noon_grass
        phalzer_forest_01 pink_sunrise quarry_02 rainforest_trail rooitou_park snowy_field
        snowy_forest_path_01 snowy_park_01 spruit_sunrise studio_garden sunny_vondelpark
        tiergarten""",
    "day_urban": """canary_wharf future_parking modern_buildings_2 palermo_sidewalk palermo_square
        pedestrian_overpass potsdamer_platz round_platform skidpan spree_bank
        urban_street_01 venice_dawn venice_piazzetta venice_sunset wide_street_01""",
    "indoor_artificial_or_mixed": """adams_place_bridge aerodynamics_workshop blocky_photo_studio blue_photo_studio
        christmas_photo_studio_01 christmas_photo_studio_07 circus_arena empty_warehouse_01
        fireplace old_hall poly_haven_studio royal_esplanade thatch_chapel
        vintage_measuring_lab""",
    "indoor_daylight": """abandoned_games_room_02 artist_workshop brown_photostudio_01 brown_photostudio_02
        brown_photostudio_06 brown_photostudio_07 drachenfels_cellar lebombo
        peppermint_powerplant sepulchral_chapel_rotunda small_hangar_01 solitude_interior
        vestibule""",
    "night_natural": """dikhololo_night rogland_clear_night""",
}
SIDE = 96
# Views of each place, by its group. Night photos are mostly of streets and rooms.
VIEWS = {
    "day_nature": 54,
    "day_urban": 108,
    "indoor_daylight": 96,
    "indoor_artificial_or_mixed": 132,
    "night_natural": 96,
}
OPEN_SKY = 0.27  # of a panorama; under a canopy the masks miss too much
NEAR_GROUND, ANY_GROUND = np.radians(-36), np.radians(-10)


@dataclass
class Place:
    name: str
    linear_srgb: Array
    ground_light_srgb: Array
    group: str

    @property
    def indoors(self) -> bool:
        return self.group.startswith("indoor")


def elevations(rows: int) -> Array:
    return (0.5 - (np.arange(rows) + 0.5) / rows) * np.pi


def ground_light(linear_srgb: Array) -> Array:
    """What a grey card at the tripod would show: the upper half, summed by the cosine law."""
    elevation = elevations(len(linear_srgb))[:, None, None]
    return (linear_srgb * np.sin(elevation).clip(0) * np.cos(elevation)).sum((0, 1))


def ground_mask(linear_srgb: Array) -> Array:
    """Where the tripod's light can be trusted: low down, and neither in a shadow nor in a brighter pool."""
    elevation, level = elevations(len(linear_srgb))[:, None], np.log2(linear_srgb[..., 1].clip(1e-6))
    return (elevation < ANY_GROUND) & (abs(level - np.median(level[elevation[:, 0] < NEAR_GROUND])) < 1.3)


def random_view(planes: Array, rng: np.random.Generator) -> Array:
    """A 3:2 perspective view, squashed square as the network sees it."""
    half_width, pitch = rng.uniform(0.5, 1.2), rng.uniform(-0.5, 0.12)
    x, y = np.meshgrid(np.linspace(-1, 1, 2 * SIDE) * half_width, np.linspace(1, -1, 2 * SIDE) * half_width / 1.5)
    y, z = y * np.cos(pitch) + np.sin(pitch), np.cos(pitch) - y * np.sin(pitch)
    rows = (0.5 - np.arctan2(y, np.hypot(x, z)) / np.pi) * planes.shape[1]
    columns = (np.arctan2(x, z) / (2 * np.pi) + rng.random()) * planes.shape[2]
    view = [map_coordinates(plane, [rows, columns], order=1, mode="grid-wrap") for plane in planes]
    return resize(np.stack(view, -1), (SIDE, SIDE))


def write_png(path: Path, values: Array) -> None:
    path.write_bytes(imagecodecs.png_encode(np.round(values.clip(0, 1) * 65535).astype(np.uint16)))


def cut_views(place: Place, sky: Array | None, cameras: list[Camera], out: Path) -> None:
    """Each under the place's own light.

    Training relights them by spectra. Merely scaled to sodium's colour, warm ground would stay warm, as it does not
    under the real lamp.
    """
    rng = np.random.default_rng(list(place.name.encode()))
    masks = [ground_mask(place.linear_srgb), np.zeros(place.linear_srgb.shape[:2]) if sky is None else sky]
    planes = np.stack([*np.moveaxis(place.linear_srgb, 2, 0), *masks]).astype(np.float32)
    is_open = masks[1].mean() > OPEN_SKY
    for number in range(VIEWS[place.group]):
        view, camera = random_view(planes, rng), cameras[rng.integers(len(cameras))]
        path, srgb_to_camera = out / f"{place.name}_{number:03}.dng", camera.xyz_to_camera @ SRGB_TO_XYZ
        light = srgb_to_camera @ place.ground_light_srgb
        camera_rgb = expose(transform(view[..., :3], srgb_to_camera), 0.2)
        write_raw(path, camera_rgb, camera, mosaic=False)
        # Walls get nearly the ground's light, so some views label them too.
        known = view[..., 3] > 0.5
        known = view[..., 4] < 0.3 if number % 3 == 0 or known.mean() < 0.05 else known
        write_png(path.with_suffix(".truth.png"), light / light.max() * known[..., None])
        if place.indoors or is_open:
            write_png(path.with_suffix(".sky.png"), view[..., 4])
