"""File formats, models, inference, simulated participants and reports. docs/python.md describes these names.

Each is loaded when it is first used, so that a command which fits nothing need not wait for scipy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403


def __dir__() -> list[str]:
    """List the public names, so that a notebook can complete them."""
    return __getattr__("__all__")


def __getattr__(name: str) -> Any:
    if name != "__all__" and name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module(".api", __name__), name)
