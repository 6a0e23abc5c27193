"""Chooses a script for each prompt, and answers each request with its next step."""

import asyncio
import contextlib
import re
import socket
import time
import uuid
from dataclasses import dataclass
from functools import partial

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route

from tests.model import anthropic, openai, puppet
from tests.model.steps import Call, Hold, Say, Shell, Spend, Work

ISSUE = re.compile(r"[\w.-]+/[\w.-]+#\d+")
PROTOCOLS = {"/v1/messages": anthropic, "/v1/responses": openai, "/responses": openai, "/puppet": puppet}


class Prompt:
    """One thing that an agent was told, and the requests that it made on the way to its final message."""

    def __init__(self, request):
        self.started = time.time()
        self.key, self.model, self.effort = request.key, request.model, request.effort
        self.thread = request.thread
        self.text = request.messages[-1][1]
        self.history = "\n".join(text for _, text in request.messages)
        named = ISSUE.search(self.history)
        self.issue = request.issue or (named and named[0].lower())
        self.requests = []
        self.outputs = []
        self.steps = None
        self.spent = 0
        self.gate = None


@dataclass
class Script:
    steps: tuple
    issue: str | None
    text: str | None
    key: str | None
    times: int | None

    def fits(self, prompt):
        return (
            self.times != 0
            and self.issue in (None, prompt.issue)
            and self.key in (None, prompt.key)
            and (self.text or "") in prompt.text
        )


class Server(uvicorn.Server):
    def capture_signals(self):
        return contextlib.nullcontext()


class Model:
    def __init__(self):
        self.url = None
        self.prompts = []
        self.requests = []
        self.faults = {}
        self.on_change = []
        self._scripts = []
        self._waiting = []
        self._calls = {}
        self._openings = {}
        routes = [
            Route(path, partial(self._handle, protocol), methods=["POST"])
            for path, protocol in PROTOCOLS.items()
        ]
        self.asgi = Starlette(routes=routes)

    def script(self, *steps, issue=None, text=None, key=None, times=1):
        self._scripts.append(Script(steps, issue and str(issue).lower(), text, key, times))

    def forget_scripts(self):
        self._scripts.clear()

    def default(self, prompt):
        if not prompt.issue:
            return [Say("This is the scripted model, and it has no script for that.")]
        number = _number(prompt)
        return [Work(), Say(f"Title: Resolve issue {number}\n\nAdded a line to `issue-{number}.md`.")]

    def prompts_for(self, issue):
        return [prompt for prompt in self.prompts if prompt.issue == str(issue).lower()]

    @property
    def held(self):
        return [prompt for prompt in self._waiting if not prompt.gate.is_set()]

    def release(self, issue=None):
        for prompt in self.held:
            if issue is None or prompt.issue == str(issue).lower():
                prompt.gate.set()

    async def until(self, condition):
        changed = asyncio.Event()
        self.on_change.append(changed.set)
        try:
            while not (result := condition()):
                await changed.wait()
                changed.clear()
            return result
        finally:
            self.on_change.remove(changed.set)

    @contextlib.asynccontextmanager
    async def serve(self, port=0):
        config = uvicorn.Config(self.asgi, log_config=None, access_log=False, lifespan="off", ws="none")
        config.load()
        server = Server(config)
        server.lifespan = config.lifespan_class(config)
        with socket.create_server(("127.0.0.1", port)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            await server.startup([listener])
            try:
                yield self
            finally:
                # Uvicorn's own shutdown polls, which would add a fifth of a second to every test.
                server.servers[0].close()
                for connection in list(server.server_state.connections):
                    connection.transport.abort()
                await asyncio.gather(*server.server_state.tasks)

    async def _handle(self, protocol, http):
        try:
            request = protocol.read(http.headers, await http.body())
            call = f"call_{uuid.uuid4().hex}"
            if request.aside:
                return protocol.answer(request, self.faults.get(request.key) or Say("Scripted"), call, 0)
            prompt, position = self._place(request)
            if fault := self.faults.get(request.key):
                return protocol.answer(request, fault, call, 0)
            step, position, usd = await self._advance(prompt, position, http, protocol is puppet)
        except ClientDisconnect:
            return Response(status_code=499)
        if isinstance(step, Shell | Call | Spend):
            self._calls[call] = (prompt, position)
        return protocol.answer(request, step, call, usd)

    def _place(self, request):
        """A request answers one of our calls, repeats an earlier request, or brings a new prompt."""
        if request.answers in self._calls:
            prompt, position = self._calls[request.answers]
            if isinstance(prompt.steps[position - 1], Shell | Call | Work):
                prompt.outputs.append(request.messages[-1][1])
        else:
            # The puppet never retries, and only a real program has a system prompt.
            opening = (request.thread, request.key, *request.messages) if request.system else object()
            if opening not in self._openings:
                self._openings[opening] = Prompt(request)
                self.prompts.append(self._openings[opening])
            prompt, position = self._openings[opening], 0
        prompt.requests.append(request)
        self.requests.append(request)
        self._changed()
        return prompt, position

    async def _advance(self, prompt, position, http, reports_dollars):
        """The next step that needs an answer, the position after it, and the dollars to bill."""
        if prompt.steps is None:
            prompt.steps = [*self._steps(prompt), Say("Done.")]
        usd = 0
        while True:
            step = prompt.steps[position]
            position += 1
            match step:
                case Hold():
                    await self._hold(step, prompt, http)
                case Spend() if reports_dollars:
                    prompt.spent += step.usd
                    return step, position, prompt.spent
                case Spend():
                    usd += step.usd
                case Work():
                    line = f"echo 'A scripted change.' >> issue-{_number(prompt)}.md"
                    return Shell(line), position, usd
                case _:
                    return step, position, usd

    def _steps(self, prompt):
        script = next((script for script in self._scripts if script.fits(prompt)), None)
        if script is None:
            return self.default(prompt)
        if script.times is not None:
            script.times -= 1
        return script.steps

    async def _hold(self, hold, prompt, http):
        if hold.released:
            return
        prompt.gate = asyncio.Event()
        self._waiting.append(prompt)
        hold.arrive(prompt)
        self._changed()
        released, gone = asyncio.create_task(prompt.gate.wait()), asyncio.create_task(http.receive())
        try:
            await asyncio.wait([released, gone], return_when=asyncio.FIRST_COMPLETED)
            if not released.done():
                raise ClientDisconnect
        finally:
            released.cancel()
            gone.cancel()
            self._waiting.remove(prompt)
            self._changed()

    def _changed(self):
        for callback in list(self.on_change):
            callback()


def _number(prompt):
    return (prompt.issue or "#0").rpartition("#")[2]
