"""Libraries that are installed only with an extra."""

from __future__ import annotations

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]} ({error}); "
            f'in your clone of fastcooc, run: pip install ".[{extra}]"'
        ) from error
