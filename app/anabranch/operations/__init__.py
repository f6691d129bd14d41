"""The operations that read or write files, or that combine several services."""

from functools import cache

from anabranch.operations import administration, analysis, ingestion, output
from anabranch.options import Interface
from anabranch.service.catalog import load_operations
from anabranch.service.registry import REGISTRY, Operation

__all__ = ["administration", "analysis", "ingestion", "load_catalog", "output"]


@cache
def load_catalog(interface: Interface) -> dict[str, Operation]:
    """Return every operation that `interface` offers, by name, in alphabetical order."""
    load_operations()
    return {name: each for name, each in sorted(REGISTRY.items()) if interface in each.interfaces}
