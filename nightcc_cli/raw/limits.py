"""Refusing a picture by the size that its header claims, before any memory is spent on it."""

from contextvars import ContextVar

from nightcc_cli.errors import NightccError

MAX_PIXELS = 250_000_000
# Measured: a photo's peak is this many copies of its decoded values, and this much more a pixel to write a JPEG.
_COPIES, _OUTPUT_BYTES = 4, 6
memory_limit = ContextVar[int | None]("memory_limit", default=None)


class NeedsMemory(NightccError):
    """Its one argument is the number of bytes."""

    def __str__(self) -> str:
        return f"it needs about {self.args[0] / 1e9:.1f} GB of memory, which is more than is free"


def check_size(height: int, width: int, bytes_a_pixel: int = 0) -> None:
    """`bytes_a_pixel` is of the decoded frame."""
    if height * width > MAX_PIXELS:
        raise NightccError(f"it claims {width} x {height} pixels, over the limit of {MAX_PIXELS // 10**6} MP")
    needed, limit = height * width * (_COPIES * bytes_a_pixel + _OUTPUT_BYTES), memory_limit.get()
    if limit is not None and needed > limit:
        raise NeedsMemory(needed)
