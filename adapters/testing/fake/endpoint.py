"""Listens on 127.0.0.1, and points the SDKs' environment variables there."""

import logging
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import trustme
from websockets.asyncio.server import ServerConnection, serve

_HOST = "127.0.0.1"
_REAL_SETTINGS = ("OPENAI_", "XAI_", "GEMINI_", "GOOGLE_GENAI_", "GOOGLE_API_KEY", "SSL_CERT_")
# Dropping sockets is the fake's job, so it logs none.
_SILENT = logging.Logger("turnkeeper fake provider", logging.CRITICAL)


@cache
def _tls() -> tuple[trustme.CA, ssl.SSLContext]:
    """Gemini's SDK speaks only TLS."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(_HOST).configure_cert(context)
    return authority, context


@asynccontextmanager
async def listening(
    handle: Callable[[ServerConnection], Awaitable[None]], is_up: Callable[[], bool] = lambda: True
) -> AsyncIterator[str]:
    """Yields the address without TLS. Meanwhile an SDK client made with no arguments connects here."""
    authority, context = _tls()
    options: dict[str, Any] = {
        "compression": None,
        "max_size": None,
        "ping_interval": None,
        "logger": _SILENT,
    }
    options["process_request"] = lambda socket, _: (
        None if is_up() else socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "down")
    )
    async with (
        serve(handle, _HOST, 0, **options) as plain,
        serve(handle, _HOST, 0, ssl=context, **options) as tls,
    ):
        port, tls_port = (next(iter(each.sockets)).getsockname()[1] for each in (plain, tls))
        with authority.cert_pem.tempfile() as certificate, patch.dict(os.environ):
            for name in list(os.environ):
                if name.startswith(_REAL_SETTINGS) or name.upper().endswith("_PROXY"):
                    del os.environ[name]
            os.environ.update(
                OPENAI_API_KEY="fake",
                OPENAI_BASE_URL=f"https://{_HOST}:{tls_port}/v1",
                XAI_API_KEY="fake-xai",
                GEMINI_API_KEY="fake",
                GOOGLE_GEMINI_BASE_URL=f"https://{_HOST}:{tls_port}",
                SSL_CERT_FILE=certificate,
                no_proxy="*",
            )
            yield f"ws://{_HOST}:{port}"
