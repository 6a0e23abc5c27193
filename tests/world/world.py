"""The stand-ins and Hostler, together."""

import asyncio
import hmac
import json
import socket
import sys
import tomllib
import uuid
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import httpx

from bot.app import open_app
from bot.config.file import ConfigFile
from tests.model import Model
from tests.standin import StandIn
from tests.world import config, processes, waiting
from tests.world.clock import MovableClock, RealClock
from tests.world.logs import recording

READY = "ready-for-agent"
REPOS = ("acme/app", "acme/lib")
README = {"README.md": "# A small repository\n"}


class World:
    def __init__(self, folder, url, clock, github, model, recorder):
        self.folder, self.url, self.clock, self.github, self.model = folder, url, clock, github, model
        self.config_path = folder / "hostler.toml"
        self.data_dir = folder / "data"
        self.repos = {}
        self.logs = recorder.events
        self.ignored = set()
        """Parts of the names of tasks that settle() does not wait for."""
        self.app = None
        self.servers = []
        client = {"base_url": url, "verify": False, "trust_env": False, "timeout": waiting.PATIENCE}
        self.http = httpx.AsyncClient(**client)
        self.api = httpx.AsyncClient(**client, auth=self._as_operator)
        self._recorder = recorder
        self._running = AsyncExitStack()

    @property
    def repo(self):
        return next(iter(self.repos.values()))

    @property
    def dispatcher(self):
        return self.app.dispatcher

    def logged(self, text):
        return [event for event in self.logs if text in event["event"]]

    async def open_issue(self, title="Do the thing", body="", *, repo=None, **more):
        return await (self.github.repo(repo) if repo else self.repo).open_issue(title, body, **more)

    async def approve(self, title="Do the thing", body="", *, labels=(), **more):
        return await self.open_issue(title, body, labels=[READY, *labels], **more)

    async def deliver(self, event, payload, *, secret=None, headers=None):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        headers = self.signed(event, body, secret) | (headers or {})
        return await self.http.post("/webhook", content=body, headers=headers)

    def signed(self, event, body, secret=None):
        digest = hmac.digest(
            (self.github.app.webhook_secret if secret is None else secret).encode(), body, "sha256"
        )
        return {
            "content-type": "application/json",
            "x-github-event": event,
            "x-github-delivery": str(uuid.uuid4()),
            "x-hub-signature-256": f"sha256={digest.hex()}",
        }

    def credential(self, key=config.MODEL_KEY, harness="command", **more):
        return config.credential(self.folder, self.model, key, harness) | more

    async def use(self, harness, **more):
        await self.configure(credentials={"main": self.credential(harness=harness, **more)})

    async def configure(self, toml="", *, settle=True, **tables):
        changes = config.changes_from(tomllib.loads(toml)) | config.changes_from(tables)
        ConfigFile(self.config_path).edit(changes)
        if self.app and settle:
            self.dispatcher.reload_config()
            await self.sweep()

    async def start(self, *, settle=True):
        self.app = await self._running.enter_async_context(open_app(self.config_path, self.clock))
        if settle:
            await self.settle()

    async def stop(self):
        self.app = None
        await self._running.aclose()

    async def restart(self, *, settle=True):
        await self.stop()
        await self.start(settle=settle)

    async def spawn(self, *, env=None, program=processes.HOSTLER):
        log_path = self.folder / f"serve-{len(self.servers) + 1}.log"
        server = await processes.Server.start(program, processes.environment(self.config_path, env), log_path)
        self.servers.append(server)

        def serving():
            assert server.running, server.log
            return any(event["event"] == "serving" for event in server.events)

        await self.until(serving)
        return server

    async def cli(self, *arguments, env=None, stdin=""):
        return await processes.run_command(arguments, processes.environment(self.config_path, env), stdin)

    async def until(self, condition):
        def met():
            self.check()
            self.clock.fire_due()
            return condition()

        return await waiting.until(met, self._explain)

    async def settle(self):
        await waiting.until(self._quiet, self._explain)

    async def sweep(self):
        self.app.background.spawn(self.dispatcher.frontier.sweep(), "a test's sweep")
        await self.settle()

    async def advance(self, seconds, *, step=True):
        await self.settle()
        end = self.clock.now() + seconds
        while step and (due := self.clock.next_timer()) < end:
            self.clock.move_to(due)
            await self.settle()
        self.clock.move_to(end)
        await self.settle()

    def check(self):
        """Fails on what no test should let pass."""
        faults = [*self._recorder.unhandled, *self.github.violations, *self.clock.errors]
        if faults:
            raise AssertionError("\n".join(map(str, faults[:3])))

    async def close(self):
        await self.stop()
        for server in self.servers:
            await server.kill()
        await self.http.aclose()
        await self.api.aclose()

    async def _quiet(self):
        # A task that has just ended may have left a callback that starts the next one.
        for _ in range(3):
            self.check()
            if self.github.busy or self._at_work():
                return False
            await asyncio.sleep(0)
        return not self.clock.fire_due()

    def _at_work(self):
        if self.app is None:
            return set()
        tasks = {
            task
            for task in self.app.background.tasks
            if not any(part in task.get_name() for part in self.ignored)
        }
        runs = tasks & {run.task for run in self.dispatcher.runs.live.values() if not run.stop.is_set()}
        return tasks - runs if len(self.model.held) >= len(runs) else tasks

    def _explain(self):
        lines = [f"Agents held: {len(self.model.held)}. Webhooks on their way: {self.github.busy}."]
        lines += map(waiting.whereabouts, self._at_work())
        return "\n".join(lines + [server.log[-4000:] for server in self.servers])

    def _as_operator(self, request):
        token = self.data_dir / "operator-token"
        if token.exists():
            request.headers.setdefault("authorization", f"Bearer {token.read_text().strip()}")
        return request


@contextmanager
def reserved_port():
    """On Linux a bound socket keeps others off the port, yet lets Hostler listen there."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if sys.platform != "linux":
            holder.close()
        yield port


@asynccontextmanager
async def open_world(
    folder, repos=REPOS, *, strict=True, real_time=False, clock=None, harness="command", echo=False
):
    """`repos` is names, or names with their files. Hostler itself is not started yet."""
    folder.mkdir(parents=True, exist_ok=True)
    clock, model = clock or (RealClock() if real_time else MovableClock()), Model()
    with recording(echo) as recorder, reserved_port() as port:
        async with StandIn(folder / "github", clock, strict=strict) as github, model.serve():
            world = World(folder, f"http://127.0.0.1:{port}", clock, github, model, recorder)
            for name in repos:
                world.repos[name] = github.add_repo(
                    name, files=repos[name] if isinstance(repos, dict) else README
                )
            owners = sorted({name.partition("/")[0] for name in repos}) or ["acme"]
            main = world.credential(harness=harness)
            config.write_config(world.config_path, world.url, github, owners, main)
            github.app.hook_url = f"{world.url}/webhook"
            try:
                yield world
            finally:
                await world.close()
