"""Cooperative cancellation of jobs and queries.

The owner of a computation binds a token, and cancels it from another thread. The computation calls
`check_cancelled` between its passes. Code that cannot do so runs through `subprocesses.call_in_subprocess`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from anabranch.errors import AnabranchError


class CancelledError(AnabranchError):
    """The computation was cancelled, or exceeded its timeout."""


class CancellationToken:
    def __init__(self) -> None:
        self.reason: str | None = None

    def cancel(self, reason: str) -> None:
        """Make `check_cancelled` raise `CancelledError(reason)` wherever this token is bound."""
        self.reason = reason


_bound_tokens: ContextVar[tuple[CancellationToken, ...]] = ContextVar("cancellation_tokens", default=())


@contextmanager
def bind_token(*, inherit: bool = True) -> Iterator[CancellationToken]:
    """Bind a new token to the current context. With `inherit`, enclosing tokens stay in effect."""
    token = CancellationToken()
    with _bound_tokens.set((*_bound_tokens.get(), token) if inherit else (token,)):
        yield token


def check_cancelled() -> None:
    for token in _bound_tokens.get():
        if token.reason is not None:
            raise CancelledError(token.reason)
