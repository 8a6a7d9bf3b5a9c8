"""Matplotlib, loaded only when something is drawn, and with no window or global state."""

from typing import TYPE_CHECKING

from nightcc_cli.runtime.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width_inches: float, height_inches: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width_inches, height_inches), dpi=120, layout="constrained")


def as_label(text: str) -> str:
    """Dollar signs would otherwise start a formula."""
    return printable(text).replace("$", r"\$")
