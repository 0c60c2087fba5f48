"""Late imports of optional packages."""

import importlib
from types import ModuleType

from face3d.core.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the `extra` that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which did not import ({error}). "
            f'In a face3d checkout, run: pip install ".[{extra}]"'
        ) from error
