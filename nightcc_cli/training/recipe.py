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
    # The unlabelled batch.
    night_from: int = 0  # the first step that has one
    night_weight: float = 1.0
    uncertainty: bool = True
    masking: bool = True
    tint: bool = True


FINE_TUNING_SLOWDOWN = 5
# The user's own shots have only the model's labels, so they are always relit and never taken at their word.
ADAPTING = Recipe(
    steps=1000,
    batch_size=16,
    optimiser="adam",
    learning_rate=5e-5,
    momentum=0.99,
    rendered=0.75,
    relit=0.25,
    night_augmented=0,
)
ADAPTING_WITH_LABELS = replace(ADAPTING, batch_size=32, rendered=Recipe.rendered, relit=Recipe.relit)
STEPS_A_SHOT = 20  # so that a handful of shots is not learned by heart
PRESETS = {
    "compact": (Architecture(), Recipe()),
    "paper": (
        Architecture(size=256, widths=(64, 128, 256, 512), blocks=2, patch=1, lights=0),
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
            tint=False,
        ),
    ),
}
