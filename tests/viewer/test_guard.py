"""Who may use our pages. Every server here is our own, on loopback."""

import http.client
import http.server
import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from unittest.mock import Mock

import msgspec
import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from ouro_viewer import serving
from support.processes import ROOT, wait_until

PROTOCOL = f"viser-v{viser.__version__}"


@pytest.fixture(autouse=True)
def tunnel(monkeypatch):
    """Stands in for all of viser's sharing, so that no test can reach its host."""
    stand_in = Mock(**{"return_value.get_status.return_value": "failed"})
    monkeypatch.setattr("viser._viser.ViserTunnel", stand_in)
    return stand_in


@pytest.fixture(scope="module")
def server():
    server = serving.serve("Guarded", 0)
    yield server
    serving.stop(server)


def websocket(server, host=None, origin=None):
    """Always to the server's own socket, whatever the headers say."""
    own = socket.create_connection(("127.0.0.1", server.get_port()))
    address = f"ws://{host or f'127.0.0.1:{server.get_port()}'}"
    return connect(address, sock=own, origin=origin, subprotocols=[PROTOCOL], proxy=None)


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


@contextmanager
def listening(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as other:
        other.daemon_threads = True
        threading.Thread(target=other.serve_forever).start()
        try:
            yield other.server_address[1]
        finally:
            other.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1:{}", "localhost:{}", "[::1]:9000", "localhost"])
def test_its_own_page_is_admitted(server, host):
    host = host.format(server.get_port())
    assert get(server, "/?fixedDpr=0.5", Host=host)[0] == 200
    with websocket(server, host, f"http://{host}") as connection:
        assert connection.recv(30)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:{}", "https://other.test"),
        ("127.0.0.1:{}", "null"),
        ("127.0.0.1:{}", "http://127.0.0.1:1"),
        ("127.0.0.1:{}", "http://127.0.0.1:{}.other.test"),
        ("other.test:{}", "http://other.test:{}"),  # a name that was pointed at loopback
        ("localhost.other.test:{}", None),
    ],
)
def test_a_foreign_origin_or_host_is_refused(server, host, origin):
    port = server.get_port()
    headers = {"Host": host.format(port)} | ({"Origin": origin.format(port)} if origin else {})
    assert get(server, **headers)[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        websocket(server, *headers.values())


@pytest.mark.parametrize("key", ["websocket", "playbackPath", "%77ebsocket"])
def test_a_link_cannot_give_the_page_another_source(server, key):
    status, text = get(server, f"/?fixedDpr=1&{key}=elsewhere")
    assert status == 403 and b"only its own server" in text


def test_a_request_to_share_does_nothing(server, tunnel):
    def ask(server):
        with websocket(server) as connection:
            connection.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
            connection.ping().wait(30)

    ask(server)
    assert server.request_share_url() is None
    plain = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        ask(plain)  # to show that this is the request that viser would obey
        wait_until(lambda: tunnel.called)
    finally:
        plain.stop()
    assert [call.args[1] for call in tunnel.call_args_list] == [plain.get_port()]


def test_every_page_is_served_by_the_guard():
    sources = [path for path in ROOT.glob("ouro_*/ouro_*/**/*.py") if path.name != "guard.py"]
    assert sources and not [path for path in sources if "ViserServer(" in path.read_text()]


@pytest.mark.slow
def test_a_browser_gets_in_through_a_forwarded_port_but_not_from_another_site(server, page):
    class Site(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                f'<iframe src="http://127.0.0.1:{server.get_port()}">'.encode() + b"</iframe>"
            )

    class Forward(socketserver.BaseRequestHandler):
        """Passes the bytes on unchanged, as `ssh -L` does."""

        def handle(self):
            with socket.create_connection(("127.0.0.1", server.get_port())) as far:
                ends = {self.request: far, far: self.request}
                while data := (end := select.select(ends, [], [])[0][0]).recv(1 << 16):
                    ends[end].sendall(data)

    opens = """([address, protocol]) => new Promise((done) => {
        const socket = new WebSocket(address, protocol);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    with listening(Site) as port:
        page.goto(f"http://127.0.0.1:{port}")
        assert page.frames[1].url.startswith("chrome-error:")
        assert not page.evaluate(opens, [f"ws://127.0.0.1:{server.get_port()}", PROTOCOL])
    clicked = threading.Event()
    server.gui.add_button("Go").on_click(lambda _: clicked.set())
    with listening(Forward) as port:
        page.goto(f"http://localhost:{port}/?fixedDpr=0.1")
        page.get_by_role("button", name="Go").click()
        assert clicked.wait(90)
        page.close()
