"""What the user can choose about a photo. This module imports nothing heavy, so that the CLI can read it."""

from dataclasses import dataclass
from pathlib import Path

from nightcc_cli.errors import NightccError

VERSION = "0.3.0"
SOFTWARE = f"nightcc {VERSION}"
SUFFIXES = {"tiff": ".tif", "png": ".png", "jpeg": ".jpg", "dng": ".dng"}
COLOR_SPACES = ("srgb", "display-p3", "adobe-rgb", "prophoto", "rec2020")
CLASSICAL_METHODS = (
    "grey-world",
    "white-patch",
    "grey-edge",
    "local-grey-world",
    "grey-pixels",
    "grey-pixels-2",
    "grey-pixels-3",
    "grayness-index",
)
METHODS = ("model", *CLASSICAL_METHODS)
DEVICES = ("auto", "cpu", "cuda", "mps")
UNCERTAINTIES = ("learned", "paper")
INPUT_ENCODINGS = ("auto", "srgb", "linear")
SKIES = ("keep", "correct")
TONES = ("camera", "neutral")
MAX_EXPOSURE_EV, MAX_DENOISE = 10, 4
NEARLY_CLIPPED = 0.98  # of white: sensors bend a little before they saturate
MIN_USABLE_SHARE = 0.3  # of a cell of the network's input; less is mostly the rim of a lamp
_RENDERED = ("tiff", "png", "jpeg")
FORMATS_FOR = {"quality": ("jpeg",), "compress": ("tiff", "dng")} | dict.fromkeys(
    ("color_space", "linear", "max_size", "tone"), _RENDERED
)


def shipped_model() -> Path:
    """Inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "models").is_dir() else package.parent) / "models" / "nightcc.safetensors"


def _check(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        raise NightccError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value}")


def _check_range(name: str, value: float | str, low: float, high: float) -> None:
    if isinstance(value, str) or not low <= value <= high:
        raise NightccError(f"{name} must be a number from {low} to {high}, not {value}")


@dataclass(frozen=True)
class Estimation:
    """How the light is found."""

    method: str = "model"
    model: Path | None = None
    device: str = "auto"
    uncertainty: str = "learned"
    input_encoding: str = "auto"  # of images that are not raws

    def __post_init__(self) -> None:
        _check("method", self.method, METHODS)
        _check("device", self.device, DEVICES)
        _check("uncertainty", self.uncertainty, UNCERTAINTIES)
        _check("input encoding", self.input_encoding, INPUT_ENCODINGS)
        if self.model and self.method != "model":
            raise NightccError(f"a model file has no use with method {self.method}")

    @property
    def model_path(self) -> Path | None:
        return (self.model or shipped_model()) if self.method == "model" else None


@dataclass(frozen=True)
class Look:
    """How the photo is developed."""

    strength: float = 1.0
    warmth: float = 0.0
    global_light: bool = False
    exposure: float | str = 0.0  # EV, or "auto"
    color_space: str = "srgb"
    linear: bool = False
    bits: int = 16  # 32 is float
    max_size: int | None = None
    sky: str = "keep"
    denoise: float = 1.0
    repair: bool = True
    tone: str = "camera"

    def __post_init__(self) -> None:
        _check_range("strength", self.strength, 0, 1)
        _check_range("warmth", self.warmth, -1, 1)
        if self.exposure != "auto":
            _check_range("exposure, unless auto,", self.exposure, -MAX_EXPOSURE_EV, MAX_EXPOSURE_EV)
        _check("color space", self.color_space, COLOR_SPACES)
        _check("sky", self.sky, SKIES)
        _check_range("denoise", self.denoise, 0, MAX_DENOISE)
        _check("tone", self.tone, TONES)
        _check("bits", self.bits, (8, 16, 32))
        if self.max_size is not None:
            _check_range("max size", self.max_size, 1, 1_000_000)


@dataclass(frozen=True)
class Output:
    """How the photo is stored."""

    format: str = "tiff"
    quality: int = 92
    compress: bool = False
    strip_metadata: bool = False
    maps: bool = True
    view_maps: bool = False

    def __post_init__(self) -> None:
        _check_range("quality", self.quality, 1, 100)
