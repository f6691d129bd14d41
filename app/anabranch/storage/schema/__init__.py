"""The table definitions, one module for each subject. Only the migrations create them."""

from anabranch.storage.schema import access, analyses, events, networks, purges, steps
from anabranch.storage.schema.columns import metadata

REVISION = "0002"
"""The migration that these tables match."""

__all__ = ["REVISION", "access", "analyses", "events", "metadata", "networks", "purges", "steps"]
