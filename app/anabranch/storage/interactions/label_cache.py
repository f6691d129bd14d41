"""Cache the node ids of a feed's labels between batches. Lookups would take a third of a batch's time."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from anabranch.storage.networks import Network
from anabranch.storage.schema.networks import nodes
from anabranch.tuning import get_tuning

_LABELS_IN_RANGE = (
    sa.select(nodes.c.label)
    .where(nodes.c.network_id == sa.bindparam("network"))
    .where(nodes.c.id.between(sa.bindparam("first"), sa.bindparam("last")))
    .order_by(nodes.c.id)
)


@dataclass
class CachedLabels:
    """The labels of the node ids below `count`."""

    forgotten_count: int
    count: int = 0
    last_label: str | None = None
    ids: dict[str | None, int] = field(default_factory=dict)


_cache_by_pool: WeakKeyDictionary[Any, OrderedDict[int, CachedLabels]] = WeakKeyDictionary()
_cache_lock = threading.Lock()


def get_cached_labels(connection: sa.Connection, network: Network, label_count: int) -> CachedLabels:
    """Return the cache entry, extended for a batch with `label_count` labels.

    The caller holds the network's lock and has added no node under it, so only committed labels are read.
    """
    with _cache_lock:
        cache = _cache_by_pool.setdefault(connection.engine.pool, OrderedDict())
        entry = cache.pop(network.id, None)
    if entry is None or not _extend_cache(connection, network, entry, label_count):
        entry = CachedLabels(network.forgotten)
        _extend_cache(connection, network, entry, label_count)
    with _cache_lock:
        cache[network.id] = entry
        while sum(cached.count for cached in cache.values()) > get_tuning().max_cached_labels:
            cache.popitem(last=False)
    return entry


def _extend_cache(connection: sa.Connection, network: Network, entry: CachedLabels, label_count: int) -> bool:
    """Return False if `entry` is stale, because a node was forgotten or a backup was restored."""
    stop = min(
        network.node_count,
        entry.count + get_tuning().read_ahead_factor * label_count,
        get_tuning().max_cached_labels,
    )
    parameters = {"network": network.id, "first": entry.count - 1, "last": stop - 1}
    labels = connection.scalars(_LABELS_IN_RANGE, parameters).all()
    if entry.forgotten_count != network.forgotten or (entry.count and labels[:1] != [entry.last_label]):
        return False
    entry.ids.update(zip(labels[bool(entry.count) :], range(entry.count, stop), strict=True))
    entry.count, entry.last_label = stop, labels[-1] if labels else None
    return True
