"""Nodes and their labels. A label is stored only here; other tables refer to the node id."""

import unicodedata
from collections.abc import Sequence
from hashlib import blake2s
from itertools import batched, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from anabranch.storage import networks
from anabranch.storage.backends.bulk import fetch_raw_rows, insert_columns
from anabranch.storage.backends.lookup import lookup_values
from anabranch.storage.interactions.label_cache import get_cached_labels
from anabranch.storage.networks import Network
from anabranch.storage.schema.networks import node_keys, nodes

if TYPE_CHECKING:
    import polars as pl

ABSENT = -1
KEYS_PER_PAGE, MAX_PAGES_PER_QUERY = 1024, 1000
KEY_DTYPE = np.dtype("<u8")

_PAGES = sa.select(node_keys.c.page, node_keys.c.data).where(
    node_keys.c.network_id == sa.bindparam("network"),
    node_keys.c.page.in_(sa.bindparam("pages", expanding=True)),
)
_FORGOTTEN_IDS = sa.select(nodes.c.id).where(
    nodes.c.network_id == sa.bindparam("network"), nodes.c.label.is_(None)
)


def find_node_id(connection: sa.Connection, network_id: int, label: str) -> int | None:
    if "\0" in label or label != label.encode(errors="replace").decode():
        return None
    variants = [label, *(unicodedata.normalize(form, label) for form in ("NFC", "NFD"))]
    matched_ids = lookup_values(connection, nodes.c.id, nodes.c.label, network_id, variants)
    return next((node_id for node_id in matched_ids if node_id is not None), None)


def list_labels(connection: sa.Connection, network_id: int, node_ids: Any = None) -> list[str | None]:
    """Return the label of each of `node_ids`, by default of all nodes. A forgotten node has None."""
    if node_ids is None:
        node_ids = np.arange(networks.get_network_by_id(connection, network_id).node_count)
    return lookup_values(
        connection, nodes.c.label, nodes.c.id, network_id, np.asarray(node_ids, np.int64).tolist()
    )


def read_label_series(connection: sa.Connection, network_id: int, node_ids: Any = None) -> pl.Series:
    import polars as pl

    return pl.Series("node", list_labels(connection, network_id, node_ids), pl.String)


