"""A small internet of the tests' own: HTTPS sites on loopback, behind a proxy that stands for the Machine's.

No name is looked up for real, and every connection ends at a server that the test started.
"""

import asyncio
import contextlib
import gzip
import io
import json
import os
import socket
import ssl
import subprocess
import tarfile
import threading
import zipfile
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

from dispatch.runner.gateway import upstream

LOGIN = "operator:p@ss word"


def wheel(name):
    buffer, info = io.BytesIO(), f"{name}-1.0.dist-info"
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(f"{name}.py", f"NAME = {name!r}\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return buffer.getvalue()


def tarball(name):
    buffer = io.BytesIO()
    files = {"package.json": json.dumps({"name": name, "version": "1.0.0"}), "index.js": "exports.ok = 1\n"}
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Registry(BaseHTTPRequestHandler):
    """Serves any package to pip and npm, and the repositories in a folder to git. It takes any upload."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append((self.command, self.headers["host"], self.path))
        self.server.headers.append(self.headers)
        media_type, content = self._content(body)
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _serve  # noqa: N815

    def _content(self, body):
        match urlsplit(self.path).path.strip("/").split("/"):
            case ["simple", name]:
                return "text/html", f'<a href="https://files.test/{name}-1.0-py3-none-any.whl">x</a>'.encode()
            case [file] if file.endswith(".whl"):
                return "application/zip", wheel(file.partition("-")[0])
            case ["npm", name]:
                version = {
                    "name": name,
                    "version": "1.0.0",
                    "dist": {"tarball": f"https://files.test/{name}.tgz"},
                }
                listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
                return "application/json", json.dumps(listing).encode()
            case [file] if file.endswith(".tgz"):
                return "application/gzip", tarball(file.removesuffix(".tgz"))
            case ["git", *_]:
                return self._git(gzip.decompress(body) if self.headers["content-encoding"] else body)
        return "text/plain", b"served"

    def _git(self, body):
        url = urlsplit(self.path)
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "anyone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "GIT_PROTOCOL": self.headers.get("git-protocol", ""),
        }
        said = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = said.partition(b"\r\n\r\n")
        return head.decode().rpartition("Content-Type: ")[2], content


class Internet:
    def __init__(self, folder):
        self.folder = folder
        self.authority = trustme.CA()
        self.addresses = {}
        """What names resolve to. One that is absent is known only to the proxy."""
        self.sites = {}
        """The loopback port that serves a name in plain HTTP, where that is not the registry's."""
        self.asked = []
        """Each `host:port` that the proxy was asked for."""
        self.untrusted = set()
        self.registry = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
        self.registry.folder, self.registry.requests, self.registry.headers = folder, [], []
        self._connections = set()

    @property
    def requests(self):
        """Each method, host and path that reached the registry."""
        return self.registry.requests

    async def resolve(self, host):
        if host.is_loopback:
            return [host.name.replace("localhost", "127.0.0.1")]
        if host.name not in self.addresses:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [self.addresses[host.name]]

    def accept(self, reader, writer):
        task = asyncio.create_task(self._proxy(reader, writer))
        self._connections.add(task)
        task.add_done_callback(lambda _: writer.close())

    async def _proxy(self, reader, writer):
        with contextlib.suppress(OSError, EOFError):
            head = await reader.readuntil(b"\r\n\r\n")
            if b"Basic " + b64encode(LOGIN.encode()) not in head:
                writer.write(b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n")
                return
            method, target, _ = head.decode().split(maxsplit=2)
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            self.asked.append(f"{url.hostname}:{url.port or 80}")
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await writer.start_tls(self._context(url.hostname))
            port = self.sites.get(url.hostname, self.registry.server_port)
            answers, site = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(site):
                site.write(b"" if method == "CONNECT" else head)
                await asyncio.gather(upstream.pump(reader, site), upstream.pump(answers, writer))

    def _context(self, name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (trustme.CA() if name in self.untrusted else self.authority).issue_cert(name).configure_cert(context)
        return context

    async def close(self):
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)
        self.registry.shutdown()
        self.registry.server_close()


@contextlib.asynccontextmanager
async def open_internet(folder, monkeypatch):
    """Sets this process's proxy and certificate authority, as an operator's service file would."""
    folder.mkdir(exist_ok=True)
    internet = Internet(folder)
    threading.Thread(target=internet.registry.serve_forever, args=(0.01,), daemon=True).start()
    proxy = await asyncio.start_server(internet.accept, "127.0.0.1", 0)
    internet.authority.cert_pem.write_to_path(folder / "authority.pem")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("HTTPS_PROXY", "http_proxy"):
        monkeypatch.setenv(
            name, f"http://operator:p%40ss%20word@127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        )
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(folder / "no-certificates"))
    monkeypatch.setattr(upstream, "resolve", internet.resolve)
    try:
        yield internet
    finally:
        proxy.close()
        await internet.close()
