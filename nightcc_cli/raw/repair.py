"""What is done to a decoded frame before its light is estimated."""

from dataclasses import replace

from nightcc_cli.raw.defects import mend_sites
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.greens import even_greens
from nightcc_cli.raw.preview import Preview, make_preview


def repair_and_preview(frame: Frame, keep_repairs: bool = True) -> Preview:
    """Repairs a mosaic in place. The preview always shows it repaired, so the estimate does not depend on the look."""
    if frame.pattern is not None:
        frame = frame if keep_repairs else replace(frame, data=frame.data.copy())
        mend_sites(frame)
        if frame.is_bayer and frame.data.dtype.kind != "f":
            even_greens(frame)
    return make_preview(frame)
