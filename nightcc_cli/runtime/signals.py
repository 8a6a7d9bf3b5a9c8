"""Ending cleanly when asked to."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


@contextmanager
def on_stop(handler: Callable[[int], None]) -> Iterator[None]:
    """Call `handler` for Ctrl-C, a kill or a closed terminal. A signal that is ignored, as under nohup, stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _STOP_SIGNALS if is_main and signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda number, _frame: handler(number)) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def stops_raised() -> Iterator[None]:
    """Only the first signal raises. A shell sends a second SIGHUP, which would cut the cleaning up short."""
    received: list[int] = []

    def stop(number: int) -> None:
        received.append(number)
        if len(received) == 1:
            raise Stopped(number)

    with on_stop(stop):
        yield
