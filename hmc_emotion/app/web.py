"""What both pages stand on. Their scripts call Python functions by name, with JSON."""

import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from hmc_emotion.errors import UserError, first_line

HOST = "127.0.0.1"
_PAGES = Path(__file__).with_name("pages")
_MAX_REQUEST_BYTES = 8_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def site(
    file: str, actions: Sequence[Callable[..., Any]], routes: Sequence[BaseRoute]
) -> tuple[Starlette, str]:
    """All lies under a random token, which other accounts on the machine and web sites lack."""
    token = secrets.token_urlsafe(24)
    own = [
        Route("/", lambda _: FileResponse(_PAGES / file, headers=HEADERS)),
        *map(_route, actions),
        *routes,
        Mount("/pages", StaticFiles(directory=_PAGES)),
    ]
    # Or a web site could point its own name at this machine, and read the replies.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    handlers: Any = dict.fromkeys((UserError, ValidationError, OSError), _refusal)
    app = Starlette(
        routes=[Mount(f"/{token}", routes=own)], middleware=[hosts], exception_handlers=handlers
    )
    return app, token


def _route(action: Callable[..., Any]) -> Route:
    checked = validate_call(action)

    async def respond(request: Request) -> Response:
        if int(request.headers.get("Content-Length", _MAX_REQUEST_BYTES)) >= _MAX_REQUEST_BYTES:
            raise UserError("That is too much text for this page.")
        result = await run_in_threadpool(checked, **await request.json())
        return JSONResponse(result, headers=HEADERS)

    return Route(f"/{action.__name__}", respond, methods=["POST"])


def _refusal(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": first_line(error)}, 400)
