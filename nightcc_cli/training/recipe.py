"""Every setting of a training run, and the presets."""

from dataclasses import dataclass, replace

from nightcc_cli.estimate.unet import Architecture


@dataclass(frozen=True)
class Recipe:
    steps: int = 4000
    batch_size: int = 32
    seed: int = 0
    optimiser: str = "muon"  # or "adam"
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    decay_stairs: int = 0  # the rate falls to 0 in this many equal drops; 0 is a smooth fall
    momentum: float = 0.995  # of the teacher
    # Shares of the labelled batch. The rest is real photographs under their own light.
    rendered: float = 0.5
    relit: float = 0.22
    night_augmented: float = 0.02
    anchored: bool = False  # label that batch with the starting model's answers, not with the truth
    # The unlabelled batch.
    night_from: int = 0  # the first step that has one
    night_weight: float = 1.0
    uncertainty: bool = True
    masking: bool = False  # it raised the error in our ablation
    tint: bool = True


FINE_TUNING_SLOWDOWN = 5
# With no real labelled photos, learning the generator's truth makes the model forget daylight. Anchoring does not.
ADAPTING = Recipe(
    steps=600,
    batch_size=16,
    optimiser="adam",
    learning_rate=1e-4,
    momentum=0.99,
    rendered=0.75,
    relit=0.25,
    night_augmented=0,
    anchored=True,
)
ADAPTING_WITH_LABELS = replace(ADAPTING, batch_size=32, rendered=Recipe.rendered, relit=Recipe.relit, anchored=False)
STEPS_A_SHOT = 20  # so that a handful of shots is not learned by heart
PRESETS = {
    "compact": (Architecture(), Recipe()),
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
            relit=0,
            night_augmented=0.5,
            masking=True,
            tint=False,
        ),
    ),
}
