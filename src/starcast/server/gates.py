"""What a request must pass before it is answered: its host, its token and its size."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from starcast.server.access import HOSTS_VARIABLE, TOKEN_VARIABLE, Access
from starcast.server.schemas import MOST_BYTES

# These say nothing of the data, and a browser or a probe cannot send a token for them.
PUBLIC = frozenset({"/", "/page.css", "/page.js", "/health", "/openapi.json"})
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._access.knows_host(headers.get("host", "")):
            detail = f"Unknown Host header. List this server's names in {HOSTS_VARIABLE}."
            return JSONResponse({"detail": detail}, 400)
        if scope["path"] in PUBLIC or self._access.admits(headers.get("authorization", "")):
            return None
        detail = f"Send the server's {TOKEN_VARIABLE} as 'Authorization: Bearer <token>'."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})


class _BoundedRequest(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._body = await self._read()
        return self._body

    async def _read(self) -> bytes:
        _check_size(int(self.headers.get("content-length", 0)))
        kind = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind != "application/json":
            raise HTTPException(415, "Send JSON, with 'Content-Type: application/json'.")
        body = bytearray()
        async for chunk in self.stream():
            body += chunk
            _check_size(len(body))
        return bytes(body)

    async def json(self) -> Any:
        """Stricter than Python's parser, which lets NaN and broken Unicode through."""
        try:
            body = (await self.body()).removeprefix(b"\xef\xbb\xbf")
            return from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(422, f"The body is not valid JSON: {error}.") from None


class BoundedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_bounded(request: Request) -> Response:
            return await handle(_BoundedRequest(request.scope, request.receive))

        return handle_bounded


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise HTTPException(413, f"A body holds at most {MOST_BYTES:,} bytes. Send it in parts.")