def read_sort_keys(connection: sa.Connection, network_id: int, node_ids: np.ndarray) -> np.ndarray:
    """Return a stable hash of each node's label, which gives an order that does not depend on the ids."""
    node_pages, offsets = np.divmod(np.asarray(node_ids, np.int64), KEYS_PER_PAGE)
    is_needed = np.bincount(node_pages) > 0
    row_by_page = np.cumsum(is_needed) - 1
    pages = np.flatnonzero(is_needed).tolist()
    keys = np.zeros((len(pages), KEYS_PER_PAGE), np.uint64)
    for page_batch in batched(pages, MAX_PAGES_PER_QUERY, strict=False):
        for page, data in connection.execute(_PAGES, {"network": network_id, "pages": page_batch}):
            keys[row_by_page[page], : len(data) // KEY_DTYPE.itemsize] = np.frombuffer(data, KEY_DTYPE)
    return keys[row_by_page[node_pages], offsets]


def register_labels(
    connection: sa.Connection, network: Network, labels: Sequence[str], *, use_cache: bool = False
) -> np.ndarray:
    """Return the node id of each of the distinct `labels`, inserting new ones. Forgotten ones get ABSENT.

    `network` must have been read under its lock. `use_cache` keeps the ids in memory for the next batch.
    """
    network_id, node_count = network.id, network.node_count
    node_ids = _resolve_labels(connection, network, labels, use_cache)
    # Inserting in label order traverses the index once.
    new_indices = np.array(
        sorted(np.flatnonzero(node_ids == ABSENT).tolist(), key=labels.__getitem__), np.int64
    )
    if not len(new_indices):
        return node_ids
    new_labels = [labels[index] for index in new_indices.tolist()]
    if network.forgotten:
        new_indices = new_indices[~find_forgotten(connection, network_id, new_labels)]
        new_labels = [labels[index] for index in new_indices.tolist()]
    keys = _hash_labels(new_labels)
    node_ids[new_indices] = np.arange(node_count, node_count + len(new_indices))
    insert_columns(
        connection, nodes, {"network_id": network_id, "id": node_ids[new_indices], "label": new_labels}
    )
    _append_keys(connection, network_id, node_count, keys)
    networks.update_network(connection, network_id, node_count=node_count + len(new_indices))
    return node_ids


def find_equivalent_nodes(connection: sa.Connection, network_id: int, label: str) -> list[int]:
    """Return the ids of the nodes whose label is canonically equivalent to `label` in Unicode."""
    normalized = unicodedata.normalize("NFC", label)
    query = sa.select(nodes.c.id, nodes.c.label).where(
        nodes.c.network_id == network_id, nodes.c.label.is_not(None)
    )
    rows = fetch_raw_rows(connection.execute(query))
    return [
        node_id for node_id, stored_label in rows if unicodedata.normalize("NFC", stored_label) == normalized
    ]


def find_forgotten(connection: sa.Connection, network_id: int, labels: Sequence[str]) -> np.ndarray:
    """Return whether each of `labels` is the label of a forgotten node, in any Unicode normal form."""
    forgotten_ids = np.array(connection.scalars(_FORGOTTEN_IDS, {"network": network_id}).all(), np.int64)
    forgotten_keys = read_sort_keys(connection, network_id, forgotten_ids)
    is_forgotten = np.isin(_hash_labels(labels), forgotten_keys)
    non_ascii = [index for index, label in enumerate(labels) if not label.isascii()]
    for form in ("NFC", "NFD"):
        variants = [unicodedata.normalize(form, labels[index]) for index in non_ascii]
        is_forgotten[non_ascii] |= np.isin(_hash_labels(variants), forgotten_keys)
    return is_forgotten


def erase_labels(connection: sa.Connection, network: Network, node_ids: Sequence[int], label: str) -> None:
    """Erase the nodes' labels. The hash of `label` in NFC is retained, to recognise it in later input."""
    key = _hash_labels([unicodedata.normalize("NFC", label)]).tobytes()
    for node_id in node_ids:
        connection.execute(nodes.update().filter_by(network_id=network.id, id=node_id), {"label": None})
        page, index = divmod(node_id, KEYS_PER_PAGE)
        page_key = {"network_id": network.id, "page": page}
        data = bytearray(connection.execute(sa.select(node_keys.c.data).filter_by(**page_key)).scalar_one())
        data[index * len(key) : (index + 1) * len(key)] = key
        connection.execute(node_keys.update().filter_by(**page_key), {"data": bytes(data)})
    networks.update_network(connection, network.id, forgotten=network.forgotten + len(node_ids))


def _hash_labels(labels: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"".join([blake2s(label.encode()).digest() for label in labels]), KEY_DTYPE)[::4]


def _resolve_labels(
    connection: sa.Connection, network: Network, labels: Sequence[str], use_cache: bool
) -> np.ndarray:
    """Return the node id of each of `labels`, or ABSENT."""
    node_ids, cached_count = np.full(len(labels), ABSENT, np.int32), 0
    if use_cache:
        cached = get_cached_labels(connection, network, len(labels))
        node_ids[:], cached_count = list(map(cached.ids.get, labels, repeat(ABSENT))), cached.count
    if cached_count < network.node_count:
        missing = np.flatnonzero(node_ids == ABSENT)
        missing_labels = [labels[index] for index in missing.tolist()]
        matched_ids = lookup_values(connection, nodes.c.id, nodes.c.label, network.id, missing_labels)
        node_ids[missing] = [ABSENT if node_id is None else node_id for node_id in matched_ids]
    return node_ids


def _append_keys(connection: sa.Connection, network_id: int, node_count: int, keys: np.ndarray) -> None:
    page, used_count = divmod(node_count, KEYS_PER_PAGE)
    data = keys.tobytes()
    if used_count:
        delete = node_keys.delete().where(node_keys.c.network_id == network_id, node_keys.c.page == page)
        data = connection.execute(delete.returning(node_keys.c.data)).scalar_one() + data
    page_bytes = KEYS_PER_PAGE * KEY_DTYPE.itemsize
    pages = [data[start : start + page_bytes] for start in range(0, len(data), page_bytes)]
    insert_columns(
        connection, node_keys, {"network_id": network_id, "page": page + np.arange(len(pages)), "data": pages}
    )
