"""Load the operations that the service declares."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from anabranch.options import Interface
from anabranch.service import commands, queries
from anabranch.service.registry import REGISTRY, Operation


@cache
def load_operations() -> dict[str, Operation]:
    """Return the tabular operations that every interface offers, by name, in alphabetical order."""
    for package in (queries, commands):
        for module in iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    return {
        name: each
        for name, each in sorted(REGISTRY.items())
        if each.tabular and Interface.HTTP in each.interfaces
    }
