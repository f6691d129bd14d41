"""A digest of a batch's content, to distinguish a retry from another batch with the same request key."""

import hashlib

import numpy as np
import polars as pl

from anabranch.readers.interactions import ReadResult


def compute_batch_digest(read_result: ReadResult) -> str:
    """Return "EDGES:TEXT", whatever the order of the rows.

    EDGES covers the sources, targets, times and weights, and TEXT which row has which kind and id.
    """
    label_ranks, edge_sum, text_digest = read_result.labels.rank("ordinal").to_numpy(), 0, hashlib.sha256()
    for chunk in read_result.iter_chunks():
        row_hashes = _hash_edges(chunk, label_ranks)
        edge_sum = (edge_sum + int(row_hashes.sum())) % 2**64
        if text_columns := [name for name in ("kind", "id") if name in chunk.columns]:
            rows = chunk.select("time", *text_columns, edge=pl.Series(row_hashes))
            text_digest.update(rows.sort(rows.columns).write_csv(include_header=False).encode())
    labels = read_result.labels.sort().str.join("\n").item()
    return f"{hashlib.sha256(f'{edge_sum} {labels}'.encode()).hexdigest()}:{text_digest.hexdigest()}"


def is_same_content(stored_digest: str, digest: str) -> bool:
    """A digest stored under schema 0001 has only its first part."""
    return digest.startswith(stored_digest)


def _hash_edges(chunk: pl.DataFrame, label_ranks: np.ndarray) -> np.ndarray:
    columns = [label_ranks[chunk[end].to_numpy()] for end in ("source", "target")] + [
        chunk["time"].to_numpy()
    ]
    if "weight" in chunk.columns:
        columns.append(chunk["weight"].to_numpy().view(np.int64))
    hashes = np.zeros(chunk.height, np.uint64)
    for column in columns:
        hashes = (hashes + column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes
