"""Lossless serialization of named numeric arrays, without importing Polars or Arrow.

The format: four bytes for the length of a JSON header, the header (each array's name, dtype, shape and
packed length), and an LZ4 block for each array. Decoding executes no code.
"""

import json
from collections.abc import Mapping

import lz4.block
import numpy as np


def pack_arrays(arrays: Mapping[str, np.ndarray]) -> bytes:
    header, blocks = [], []
    for name, value in arrays.items():
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"Array {name!r} has the non-numeric dtype {array.dtype}.")
        blocks.append(lz4.block.compress(array.ravel().view(np.uint8).data))
        header.append((name, array.dtype.str, array.shape, len(blocks[-1])))
    header_json = json.dumps(header, separators=(",", ":")).encode()
    return b"".join([len(header_json).to_bytes(4, "little"), header_json, *blocks])


def unpack_arrays(data: bytes) -> dict[str, np.ndarray]:
    """Return writable arrays, because Numba would recompile its kernels for read-only ones."""
    view = memoryview(data)
    start = 4 + int.from_bytes(view[:4], "little")
    arrays = {}
    for name, dtype, shape, length in json.loads(bytes(view[4:start])):
        buffer = lz4.block.decompress(view[start : start + length], return_bytearray=True)
        arrays[name] = np.frombuffer(buffer, dtype).reshape(shape)
        start += length
    return arrays


def downcast_array(values: np.ndarray) -> np.ndarray:
    """Return the non-negative `values` in the smallest unsigned integer type, if that is lossless."""
    max_value = values.max(initial=0)
    if max_value >= 2**32:
        return values
    integers = values.astype(np.min_scalar_type(int(max_value)))
    return integers if np.array_equal(integers, values) else values
