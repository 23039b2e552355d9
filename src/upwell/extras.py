"""Optional dependencies, imported on use."""

import importlib
from types import ModuleType

from upwell.errors import UpwellError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UpwellError(
            f"This needs the {extra} extra. In Upwell's source folder, run: pip install '.[{extra}]'"
        ) from error
