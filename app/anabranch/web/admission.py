"""Admission control: keep one client's slow requests from delaying other clients.

Routes share a pool of 40 threads. Each class of slow request (a lane) has a semaphore with fewer slots than
that, and waits on it without holding a thread, so lookups always find a free thread.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import anyio
from fastapi import Depends, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from anabranch.cancellation import bind_token, check_cancelled
from anabranch.service.registry import Cost, Operation

WRITE = "write"
SLOT_COUNTS: dict[Cost | str, int] = {Cost.SCAN: 8, Cost.COMPUTATION: 2, WRITE: 16}

type Lane = Cost | str


def create_lanes() -> dict[Lane, anyio.Semaphore]:
    return {lane: anyio.Semaphore(slot_count) for lane, slot_count in SLOT_COUNTS.items()}


def select_lane(operation: Operation, arguments: Mapping[str, Any]) -> Lane:
    cost = operation.get_cost(arguments)
    return WRITE if operation.writes and cost != Cost.LOOKUP else cost


def require_slot(lane: Lane | Callable[[Request], Lane]) -> Any:
    """Return a route dependency that holds a slot of `lane` while the route's function runs."""

    async def hold_slot(request: Request) -> AsyncIterator[None]:
        selected_lane = lane(request) if callable(lane) else lane
        if selected_lane == Cost.LOOKUP:
            yield
            return
        async with _limit_duration(request, selected_lane), request.app.state.lanes[selected_lane]:
            check_cancelled()
            yield

    return Depends(hold_slot, scope="function")


@asynccontextmanager
async def _limit_duration(request: Request, lane: Lane) -> AsyncIterator[None]:
    """Cancel a computation at the server's query timeout, which includes the wait for a slot."""
    if lane != Cost.COMPUTATION:
        yield
        return
    seconds = request.app.state.settings.query_timeout
    reason = (
        f"The query exceeded this server's timeout of {seconds:g} s. Ask for less, or use the command line."
    )
    with bind_token() as token:
        timer = asyncio.get_running_loop().call_later(seconds, token.cancel, reason)
        try:
            yield
        finally:
            timer.cancel()


class CancelOnDisconnect:
    """Middleware that cancels a GET request's work when its client disconnects."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def wait_for_disconnect() -> Message:
            while (message := await receive())["type"] != "http.disconnect":
                pass
            token.cancel("The client disconnected.")
            return message

        # Uvicorn may start a request in the context of the connection's previous one, with its tokens.
        with bind_token(inherit=False) as token:
            if scope["type"] != "http" or scope["method"] != "GET":
                return await self.app(scope, receive, send)
            listener = asyncio.create_task(wait_for_disconnect())
            try:
                return await self.app(scope, lambda: asyncio.shield(listener), send)
            finally:
                listener.cancel()
