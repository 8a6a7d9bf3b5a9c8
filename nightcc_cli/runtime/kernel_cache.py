"""Numba's disk cache, without the half second that it spends readying a compiler that a hit never needs."""

import logging
from functools import cache
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


@cache
def _explain_the_wait() -> None:
    logging.getLogger("nightcc").warning("compiling for this machine, which happens once and takes up to half a minute")


class KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(sig, target_context):
                return loaded
        _explain_the_wait()
        return None
