"""The server's exposure settings and request limits."""

import secrets
from dataclasses import dataclass, field
from ipaddress import ip_address

from anabranch.errors import BadInputError

API_PREFIX = "/api/v1"
MEGABYTE = 1 << 20
MAX_JSON_BYTES = 16 * MEGABYTE  # JSON is parsed in memory; files are spooled to disk.
MAX_FORM_BYTES = 16_384
DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 10_000


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    allowed_hosts: tuple[str, ...] = ()
    """Accepted host names, in addition to the loopback ones."""
    require_tokens: bool = False
    largest_upload: int = 1024 * MEGABYTE
    max_upload_rows: int = 100_000_000
    query_timeout: float = 120
    """The timeout in seconds of a query that runs a method."""
    no_auth: bool = False
    """Whether every request to loopback may read and write."""
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    """Grants read and write access to a loopback server for the lifetime of the process."""

    def __post_init__(self) -> None:
        if self.no_auth and self.needs_tokens:
            raise BadInputError(
                "--no-auth is only for a server on loopback, with no --allow-host or --require-tokens."
            )

    @property
    def uses_secret(self) -> bool:
        return not (self.needs_tokens or self.no_auth)

    @property
    def needs_tokens(self) -> bool:
        return self.require_tokens or not all(map(is_loopback, (self.host, *self.allowed_hosts)))

    def is_allowed_host(self, hostname: str) -> bool:
        """Return whether the server accepts `hostname` in the Host header.

        With tokens and no `allowed_hosts`, any name is accepted: a page that uses DNS rebinding has no token.
        """
        is_listed = hostname in (host.lower() for host in self.allowed_hosts)
        return is_loopback(hostname) or is_listed or (self.needs_tokens and not self.allowed_hosts)


def is_loopback(hostname: str) -> bool:
    try:
        return ip_address(hostname).is_loopback
    except ValueError:
        return hostname == "localhost"
