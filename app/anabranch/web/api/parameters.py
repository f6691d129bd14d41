"""Derive request models from the options of an operation.

They refuse unknown names: a misspelt `version` must not silently select the newest version.
"""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from anabranch.operations import load_catalog
from anabranch.operations.spelling import spell_options
from anabranch.options import MAX_NUMBER, Interface, Option
from anabranch.service.context import Context
from anabranch.storage.database import Database
from anabranch.web.settings import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE

Message = Annotated[str, AfterValidator(partial(spell_options, interface=Interface.HTTP))]
"""A sentence in a response, which may name options."""


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class PagedModel(StrictModel):
    limit: int = Field(DEFAULT_PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE, description="The maximum number of rows.")
    offset: int = Field(0, ge=0, le=MAX_NUMBER, description="The previous page's `next_offset`.")


def create_request_model(
    name: str, options: Iterable[Option], base: type[BaseModel] = StrictModel, *, in_body: bool = False
) -> Any:
    """A required `network` is in the path. An option of unchecked type, such as a file, is no field."""
    fields: dict[str, Any] = {
        each.name: (
            _get_field_type(each, in_body),
            Field(... if each.required else each.default, description=each.help),
        )
        for each in options
        if Interface.HTTP in each.spec.interfaces
        and each.type is not object
        and each.name not in PagedModel.model_fields
        and not (each.name == "network" and each.required)
    }
    return create_model(name, __base__=base, **fields)


def create_query_annotation(name: str, options: Iterable[Option]) -> Any:
    return Annotated[create_request_model(name, options), Query()]


def get_options(operation_name: str) -> list[Option]:
    return load_catalog(Interface.HTTP)[operation_name].arguments


def invoke_action(operation_name: str, database: Database, request: BaseModel, /, **fixed: object) -> Any:
    """Invoke an action with the fields of `request`, and the `fixed` arguments of the route."""
    operation = load_catalog(Interface.HTTP)[operation_name]
    return operation.invoke(Context(database, Interface.HTTP), dict(request) | fixed)


def _get_field_type(option: Option, in_body: bool) -> Any:
    if option.spec.choices:
        return Literal[option.spec.choices]
    if option.type is dict and in_body:
        return dict[str, str | bool | None] | None
    field_type = list[str] if option.type in (list, dict) else option.type  # A query has NAME=VALUE items.
    return field_type | None if in_body and option.default is None and not option.required else field_type
