"""`serve`: a page on loopback, to try a model or to label a project's posts."""

import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from annotated_types import Ge, Le

from hmc_emotion.app.web import HOST, site
from hmc_emotion.data.projects import Project, is_project
from hmc_emotion.errors import UserError
from hmc_emotion.inference.classifier import Classifier
from hmc_emotion.inference.load import load
from hmc_emotion.notices import notice
from hmc_emotion.options import convert

_PORTS = range(7860, 7960)


def serve(model: str | Path | Classifier, port: int | None = None, **files: Any) -> None:
    """Serve a MODEL or a PROJECT until Ctrl-C, on `port` or the first free one from 7860."""
    port = convert("port", port, Annotated[int, Ge(1), Le(65_535)] | None)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        if not isinstance(model, Classifier) and is_project(model):
            from hmc_emotion.app.label_page import LabelPage

            page: Any = LabelPage(Project(model))
        else:
            from hmc_emotion.app.try_page import TryPage

            page = TryPage(load(model, **files))
        stack.callback(page.close)
        app, token = site(page.file, page.actions, page.routes)
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        address = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        notice(f"The page is at {address} on this machine only. Ctrl-C stops it.")
        # No access log: it would hold the token.
        config = uvicorn.Config(
            app, log_level="error", access_log=False, timeout_graceful_shutdown=2
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    for each in [port] if port else _PORTS:
        with suppress(OSError):
            listener = socket.create_server((HOST, each))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise UserError(f"Port {port or _PORTS[0]} is not free. Give another with --port.")
