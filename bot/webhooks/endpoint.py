"""`POST /webhook`. Plain ASGI, since building a Request would cost more than the work itself."""

import asyncio
import hmac
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from starlette.types import Receive, Scope, Send

from bot.webhooks.backlog import Backlog
from bot.webhooks.hints import Malformed, WebhookHeaders, hints_for
from frontier.settings import GitHubSettings

MAX_BYTES = 25 * 1024 * 1024
BODY_DEADLINE = 30  # seconds; GitHub itself gives up after 10


class WebhookRefused(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.status = status
        self.why = why


class Webhook:
    def __init__(
        self, settings: Callable[[], GitHubSettings], login: Callable[[], str | None], backlog: Backlog
    ) -> None:
        self._login = login
        self._settings = settings
        self._backlog = backlog
        self.answered: Counter[int] = Counter()
        """Deliveries by the status of their answer."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._take(dict(scope["headers"]), receive)
            status, text = 202, b""
        except WebhookRefused as refused:
            status, text = refused.status, f"{refused.why}\n".encode()
        self.answered[status] += 1
        headers = [(b"content-length", b"%d" % len(text)), (b"content-type", b"text/plain; charset=utf-8")]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": text})

    @cached_property
    def _secret(self) -> str | None:
        """Read once for each turn of the loop: a burst shares one read, and a new secret counts at once."""
        secret = self._settings().webhook_secret()
        asyncio.get_running_loop().call_soon(delattr, self, "_secret")
        return secret

    async def _take(self, headers: dict[bytes, bytes], receive: Receive) -> None:
        _check_size(int(headers.get(b"content-length", 0)))
        body = await _read(receive)
        _check_signature(self._secret, body, headers.get(b"x-hub-signature-256", b""))
        event = headers.get(b"x-github-event", b"").decode("latin-1")
        guid = headers.get(b"x-github-delivery", b"").decode("latin-1")
        try:
            hints = hints_for(WebhookHeaders(event, guid, self._settings().app_id, self._login()), body)
        except Malformed as error:
            raise WebhookRefused(400, str(error)) from None
        if not await self._backlog.accept(hints):
            raise WebhookRefused(
                503, "the delivery could not be stored; check the disk of Hostler's data folder"
            )


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise WebhookRefused(413, "a delivery may be at most 25 MB")


def _check_signature(secret: str | None, body: bytes, signature: bytes) -> None:
    if secret is None:
        raise WebhookRefused(401, "Hostler has no webhook secret; set github.webhook_secret_file or _env")
    expected = b"sha256=" + hmac.digest(secret.encode(), body, "sha256").hex().encode()
    if not hmac.compare_digest(expected, signature):
        raise WebhookRefused(
            401, "the signature is wrong or missing; the App and Hostler need the same secret"
        )


async def _read(receive: Receive) -> bytes:
    message = await receive()
    body: bytes = message.get("body", b"")
    if not message.get("more_body"):
        return body
    whole = bytearray(body)
    try:
        async with asyncio.timeout(BODY_DEADLINE):
            while message.get("more_body"):
                message = await receive()
                whole += message.get("body", b"")
                _check_size(len(whole))
    except TimeoutError:
        raise WebhookRefused(408, "the delivery's body took too long to arrive") from None
    return bytes(whole)
