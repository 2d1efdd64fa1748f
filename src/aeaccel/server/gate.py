"""What a request passes before its route: the bearer token, then the limits on load and size."""

from __future__ import annotations

import asyncio
import hmac
from typing import Any

from fastapi import Request, Response
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from aeaccel.server.errors import ApiError, TooLarge, TooSlow, Unauthenticated, Unavailable

MAX_BODY_MB = 8
MAX_HEAD_KB = 64
MAX_REQUESTS = 256
BODY_SECONDS = 60.0


def answer(value: Any, code: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(value if isinstance(value, bytes) else to_json(value), code, headers, "application/json")


def refusal(error: ApiError) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
    return answer(error.body(), error.code, headers.get(error.code))


class Gate:
    """Leaves the whole body in `scope["body"]`, so that a route never waits for a client."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()
        self._requests = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._check(request)
            self._requests += 1
            try:
                scope["body"] = await _read(request)
                await self._app(scope, receive, send)
            finally:
                self._requests -= 1
        except ApiError as error:
            await refusal(error)(scope, receive, send)
        except ClientDisconnect:
            return

    def _check(self, request: Request) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not hmac.compare_digest(token.strip().encode(), self._token) or scheme.lower() != "bearer":
            raise Unauthenticated("send this server's token as `Authorization: Bearer TOKEN`")
        if self._requests >= MAX_REQUESTS:
            raise Unavailable(f"{MAX_REQUESTS} requests are under way; try again shortly")
        _check_size(int(request.headers.get("content-length", 0)))


async def _read(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError:
        raise TooSlow(f"the body did not arrive within {BODY_SECONDS:g} s") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BODY_MB << 20:
        raise TooLarge(f"the body passes the limit of {MAX_BODY_MB} MB")


class BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's fast parser would gather headers without end, before any token is seen."""

    _head: int | None = None

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head = 0

    def on_headers_complete(self) -> None:
        self._head = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head is not None:
            self._head += len(data)
            if self._head > MAX_HEAD_KB << 10:
                self.send_400_response(f"The headers pass the limit of {MAX_HEAD_KB} KB.")
