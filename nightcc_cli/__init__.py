"""Remove mixed colour casts from night photographs. docs/python.md describes this API."""

from typing import TYPE_CHECKING, Any

from nightcc_cli.errors import NightccError
from nightcc_cli.settings import Look

if TYPE_CHECKING:
    from nightcc_cli.api import Correction, Corrector, load_model, same_balance

__all__ = ["Correction", "Corrector", "Look", "NightccError", "load_model", "same_balance"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    from nightcc_cli import api  # on first use, so that the command line starts quickly

    return getattr(api, name)
