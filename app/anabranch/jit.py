"""The decorator that compiles Numba kernels."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, without the GIL, so that threads can run kernels in parallel.

    Numba's cache misses edits to a callee in another file: a kernel calls only kernels of its own file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Where no directory is writable, each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)
