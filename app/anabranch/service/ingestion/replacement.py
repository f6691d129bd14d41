"""The ingest of `run`, after which the network holds exactly the input given."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain, count
from os import PathLike
from os.path import commonprefix
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from anabranch.errors import ConflictError
from anabranch.formatting import format_count
from anabranch.readers.interactions import ProgressCallback, read_interactions
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.files import InputFile, Upload
from anabranch.readers.sources.inputs import Inputs, list_inputs, open_inputs
from anabranch.readers.summary import ReadSummary
from anabranch.service.ingestion.batches import (
    IngestResult,
    build_replayed_result,
    describe_batches,
    get_batch_name,
    store_batch,
)
from anabranch.storage import networks
from anabranch.storage.database import Database
from anabranch.storage.interactions import batch_rows, batches
from anabranch.storage.interactions.changes import mark_changed
from anabranch.storage.networks import Network

_SUFFIXES = (
    r"(\.(csv|tsv|txt|dat|tab|edges|xlsx?|ods|parquet|jsonl?|ndjson|gexf|graphml|gml|net|gz|bz2|xz|zip))+$"
)


def ingest_for_run(
    database: Database,
    inputs: Inputs,
    options: ReadOptions | None = None,
    network: str | None = None,
    progress: ProgressCallback | None = None,
    check: Callable[[ReadSummary], None] | None = None,
    *,
    replace: bool = False,
) -> IngestResult:
    """Replace the earlier batch from the same source, unless the input and `options` are identical.

    Replacing other data requires `replace`. By default the network is named after the input, with a number
    if that name is taken. `check` may refuse what was read, before any of it is stored.
    """
    options, sources = options or ReadOptions(), list_inputs(inputs)
    name, origin = _derive_name_and_origin(sources)
    networks.check_network_name(name if network is None else network)
    with ExitStack() as stack:
        opened_inputs = open_inputs(inputs, options, stack)
        fingerprint = _compute_fingerprint(opened_inputs, options)
        with database.read() as connection:
            existing = _find_network(connection, network, origin)
            if existing and (replayed := _find_identical_batch(connection, existing, fingerprint)):
                return replayed
        read_result = stack.enter_context(read_interactions(opened_inputs, options, None, progress))
        if check:
            check(read_result.understood)
        source_digest = _compute_source_digest(sources, origin)
        with database.write() as connection:
            target = _lock_network(connection, network, name, origin)
            if replayed := _find_identical_batch(connection, target, fingerprint):
                return replayed
            outdated = [
                batch for batch in batches.list_batches(connection, target.id) if not batch.retracted_at
            ]
            descriptions = tuple(
                f"batch {batch.number} ({batch.name[:100]}, {format_count(batch.rows, 'interaction{s}')})"
                for batch in outdated
            )
            if not (
                replace
                or all(_has_source(batch, source_digest, read_result.understood) for batch in outdated)
            ):
                raise ConflictError(
                    f"The network {target.name} holds other data: {describe_batches(descriptions)}. To add "
                    "to it, use `anabranch ingest` and `anabranch analyze`. To replace it, give --replace. "
                    "To keep both, give another --network."
                )
            numbers = [batch.number for batch in outdated]
            if changed := batch_rows.retract_all_batches(connection, target.id):
                reason = (
                    f"batch {numbers[0]} replaced"
                    if len(numbers) == 1
                    else f"{len(numbers):,} batches replaced"
                )
                mark_changed(connection, target.id, *changed, reason, removal=True)
            batch_columns = {"origin": "run", "fingerprint": fingerprint, "source_digest": source_digest}
            stored = store_batch(
                connection,
                networks.get_network_by_id(connection, target.id),
                read_result,
                batch_columns,
                by_content=True,
            )
            return dataclasses.replace(stored, replaced=descriptions)


def _compute_source_digest(sources: list[Any], origin: str) -> str:
    """Return what identifies the input in a later run. An upload or standard input could be anything."""
    is_anonymous = any(
        isinstance(source, Upload) or (isinstance(source, str) and source == "-") for source in sources
    )
    return "" if is_anonymous else origin


def _has_source(batch: batches.Batch, source_digest: str, summary: ReadSummary) -> bool:
    if batch.origin != "run" or not source_digest:
        return False
    if batch.source_digest is None:  # Schema 0001 kept only the paths as they were typed.
        return batch.name == get_batch_name(summary)
    return batch.source_digest == source_digest


def _find_network(connection: sa.Connection, requested_name: str | None, origin: str) -> Network | None:
    if requested_name is not None:
        return networks.find_network(connection, requested_name)
    return next(
        (
            network
            for network in networks.list_networks(connection)
            if _is_named_after(connection, network, origin)
        ),
        None,
    )


def _is_named_after(connection: sa.Connection, network: Network, origin: str) -> bool:
    """Return whether `run` named the network after this input, and nobody has ingested into it since."""
    if network.origin != origin:
        return False
    newest = batches.find_newest_live_batch(connection, network.id)
    return newest is None or newest.origin == "run"  # A batch of `run` is never on top of another.


def _find_identical_batch(
    connection: sa.Connection, network: Network, fingerprint: str | None
) -> IngestResult | None:
    newest = batches.find_newest_live_batch(connection, network.id)
    return (
        build_replayed_result(network, newest)
        if fingerprint and newest and newest.fingerprint == fingerprint
        else None
    )


def _lock_network(connection: sa.Connection, requested_name: str | None, name: str, origin: str) -> Network:
    if requested_name is not None:
        return networks.lock_or_create_network(connection, requested_name)
    existing = _find_network(connection, None, origin)  # It may have been renamed.
    names = chain([existing.name] if existing else [], _iter_candidate_names(name))
    candidates = (networks.lock_or_create_network(connection, candidate, origin) for candidate in names)
    return next(network for network in candidates if _is_named_after(connection, network, origin))


def _iter_candidate_names(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _derive_name_and_origin(inputs: list[Any]) -> tuple[str, str]:
    paths = [
        Path(each).expanduser().resolve()
        for each in inputs
        if isinstance(each, str | PathLike) and each != "-"
    ]
    if uploads := [each.name for each in inputs if isinstance(each, Upload)]:
        paths = [Path("upload:", name) for name in uploads]
    if not paths:
        name = "stdin" if isinstance(inputs[0], str) else "data"
        return name, _hash_text(name)
    stems = [re.sub(_SUFFIXES, "", path.name, flags=re.I) for path in paths]
    name = stems[0]
    if len(set(stems)) > 1:  # got-s1 and got-s2 make `got`
        prefix = commonprefix(stems)  # noqa: RUF071 (these are words, not paths)
        name = re.sub(r"[\W_]+(\w?\d*)?$|\d+$", "", prefix) or paths[0].parent.name
    name = "".join(filter(str.isprintable, name))[:150].strip(" .") or "data"
    return name, _hash_text("\n".join(sorted(map(str, paths))))


def _hash_text(text: str) -> str:
    """Paths are stored only as a hash, because they may hold the name of someone who asks to be forgotten."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _compute_fingerprint(opened_inputs: list[Any], options: ReadOptions) -> str | None:
    """Return a digest of the input and `options`. It covers file names, which may supply the time."""
    digest = hashlib.sha256(repr(options).encode())
    for each in opened_inputs:
        if isinstance(each, InputFile):
            digest.update(f"{each.compute_digest()} {Path(each.name).name!r}".encode())
        elif hasattr(each, "write_ipc_stream"):
            digest.update(each.write_ipc_stream(None).getbuffer())
        else:
            return None
    return digest.hexdigest()
