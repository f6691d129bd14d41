"""Run a query that runs a method in a subprocess, where it holds no GIL of ours and can be killed."""

from typing import Any

from anabranch.service.answers import Answer
from anabranch.service.catalog import load_operations
from anabranch.service.registry import Cost, Operation
from anabranch.storage.database import Database
from anabranch.subprocesses import call_in_subprocess


def execute_isolated(operation: Operation, database: Database, arguments: dict[str, Any]) -> Answer:
    if operation.get_cost(arguments) != Cost.COMPUTATION:
        return operation.execute(database, **arguments)
    url = database.url.render_as_string(hide_password=False)
    return call_in_subprocess(_execute_by_name, url, operation.name, arguments)


def _execute_by_name(url: str, name: str, arguments: dict[str, Any]) -> Answer:
    with Database(url) as database:
        return load_operations()[name].execute(database, **arguments)
