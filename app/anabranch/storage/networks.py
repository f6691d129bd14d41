"""Networks: named, growing collections of interactions."""

from typing import NamedTuple

import sqlalchemy as sa

from anabranch.errors import BadInputError, ConflictError, NotFoundError
from anabranch.storage.schema.networks import attributes, interaction_ids, networks, nodes

MAX_NAME_LENGTH = 200


class Network(NamedTuple):
    id: int
    name: str
    time_kind: str | None
    node_count: int
    forgotten: int
    origin: str | None
    revision: int
    attribute_revision: int
    active_node_count: int


_NETWORKS = sa.select(*networks.c[Network._fields])
_BY_NAME = _NETWORKS.where(networks.c.name == sa.bindparam("name"))
_BY_ID = _NETWORKS.where(networks.c.id == sa.bindparam("id"))
_LOCK = _BY_ID.with_for_update(key_share=True)  # Rows that refer to the network may still be added.
_UPDATE = networks.update().where(networks.c.id == sa.bindparam("network"))


def find_network(connection: sa.Connection, name: str) -> Network | None:
    row = connection.execute(_BY_NAME, {"name": name}).first() if name.isprintable() else None
    return Network(*row) if row else None


def get_network(connection: sa.Connection, name: str) -> Network:
    if network := find_network(connection, name):
        return network
    names = ", ".join(network.name for network in list_networks(connection)[:10])
    advice = f"The database has: {names}." if names else "Make one with `anabranch ingest NETWORK FILE`."
    raise NotFoundError(f"There is no network {name!r}. {advice}")


def get_network_by_id(connection: sa.Connection, network_id: int) -> Network:
    return _fetch_network(connection, _BY_ID, network_id)


def list_networks(connection: sa.Connection) -> list[Network]:
    return [Network(*row) for row in connection.execute(_NETWORKS.order_by(networks.c.name))]


def lock_network(connection: sa.Connection, network_id: int) -> Network:
    """Block other changes to the network's data until the transaction ends, and return its current state."""
    return _fetch_network(connection, _LOCK, network_id)


def lock_or_create_network(connection: sa.Connection, name: str, origin: str | None = None) -> Network:
    """Lock and return the network `name`, creating it if it does not exist."""
    check_network_name(name)
    if not (network := find_network(connection, name)):
        try:
            with connection.begin_nested():
                connection.execute(networks.insert(), {"name": name, "origin": origin})
        except sa.exc.IntegrityError:
            pass  # A concurrent transaction created it.
        network = get_network(connection, name)
    return lock_network(connection, network.id)


def check_network_name(name: str) -> None:
    is_path_segment = bool(name.strip(".")) and "/" not in name
    if not (is_path_segment and len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
        raise BadInputError(
            f"{name[:MAX_NAME_LENGTH]!r} cannot name a network. "
            f"Use 1 to {MAX_NAME_LENGTH} printable characters and no slash."
        )


def update_network(connection: sa.Connection, network_id: int, **values: object) -> None:
    connection.execute(_UPDATE, {"network": network_id, **values})


def rename_network(connection: sa.Connection, network_id: int, new_name: str) -> None:
    check_network_name(new_name)
    try:
        with connection.begin_nested():
            update_network(connection, network_id, name=new_name)
    except sa.exc.IntegrityError:
        raise ConflictError(f"There is a network {new_name!r} already. Choose another name.") from None


def delete_network(connection: sa.Connection, network_id: int) -> None:
    """Delete a network's rows in every table. Foreign keys cascade to all but the tables filled in bulk."""
    for table in (nodes, attributes, interaction_ids):
        connection.execute(table.delete().where(table.c.network_id == network_id))
    connection.execute(networks.delete().where(networks.c.id == network_id))


def _fetch_network(connection: sa.Connection, query: sa.Executable, network_id: int) -> Network:
    if row := connection.execute(query, {"id": network_id}).first():
        return Network(*row)
    raise NotFoundError("The network has just been deleted.")
