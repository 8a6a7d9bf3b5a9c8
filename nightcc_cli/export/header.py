"""What goes into a file beside its pixels."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcc_cli.containers.layout import new_digest
from nightcc_cli.raw.frame import Metadata

UNKNOWN_DIGEST = "0" * len(new_digest().hexdigest())


@dataclass
class Header:
    # From the digest of the stored pixels to an XMP packet. Its length is the same for any digest.
    xmp: Callable[[str], bytes] | None = None
    metadata: Metadata | None = None
    icc_profile: bytes | None = None
    is_srgb: bool = False
