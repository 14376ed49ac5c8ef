"""Keeping other sites out of our pages.

Listening on loopback is not enough: any site that the user has open may connect there through
their browser, and whoever has a page's websocket has all of its buttons.
"""

import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import parse_qs

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from ouro_common.errors import OuroError

HOST = "127.0.0.1"
# Any port will do, since an `ssh -L` forward has its own.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
# With these in its address, viser's page would take its content, scripts included, from elsewhere.
_OTHER_SOURCES = ("websocket", "playbackPath")


class GuardedServer(viser.ViserServer):
    """A server that listens on loopback, admits only its own page, and is never shared."""

    def __init__(self, port: int, label: str) -> None:
        serve = websockets.asyncio.server.serve

        def guarded(*arguments: Any, process_request: Callable[..., Any], **options: Any) -> Any:
            def admit(connection: ServerConnection, request: Request) -> Any:
                return _refusal(connection, request) or process_request(connection, request)

            return serve(*arguments, process_request=admit, process_response=_confine, **options)

        # Viser offers no hook for requests. Its constructor returns once it listens.
        with patch.object(websockets.asyncio.server, "serve", side_effect=guarded) as hook:
            super().__init__(host=HOST, port=port, label=label, verbose=False)
        if not hook.called:
            self.stop()
            raise OuroError(
                f"viser {viser.__version__} cannot be kept from serving other sites. "
                "Install viser 1.1."
            )

    def request_share_url(self, verbose: bool = True) -> None:
        """Do nothing: any client may ask, and viser would open a tunnel from the internet."""


def _refusal(connection: ServerConnection, request: Request) -> Response | None:
    hosts = [host.lower() for host in request.headers.get_all("Host")]
    # Browsers always say which site opens a websocket. A program that says nothing is a local one.
    origins = {origin.lower() for origin in request.headers.get_all("Origin")}
    query = parse_qs(request.path.partition("?")[2])
    if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
        reason = f"Open this page as {HOST} or localhost. From another computer, use ssh -L."
    elif not origins <= {f"http://{hosts[0]}", f"https://{hosts[0]}"}:
        reason = "Another site may not use this page."
    elif any(key in query for key in _OTHER_SOURCES):
        reason = "This page shows only its own server. Open its address without the part from ?."
    else:
        return None
    return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")


def _confine(_: ServerConnection, __: Request, response: Response) -> None:
    """Keep other sites from framing the page, and the page from talking to other servers."""
    response.headers["Content-Security-Policy"] = (
        "frame-ancestors 'none'; connect-src 'self' blob: data:"
    )
