"""Every setting of a training run, and the presets."""

from dataclasses import dataclass, replace

from nightcc_cli.data.stream import Sampling
from nightcc_cli.network.architecture import Architecture


@dataclass(frozen=True)
class Recipe(Sampling):
    optimiser: str = "muon"  # or "adam"
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    decay_stairs: int = 0  # the rate falls to 0 in this many equal drops; 0 is a smooth fall
    momentum: float = 0.995  # of the teacher
    anchored: bool = False  # learn the starting model's answers, not the truth
    sky_anchored: bool = False  # the same, for what is sky alone
    grey_peak: bool = False  # first take out the bias that the unlabelled shots show
    # The unlabelled loss.
    night_weight: float = 1.0
    uncertainty: bool = True
    masking: bool = False  # it gains nothing in our ablation


def suited_to(recipe: Recipe, architecture: Architecture) -> Recipe:
    """A network with no sky head has nothing to learn from painted skies."""
    return recipe if architecture.sky else replace(recipe, skies=0)


FINE_TUNING_SLOWDOWN = 5
# With no real labelled photos, learning the generator's truth makes the model forget daylight. Anchoring does not.
ADAPTING = Recipe(
    steps=60,
    batch_size=16,
    optimiser="adam",
    learning_rate=1e-4,
    momentum=0.99,
    rendered=0.65,
    skies=0.1,
    relit=0.25,
    night_augmented=0,
    tint=False,  # it gains nothing in our ablation
    anchored=True,
    grey_peak=True,
)
ADAPTING_WITH_PICKS = replace(
    ADAPTING,
    learning_rate=2e-4,
    momentum=0.9,
    rendered=0,
    skies=0,
    relit=0.1,
    anchored=False,
    sky_anchored=True,
    night_weight=0.3,
)
ADAPTING_WITH_LABELS = replace(
    ADAPTING,
    steps=600,
    batch_size=32,
    rendered=Recipe.rendered,
    skies=Recipe.skies,
    relit=Recipe.relit,
    anchored=False,
    grey_peak=False,
)
STEPS_A_SHOT = 20  # so that a handful of shots is not learned by heart
PRESETS = {
    "compact": (Architecture(sky=True), Recipe()),
    "paper": (
        Architecture(size=256, widths=(64, 128, 256, 512), blocks=2, patch=1, lights=0, normalised=True),
        Recipe(
            steps=140_000,
            batch_size=16,
            optimiser="adam",
            learning_rate=1e-3,
            weight_decay=0,
            decay_stairs=10,
            momentum=0.999,
            rendered=0,
            skies=0,
            relit=0,
            night_augmented=0.5,
            masking=True,
            tint=False,
        ),
    ),
}
