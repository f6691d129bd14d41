"""Dictionary encoding of node labels. Integer labels, the most common kind, avoid string hashing."""

import secrets

import numpy as np
import polars as pl

from anabranch.tuning import get_tuning

MAX_INTEGER_LABEL = 1 << 25
MAX_COMPARED_LABELS = 50_000


def parse_integer_labels(cells: pl.Series) -> pl.Series | None:
    """Return `cells` as small integers, or None unless all are in canonical form (007 and +7 are not)."""
    if len(cells) < get_tuning().min_fast_path_rows or not (
        cells.dtype.is_integer() or str(cells[0]).isdigit()
    ):
        return None
    integers = cells.cast(pl.UInt32, strict=False)
    if integers.has_nulls() or (values := integers.to_numpy()).max() >= MAX_INTEGER_LABEL:
        return None
    if cells.dtype == pl.String:  # Every non-canonical form is longer.
        digit_count = len(values) + sum(np.count_nonzero(values >= 10**power) for power in range(1, 8))
        return integers if digit_count == cells.str.len_bytes().sum() else None
    return integers if cells.dtype.is_integer() else None


def find_similar_labels(labels: pl.Series) -> list[str]:
    """Return two of the first `labels` that differ only in case, character width or a final period, or []."""
    labels = labels.head(MAX_COMPARED_LABELS).sort()
    folded = labels.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    duplicates = folded.filter(folded.is_duplicated())
    return labels.filter(folded == duplicates[0]).head(2).to_list() if len(duplicates) else []


class LabelEncoder:
    """Assigns consecutive codes to labels. Polars' categories are slow to look up, so arrays cache them."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars discards the codes unless a series refers to them.
        self._anchor = pl.Series(dtype=pl.Categorical(self._categories))
        self._label_count = 0
        self._integer_cache = np.zeros(0, np.uint32)  # code + 1, or 0 if absent
        self._hash_cache = np.zeros((0, 2), np.uint64)  # (hash, code), direct-mapped by the hash's low bits
        self._seed = secrets.randbits(63)

    def encode_labels(self, cells: pl.Series) -> pl.Series:
        """Return the codes of `cells`, which are strings or a result of `parse_integer_labels`."""
        if cells.dtype != pl.String:
            return pl.Series(cells.name, self._encode_integers(cells.to_numpy()))
        encode = (
            self._encode_uncached if len(cells) < get_tuning().min_fast_path_rows else self._encode_strings
        )
        return pl.Series(cells.name, encode(cells))

    def get_labels(self) -> pl.Series:
        """Return all labels, indexed by code."""
        codes = pl.Series(np.arange(self._label_count, dtype=np.uint32))
        return codes.cat.to(self._anchor.dtype).cast(pl.String)

    def _encode_uncached(self, cells: pl.Series) -> np.ndarray:
        codes = cells.cast(self._anchor.dtype).to_physical().to_numpy()
        self._label_count = max(self._label_count, int(codes.max()) + 1)
        return codes

    def _encode_integers(self, values: np.ndarray) -> np.ndarray:
        if (size := int(values.max()) + 1) > len(self._integer_cache):
            self._integer_cache = np.pad(self._integer_cache, (0, size - len(self._integer_cache)))
        entries = self._integer_cache.take(values)
        if not entries.all():
            misses = pl.Series(values[entries == 0]).unique()
            self._integer_cache[misses.to_numpy()] = self._encode_uncached(misses.cast(pl.String)) + 1
            entries = self._integer_cache.take(values)
        return entries - 1

    def _encode_strings(self, cells: pl.Series) -> np.ndarray:
        """Look `cells` up by a 64-bit hash. Among a million labels, a collision has probability 1 in 37e6."""
        if len(self._hash_cache) < min(4 * self._label_count + 1, get_tuning().max_cache_slots):
            size = min(1 << (8 * self._label_count + len(cells)).bit_length(), get_tuning().max_cache_slots)
            self._hash_cache = np.zeros((size, 2), np.uint64)
        hashes = cells.hash(self._seed).to_numpy()
        slots = hashes.view(np.int64) & (len(self._hash_cache) - 1)
        entries = self._hash_cache.take(slots, axis=0)
        codes, misses = entries[:, 1].astype(np.uint32), np.flatnonzero(entries[:, 0] != hashes)
        if len(misses):
            codes[misses] = self._encode_uncached(cells.gather(misses))
            # If two labels map to one slot, either may be written, but the code must match the hash.
            self._hash_cache[slots[misses], 0] = hashes[misses]
            written = misses[self._hash_cache[slots[misses], 0] == hashes[misses]]
            self._hash_cache[slots[written], 1] = codes[written]
        return codes
