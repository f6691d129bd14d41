"""`serve`, the one command that loads the web package."""

from collections.abc import Sequence
from typing import Annotated

from anabranch.options import Interface, Spec
from anabranch.service import tokens
from anabranch.service.context import Context
from anabranch.service.registry import action


@action("serve", "visualization", interfaces=[Interface.CLI])
def serve_http(
    context: Context,
    *,
    host: Annotated[
        str, Spec("The address to listen on. Any but loopback requires tokens.", "ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[int, Spec("The port; 0 selects a free one.", minimum=0, maximum=65535)] = 8000,
    allow_host: Annotated[
        Sequence[str], Spec("A host name to accept, as behind a proxy. Requires tokens.", "NAME")
    ] = (),
    require_tokens: Annotated[bool, "Require tokens on loopback too, and print no secret."] = False,
    max_upload: Annotated[int, Spec("The maximum size of one upload.", "MB", minimum=1)] = 1024,
    max_rows: Annotated[
        int, Spec("The maximum number of rows that one upload expands to.", minimum=1)
    ] = 100_000_000,
    query_timeout: Annotated[
        float, Spec("The timeout of a query that runs a method.", "SECONDS", minimum=0.1)
    ] = 120,
    no_auth: Annotated[
        bool, "Let anyone who can reach loopback read and write. Never use it behind a proxy."
    ] = False,
) -> None:
    """Serve the explorer and the HTTP API. With no broker, it also runs the jobs.

    The printed address contains a secret, which grants access until the server stops.

    Example: anabranch serve
    """
    from anabranch.web import server
    from anabranch.web.settings import MEGABYTE, Settings

    settings = Settings(
        host, tuple(allow_host), require_tokens, max_upload * MEGABYTE, max_rows, query_timeout, no_auth
    )
    database = context.open_database(create=True)

    def announce_address(address: str) -> None:
        context.write_lines(
            f"Serving {database} at {address}, and the API's reference at /docs. Ctrl-C stops it."
        )
        if settings.needs_tokens and all(token["revoked"] for token in tokens.list_tokens(database)):
            context.write_lines(
                "Requests need a token, and there is none yet: anabranch tokens create NAME --scope write"
            )

    server.run_server(database, settings, port, announce_address)
