"""Communities in dynamic networks.

`connect` opens a database, and `detect` works on matrices or graphs with none. They are imported when first
used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from anabranch.errors import AnabranchError, BadInputError, LimitError, NotFoundError

if TYPE_CHECKING:
    from anabranch.client.connection import Client, connect
    from anabranch.client.matrices import detect

__all__ = ["AnabranchError", "BadInputError", "Client", "LimitError", "NotFoundError", "connect", "detect"]

_MODULE_BY_NAME = {"Client": "connection", "connect": "connection", "detect": "matrices"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"anabranch.client.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
