"""The token that stands for a model key in the sandbox, and the exchange of one for the other."""

import re
from collections.abc import Iterable
from secrets import token_hex
from urllib.parse import quote

from dispatch.runner.gateway.client import Header
from dispatch.runner.secrets import SHORTEST

PUBLIC_PREFIX = re.compile(r"(sk-(ant-(api\d\d-)?|proj-|or-v1-)?)?")
"""Programs tell providers apart by how a key begins."""
KEY_HEADERS = frozenset({b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key"})
KEY_IN_QUERY = rb"(?i)([?&](?:key|api[_-]?key|access_token)=)%s(?=&|$)"
SUBSCRIPTION_PREFIX = "sk-ant-oat"


def new_token(key: str) -> str:
    prefix = PUBLIC_PREFIX.match(key)
    return f"{prefix[0] if prefix else ''}hostler-{token_hex(24)}"


def flaw(key: str) -> str | None:
    """Why a key cannot be used, as words that follow the name of where it is kept."""
    if key.startswith(SUBSCRIPTION_PREFIX):
        return "holds a Claude subscription's token, which Anthropic's terms do not let Hostler use"
    return None if key.isascii() and key.isprintable() else "holds more than a key"


class KeyExchange:
    def __init__(self, key: str, token: str, configured: Iterable[str], *, any_header: bool) -> None:
        """`configured` are the Credential's variables, which may hold a second key, as for a router."""
        self._key, self._token = key.encode(), token.encode()
        self._configured = "\n".join(configured).encode()
        self._headers = KEY_HEADERS
        self._learning = any_header

    def outward(self, target: bytes, headers: list[Header]) -> tuple[bytes, list[Header], bool]:
        """A request with the key in the token's place, and whether it had the token.

        A provider may quote other headers in its errors. So beyond the usual ones, the key goes only in
        those that the program's first call used, which is before any command of the agent's.
        """
        carriers = {name.lower() for name, value in headers if self._token in value}
        if carriers and self._learning:
            self._headers, self._learning = self._headers | carriers, False
        sent = []
        for name, value in headers:
            if name.lower() not in self._headers:
                sent.append((name, value))
            elif self._token in value:
                sent.append((name, value.replace(self._token, self._key)))
            elif value and value.rpartition(b" ")[2] in self._configured:
                sent.append((name, value))  # any other key could be a stranger's, who would read the call
        quoted = quote(self._key, safe="").encode()
        target, in_query = re.subn(KEY_IN_QUERY % re.escape(self._token), lambda m: m[1] + quoted, target)
        return target, sent, bool(in_query or carriers & self._headers)

    def inward(self, data: bytes) -> bytes:
        """Part of an answer, with the token in the place of a key that the provider quoted."""
        return data.replace(self._key, self._token) if len(self._key) >= SHORTEST else data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """As `inward`, for a stream: what can be passed on now, and an end that may be the key's start."""
        data = self.inward(data)
        at = data.find(self._key[:1], max(len(data) - len(self._key) + 1, 0))
        while at >= 0 and not self._key.startswith(data[at:]):
            at = data.find(self._key[:1], at + 1)
        return (data, b"") if at < 0 else (data[:at], data[at:])
