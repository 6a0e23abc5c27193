"""The CLI's side of the API. Not on httpx, which takes longer to load than the rest of the CLI."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from typing import Any
from urllib.parse import urlencode, urlsplit

from bot import data_folder
from bot.cli.output import say, say_json
from bot.cli.place import data_dir
from dispatch.refusal import Refusal

CONNECT_DEADLINE = 10
ANSWER_DEADLINE = 300  # a control may wait for GitHub's pacing, or for an agent to save its work
CHUNK = 2**20
NO_SERVER = "no_server"


class NoToken(Refusal):
    """There is none to send. The operator's is gone for as long as its server is."""


class ApiClient:
    def __init__(self, url: str, token: str) -> None:
        if not (token.isascii() and token.isprintable()):
            raise Refusal("unauthorized", "HOSTLER_TOKEN holds something other than a token; set it again")
        self.url = url
        self.token = token
        self.patience: float = ANSWER_DEADLINE

    def get(self, path: str, /, **query: object) -> Any:
        with self.open(path, **query) as response:
            return json.load(response)

    def post(self, path: str, /, **body: object) -> Any:
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        with self._exchange("POST", path, content) as response:
            return json.load(response)

    def download(self, path: str) -> Iterator[bytes]:
        with self.open(path) as response:
            while chunk := response.read(CHUNK):
                yield chunk
            if response.length:
                raise IncompleteRead(b"", response.length)

    @contextmanager
    def open(self, path: str, /, **query: object) -> Iterator[HTTPResponse]:
        given = urlencode({key: value for key, value in query.items() if value is not None}, errors="replace")
        with self._exchange("GET", f"{path}?{given}" if given else path, None) as response:
            yield response

    @contextmanager
    def _exchange(self, method: str, path: str, body: bytes | None) -> Iterator[HTTPResponse]:
        headers = {"authorization": f"Bearer {self.token}", "content-type": "application/json"}
        with closing(self._connection()) as connection:
            try:
                connection.request(method, urlsplit(self.url).path + path, body, headers)
                if (response := connection.getresponse()).status != 200:
                    raise self._refusal(response)
                yield response
            except json.JSONDecodeError:
                raise self._stranger("something other than JSON") from None
            except (OSError, HTTPException) as error:
                doubt = "try again" if method == "GET" else "it may have acted, so look before trying again"
                raise Refusal("no_answer", f"{self.url} did not answer ({error}); {doubt}") from None

    def _connection(self) -> HTTPConnection:
        try:
            address = urlsplit(self.url)
            kinds: dict[str, Callable[..., HTTPConnection]] = {
                "http": HTTPConnection,
                "https": _https_connection,
            }
            if not address.hostname or address.username or not address.path.isascii():
                raise ValueError
            connection = kinds[address.scheme](address.netloc, timeout=min(CONNECT_DEADLINE, self.patience))
            connection.connect()
        except OSError as error:
            advice = "check the address, or start a server with `hostler serve`"
            raise Refusal(NO_SERVER, f"{self.url} cannot be reached ({error}); {advice}") from None
        except (KeyError, ValueError, OverflowError, HTTPException):
            raise Refusal("bad_url", "HOSTLER_URL is not of the form https://hostler.example.com") from None
        connection.sock.settimeout(self.patience)
        return connection

    def _refusal(self, response: HTTPResponse) -> Refusal:
        with suppress(ValueError, KeyError, TypeError):
            said = json.load(response)
            return Refusal(said["code"], said["message"])
        target = response.getheader("location")
        return self._stranger(f"{response.status} {response.reason}{f', to {target}' if target else ''}")

    def _stranger(self, answer: str) -> Refusal:
        return Refusal("bad_answer", f"{self.url} answered {answer}; check the address and the server's log")


def _https_connection(netloc: str, timeout: float) -> HTTPConnection:
    """Through the Machine's proxy, if it has one for this host."""
    from frontier import outbound  # here, since the usual server is on loopback and needs none of it

    server, context = urlsplit(f"//{netloc}"), outbound.tls_context()
    host, port = server.hostname or "", server.port or 443
    if (proxy := outbound.proxy_for("https", host, port)) is None:
        return HTTPSConnection(host, port, timeout=timeout, context=context)
    connection = HTTPSConnection(proxy.hostname or "", proxy.port or 80, timeout=timeout, context=context)
    connection.set_tunnel(host, port, outbound.proxy_headers(proxy))
    return connection


def remote_url() -> str:
    return os.environ.get("HOSTLER_URL", "").strip().rstrip("/")


def connect() -> ApiClient:
    url, token = remote_url(), os.environ.get("HOSTLER_TOKEN", "").strip()
    if url:
        return ApiClient(url, token or _operator_token_for(url))
    if (local := data_folder.server_in(folder := data_dir())) is None:
        raise Refusal(NO_SERVER, f"no server is using {folder}; start one with `hostler serve`")
    return ApiClient(local[0], token or local[1])


def act(path: str, as_json: bool, /, **body: object) -> None:
    """Use a control, and print its answer."""
    show_answer(connect().post(path, **body), as_json)


def show_answer(answer: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(answer)
    else:
        say(answer["message"])


def _operator_token_for(url: str) -> str:
    with suppress(Refusal):
        if (local := data_folder.server_in(data_dir())) and local[0] == url:
            return local[1]
    advice = "make one on the server with `hostler token create NAME`"
    raise NoToken("unauthorized", f"HOSTLER_URL is set and HOSTLER_TOKEN is not; {advice}")
