"""The ASGI entry: reads a request, records and disturbs it if it is the App's, and sends the reply."""

import asyncio
import contextlib
import re
import time
import traceback
from email.utils import formatdate

from tests.standin import shapes
from tests.standin.faults import Call
from tests.standin.graph import planning
from tests.standin.model.repos import Repo
from tests.standin.refusal import Refused
from tests.standin.web import api, routes, tokens
from tests.standin.web.exchange import Reply, Request

BY_ID = re.compile(r"/repositories/([0-9]+)(/.*)?")


class HungUp(Exception):
    pass


class Gateway:
    def __init__(self, github):
        self.github = github

    async def __call__(self, scope, receive, send):
        try:
            reply = await self.handle(Request(self.github, scope, await read(receive)), receive)
        except HungUp:
            return
        except asyncio.CancelledError:
            return  # only the stand-in's own shutdown cancels a request
        except Exception:
            self.github.complain(f"{scope['method']} {scope['path']}", [traceback.format_exc()])
            reply = Reply.of(Refused(500, "The stand-in crashed. See its violations."))
        content = shapes.encode(reply.data) if reply.content is None else reply.content
        headers = {"date": formatdate(self.github.now(), usegmt=True)}
        if reply.status not in (204, 304):
            headers |= {
                "content-type": "application/json; charset=utf-8",
                "content-length": str(len(content)),
            }
        pairs = [(name.encode(), value.encode()) for name, value in (headers | reply.headers).items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": pairs})
        await send({"type": "http.response.body", "body": content})

    async def handle(self, request, receive):
        request.access = tokens.bearer(request)
        subjects = self.direct(request)
        if not request.access.is_app or request.path.startswith("/_standin/"):
            return await api.answer(request)
        call = self.open_call(request, subjects)
        try:
            with in_flight(request.access.installation):
                reply = await self.disturbed(request, call, {name.lower() for name in subjects}, receive)
            call.status = reply.status
            return reply
        finally:
            call.ended = time.monotonic()

    def direct(self, request):
        """Find the request's route, and return the names of the repositories that it is about."""
        path = request.path
        if (by_id := BY_ID.fullmatch(path)) and (repo := self.github.find(Repo, int(by_id[1]))):
            path = f"/repos/{repo.full_name}{by_id[2] or ''}"
        request.route, request.params = routes.match(request.method, path)
        if request.route is None:
            return []
        request.creates = request.route.creates
        if request.route.family == "graphql":
            return planning.prepare(request)
        if "repo" not in request.params:
            return []
        name = f"{request['owner']}/{request['repo'].removesuffix('.git')}"
        request.repo = self.github.repo_or_none(name)
        if request.route.family == "git":
            request.writes = path.endswith("/git-receive-pack")
        return [name]

    def open_call(self, request, subjects):
        is_git = request.route and request.route.family == "git"
        body = None
        with contextlib.suppress(Refused):
            body = None if is_git else request.json
        call = Call(
            request.method, request.path, request.query, body, next(iter(subjects), None), time.monotonic()
        )
        self.github.calls.append(call)
        self.github.requests["total"] += not is_git
        return call

    async def disturbed(self, request, call, subjects, receive):
        github = self.github
        await self.travel()
        await self.hang(subjects, receive)
        try:
            self.fail(
                github.faults.failure(subjects) or (github.faults.strikes(github.faults.fail_before) and 502)
            )
            for hook in list(github.hooks_before):
                await hook.offer(call)
            reply = await api.answer(request)
            self.note(request, call, reply)
            for hook in list(github.hooks_after):
                await hook.offer(call)
            self.fail(github.faults.strikes(github.faults.fail_after) and 502)
        except Refused as refusal:
            reply = Reply.of(refusal)
        if not github.strict:
            call.body = None
        await self.travel()
        return reply

    def note(self, request, call, reply):
        call.status, call.charged = reply.status, request.charged
        call.write = request.writes and reply.status < 300 and not call.path.endswith("/access_tokens")
        self.github.requests["charged"] += call.charged

    def fail(self, status):
        if status:
            raise Refused(status, "Server Error" if status >= 500 else "Refused by a fault of the stand-in")

    async def travel(self):
        # Half each way, so that a reply can be out of date by the time it arrives.
        if latency := self.github.faults.latency_ms:
            await asyncio.sleep(latency / 2000)

    async def hang(self, subjects, receive):
        if not self.github.faults.hangs(subjects):
            return
        gone = asyncio.ensure_future(receive())
        try:
            while self.github.faults.hangs(subjects):
                if (await asyncio.wait([gone], timeout=0.02))[0]:
                    raise HungUp
        finally:
            gone.cancel()


@contextlib.contextmanager
def in_flight(installation):
    if installation:
        installation.meter.in_flight += 1
    try:
        yield
    finally:
        if installation:
            installation.meter.in_flight -= 1


async def read(receive):
    chunks = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise HungUp
        chunks.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(chunks)
