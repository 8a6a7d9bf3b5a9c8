"""Remove mixed colour casts from night photographs. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nightcc_cli.errors import NightccError
from nightcc_cli.settings import Look

if TYPE_CHECKING:
    from nightcc_cli.api import Correction, Corrector, load_model, same_balance
    from nightcc_cli.evaluation.evaluate import Evaluation, evaluate
    from nightcc_cli.export.save import save
    from nightcc_cli.network.module import load_module

__all__ = [
    "Correction",
    "Corrector",
    "Evaluation",
    "Look",
    "NightccError",
    "evaluate",
    "load_model",
    "load_module",
    "same_balance",
    "save",
]
_HOMES = {"save": "export.save", "load_module": "network.module"} | dict.fromkeys(
    ("Evaluation", "evaluate"), "evaluation.evaluate"
)


def __getattr__(name: str) -> Any:
    """Each is imported on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"nightcc_cli.{_HOMES.get(name, 'api')}"), name)
