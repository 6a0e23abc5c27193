import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.runner.yard import KEY, Yard


@pytest.fixture
async def yard(tmp_path, monkeypatch):
    (tmp_path / "operator").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "operator"))
    monkeypatch.setenv("KEY", KEY)
    yard = Yard(tmp_path)
    yield yard
    await yard.runner.background.close()


@pytest.fixture
def web(tmp_path):
    """Starts web servers on loopback, for the files in `www/`. Each call returns one's `host:port`."""
    (tmp_path / "www").mkdir()
    (tmp_path / "www/index.html").write_text("served")
    servers = []

    def start(host="127.0.0.1"):
        server = ThreadingHTTPServer((host, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "www"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"{host}:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
