"""A route for every operation that returns a table."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from anabranch.service.answers import Answer
from anabranch.service.catalog import load_operations
from anabranch.service.isolation import execute_isolated
from anabranch.service.registry import Operation
from anabranch.web.admission import Lane, require_slot, select_lane
from anabranch.web.api.parameters import PagedModel, StrictModel, create_request_model
from anabranch.web.dependencies import Db, NetworkName


class Page(BaseModel):
    """One page of an answer, and its source."""

    network: str | None
    analysis: str | None
    version: int | None
    columns: list[str]
    rows: list[dict[str, Any]]
    notes: list[str]
    facts: dict[str, Any]
    next_offset: int | None = Field(description="Where the next page starts; null on the last.")


def create_operation_router() -> APIRouter:
    router = APIRouter()
    for operation in load_operations().values():
        router.add_api_route(
            f"/networks/{{network}}/{operation.name}" if _needs_network(operation) else f"/{operation.name}",
            _create_endpoint(operation),
            methods=["POST" if operation.writes else "GET"],
            name=operation.name,
            summary=operation.summary,
            description=operation.description,
            tags=[operation.topic],
            response_model=Page,
            dependencies=[require_slot(partial(_select_lane, operation))],
        )
    return router


def as_response(answer: Answer) -> Response:
    return Response(to_json(answer.to_json()), media_type="application/json")


def _select_lane(operation: Operation, request: Request) -> Lane:
    return select_lane(operation, request.query_params)


def _needs_network(operation: Operation) -> bool:
    return any(each.name == "network" and each.required for each in operation.arguments)


def _create_endpoint(operation: Operation) -> Callable[..., Response]:
    # No request waits for a job.
    fixed = {each.name: True for each in operation.arguments if each.name == "detach"}
    options = [each for each in operation.arguments if each.name not in fixed]
    model = create_request_model(
        operation.name.title().replace("-", ""), options, StrictModel if operation.writes else PagedModel
    )
    request_type: Any = Annotated[model, Body() if operation.writes else Query()]

    def execute_on_database(database: Db, arguments: request_type) -> Response:
        return as_response(execute_isolated(operation, database, dict(arguments) | fixed))

    def execute_on_network(database: Db, network: NetworkName, arguments: request_type) -> Response:
        return as_response(
            execute_isolated(operation, database, dict(arguments) | fixed | {"network": network})
        )

    return execute_on_network if _needs_network(operation) else execute_on_database
