"""FastAPI dependencies and path parameters that the routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from anabranch.storage.database import Database


async def _get_database(request: Request) -> Database:
    return request.app.state.database


Db = Annotated[Database, Depends(_get_database)]
NetworkName = Annotated[str, Path(description="The network's name.")]
