"""Single-threaded BLAS, so that rounding does not depend on the core count and results are reproducible."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()
_LOCK = RLock()  # The thread limit is process-wide.


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    with _LOCK, _CONTROLLER.limit(limits=1, user_api="blas"):
        yield
