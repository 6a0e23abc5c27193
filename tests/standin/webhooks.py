"""Signs and sends the App's webhooks, one at a time, with whatever faults are in force."""

import asyncio
import hmac
import json
import uuid
from collections import deque
from dataclasses import dataclass, field

import httpx

from tests.standin import conformance, shapes
from tests.standin.model.accounts import EVENTS, covers
from tests.standin.shapes import accounts, commits
from tests.standin.shapes.base import identity, shape

LOOPBACK = ("127.0.0.1", "localhost", "::1")
ANSWER_WITHIN = 10
LARGEST = 25 * 1024 * 1024


@dataclass(eq=False)
class Delivery:
    id: int
    guid: str
    event: str
    action: str | None
    body: bytes = field(repr=False)
    installation_id: int
    repository_id: int | None
    at: int
    redelivery: bool = False
    status: int = 0

    @property
    def payload(self):
        return json.loads(self.body)


def payload_of(installation, event, action, sender, details):
    payload = {"action": action} if action else {}
    payload |= {"sender": sender, "installation": identity(installation)} | details
    if installation.account.type == "Organization" or event == "issue_dependencies":
        payload["organization"] = accounts.organization(installation.account)
    if "push" in payload:
        payload |= commits.pushed(payload.pop("push"))
    if "status" in payload:
        payload |= commits.status_event(payload.pop("status"))
    if "review" in payload:
        payload["review"] = shape(payload["review"]) | {"state": payload["review"].state.lower()}
    return payload


class Webhooks:
    def __init__(self, github):
        self.github = github
        self.log = [] if github.strict else deque(maxlen=1000)
        self.waiting = deque()
        self.sender = self.client = None

    @property
    def busy(self):
        return self.sender is not None and not self.sender.done()

    def emit(self, installation, event, action, by, details):
        github, app, faults = self.github, self.github.app, self.github.faults
        if not app.hook_url or not self._subscribed(installation, event):
            return
        body = shapes.encode(payload_of(installation, event, action, github.user(by), details))
        repo_id = details["repository"].id if "repository" in details else None
        about = event, action, body, installation.id, repo_id, github.now()
        delivery = Delivery(github.new_id(), str(uuid.uuid4()), *about)
        if github.strict:
            github.complain(f"webhook {event}.{action}", conformance.of_webhook(event, delivery.payload))
        self.send(delivery, times=2 if faults.duplicate_webhooks else 1)

    def _subscribed(self, installation, event):
        if event not in EVENTS:
            return True
        permitted = covers(installation.permissions, EVENTS[event], "read")
        return permitted and event in self.github.app.events and not installation.suspended_at

    def send(self, delivery, times=1):
        faults = self.github.faults
        self.log.append(delivery)
        if faults.drop_webhooks or faults.strikes(faults.lose_webhooks) or len(delivery.body) > LARGEST:
            return
        self.waiting.extend([delivery] * times)
        if not self.busy:
            self.sender = self.github.loop.create_task(self._drain())

    async def _drain(self):
        while self.waiting:
            faults = self.github.faults
            if faults.reorder_webhooks:
                if len(self.waiting) < 3:
                    await asyncio.sleep(0.005)  # lets later ones catch up, to overtake
                self.waiting.rotate(faults.dice.randrange(1, max(len(self.waiting), 2)))
            await self._post(self.waiting.popleft())

    def _target(self):
        url = self.github.app.hook_url or ""
        for public, local in self.github.tunnels.items():
            url = url.replace(public, local, 1)
        # Nothing leaves this machine: any other address behaves as one that does not answer.
        return url if httpx.URL(url).host in LOOPBACK else None

    def headers(self, delivery):
        app = self.github.app
        headers = {
            "content-type": "application/json",
            "user-agent": "GitHub-Hookshot/standin",
            "x-github-event": delivery.event,
            "x-github-delivery": delivery.guid,
            "x-github-hook-id": "1",
            "x-github-hook-installation-target-id": str(app.id),
            "x-github-hook-installation-target-type": "integration",
        }
        for name, digest in (("x-hub-signature", "sha1"), ("x-hub-signature-256", "sha256")):
            if app.webhook_secret:
                headers[name] = (
                    f"{digest}={hmac.digest(app.webhook_secret.encode(), delivery.body, digest).hex()}"
                )
        return headers

    async def _post(self, delivery):
        if not (url := self._target()):
            return
        if self.client is None:
            # No connection is kept, as GitHub keeps none; a restarted receiver then loses nothing extra.
            limits = httpx.Limits(max_keepalive_connections=0)
            self.client = httpx.AsyncClient(
                verify=False, trust_env=False, timeout=ANSWER_WITHIN, limits=limits
            )
        try:
            reply = await self.client.post(url, content=delivery.body, headers=self.headers(delivery))
        except httpx.TransportError:
            return
        delivery.status = reply.status_code

    async def delivered(self):
        while self.busy:
            await asyncio.shield(self.sender)

    async def close(self):
        if self.sender:
            self.sender.cancel()
            await asyncio.wait([self.sender])
        if self.client:
            await self.client.aclose()
