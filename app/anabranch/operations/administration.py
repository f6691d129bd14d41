"""Operations on workers, tokens and the database. Only the command line offers them."""

import os
from functools import partial
from typing import Annotated

from anabranch.options import Interface, Spec
from anabranch.service import tokens
from anabranch.service.context import Context
from anabranch.service.registry import Table, action
from anabranch.storage.database import Database

administration = partial(action, topic="administration", interfaces=[Interface.CLI])
TokenName = Annotated[str, "The name of the token's user."]


@administration("worker")
def run_worker(
    context: Context,
    *,
    concurrency: Annotated[
        int | None, Spec("The number of processes; by default one for each core.", minimum=1)
    ] = None,
) -> None:
    """Run jobs from the Redis at ANABRANCH_BROKER, and keep every analysis up to date."""
    from anabranch.jobs import broker

    broker.load_celery_app(broker.get_broker_url())  # Raises if the broker or Celery is missing.
    with context.open_database() as database:
        os.environ["ANABRANCH_DB"] = database.url.render_as_string(hide_password=False)
    from anabranch.workers import app

    flags = ["--loglevel=INFO", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["worker", *flags, *([f"--concurrency={concurrency}"] if concurrency else [])])


@administration("watch")
def watch_job(context: Context, job: Annotated[int, "The job's number."]) -> None:
    """Show a job's progress until it ends. With no broker set, this runs the job."""
    from anabranch.jobs import scheduler

    scheduler.wait_for_job(context.open_database(), job, context.report_job)
    context.write_lines(f"Job {job} is done.")


@administration("db upgrade")
def upgrade_schema(context: Context) -> None:
    """Create the tables, or migrate them to this release. An SQLite file is backed up first."""
    from anabranch.storage import upgrades
    from anabranch.storage.schema import REVISION

    with Database(context.database_url) as database:
        state = "was already" if upgrades.upgrade_database(database) == REVISION else "is now"
    context.write_lines(f"The database {database} {state} at schema {REVISION}.")


@administration("db purge")
def purge_database(context: Context) -> None:
    """Finish a `forget` or `delete` that could not remove the bytes from the database's files."""
    from anabranch.storage import purging

    was_pending = purging.run_pending_purges(context.open_database())
    context.write_lines("The erasure is complete." if was_pending else "No erasure was pending.")


@administration("tokens create")
def create_token(
    context: Context,
    name: TokenName,
    *,
    scope: Annotated[str, Spec("What the token permits; write includes read.", "read|write")] = "read",
) -> None:
    """Create a token for the server and print it. Only its hash is stored, so it is shown only once."""
    context.write_lines(tokens.create_token(context.open_database(), name, scope))


@administration("tokens list", writes=False, tabular=True)
def list_tokens(database: Database) -> Table:
    """List the tokens, without their secrets."""
    rows = [tuple(token.values()) for token in tokens.list_tokens(database)]
    return Table(("name", "scope", "created", "revoked"), rows)


@administration("tokens revoke")
def revoke_token(context: Context, name: TokenName) -> None:
    """Revoke a token, with immediate effect."""
    tokens.revoke_token(context.open_database(), name)
    context.write_lines(f"Revoked the token {name}.")
