"""`serve`: a page on loopback to try a model. Gradio would do much more, and is fenced in here."""

import json
import os
import signal
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le

from hmc_emotion.errors import UserError, require_extra
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.load import load
from hmc_emotion.notices import notice
from hmc_emotion.options import convert

_HOST = "127.0.0.1"
_ONLY_THIS_SERVER = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)


def serve(model: str | Path | Classifier, port: int | None = None, **files: Any) -> None:
    """Serve until Ctrl-C, on `port` or the first free one from 7860. Then delete all files."""
    require_extra("app", "gradio")
    port = convert("port", port, Annotated[int, Ge(1), Le(65_535)] | None)
    classifier = load(model, **files)
    classifier.predict(["a first post"])  # a model that lacks a file says so now
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        os.environ |= {"GRADIO_TEMP_DIR": str(folder), "GRADIO_ANALYTICS_ENABLED": "False"}
        from hmc_emotion.app.try_page import try_page

        page = try_page(classifier, folder / "results")
        try:
            address = _launch(page, port, folder / "results")
        except OSError:
            raise UserError(f"Port {port or 7860} is not free. Give another with --port.") from None
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        notice(f"The page is at {address} on this machine only. Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            page.block_thread()


def _launch(page: Any, port: int | None, results: Path) -> str:
    import gradio
    from starlette.middleware import Middleware
    from starlette.middleware.base import BaseHTTPMiddleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from hmc_emotion.app.try_page import MAX_UPLOAD_MEGABYTES

    fences = [
        # Or a web site could point its own name at this machine, and read the replies.
        Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=partial(_fence, results)),
    ]
    # Each is stated, since Gradio would otherwise take it from the environment.
    off = ("share", "ssr_mode", "mcp_server", "run_history", "enable_monitoring", "pwa")
    _, address, _ = page.launch(
        server_name=_HOST,
        server_port=port,
        **dict.fromkeys(off, False),
        max_file_size=f"{MAX_UPLOAD_MEGABYTES}mb",
        theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        footer_links=[],
        app_kwargs={"middleware": fences},
        quiet=True,
        prevent_thread_lock=True,
    )
    return str(address)


async def _fence(results: Path, request: Any, respond: Any) -> Any:
    """Gradio would also serve uploads, and fetch any address that is given in place of a file."""
    from starlette.responses import PlainTextResponse

    route = request.scope["path"].removeprefix("/gradio_api")
    if route.startswith(("/file", "/proxy")):
        allowed = Path(route.removeprefix("/file=")).resolve().is_relative_to(results)
    else:
        allowed = route == "/upload" or not _names_an_address(await request.body())
    response = await respond(request) if allowed else PlainTextResponse("Not served.", 403)
    response.headers["Content-Security-Policy"] = _ONLY_THIS_SERVER
    return response


def _names_an_address(body: bytes) -> bool:
    paths: list[Any] = []
    with suppress(ValueError):
        json.loads(body, object_hook=lambda fields: paths.append(fields.get("path")))
    return any("://" in str(path) for path in paths)
