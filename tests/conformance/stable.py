"""The real Runner and sandbox, one repository, and an agent program pointed at the scripted model."""

import asyncio
import contextlib
import json
import os
import subprocess

import psutil

from dispatch.runner.git import run as run_git
from dispatch.runner.git.mirror import GitMirrors, Remote
from dispatch.runner.inbox import Inbox
from dispatch.runner.local import Runner
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import AgentSpec, RunSpec
from frontier.clock import Clock
from tests.conformance.install import opencode
from tests.model import PRICES, PUPPET, Model
from tests.world.waiting import until

KEY = "sk-made-up-0123456789abcdef"
ISSUE = "acme/app#12"
PROMPT = f"Resolve {ISSUE}: greet the reader."
GIT = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
OPENCODE = {
    "enabled_providers": ["anthropic"],
    "provider": {
        "anthropic": {
            "options": {"baseURL": "{env:HOSTLER_BASE_URL}/v1", "apiKey": "{env:HOSTLER_MODEL_KEY}"}
        }
    },
}


def program(harness):
    """Each Harness's own settings. The models all cost what `PRICES` says."""
    match harness:
        case "claude":
            return {"model": "claude-sonnet-4-6"}
        case "codex":
            return {"model": "gpt-5.5", "prices": PRICES}
        case "acp":
            offline = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
            env = offline | {"OPENCODE_CONFIG_CONTENT": json.dumps(OPENCODE)}
            return {"model": "anthropic/claude-sonnet-4-6", "command": [str(opencode()), "acp"], "env": env}
    return {"command": PUPPET}


class AlarmClock(Clock):
    def __init__(self):
        self._alarms = {}

    def call_later(self, seconds, callback):
        self._alarms[seconds] = callback
        return super().call_later(seconds, callback)

    def ring(self, seconds):
        """Let the deadline of that length pass now."""
        self._alarms[seconds]()


class Run:
    def __init__(self, runner, order):
        self.events = []
        self.stop = asyncio.Event()
        self.inbox = Inbox()
        self._changed = asyncio.Event()
        self.task = asyncio.create_task(runner.execute(order, self._report, self.stop, self.inbox))

    def _report(self, event):
        self.events.append(event)
        self._changed.set()

    def texts(self, kind):
        return [event.text for event in self.events if event.kind == kind]

    async def during(self, waiting):
        """Wait for something, and fail at once if the Run ends first."""
        task = asyncio.ensure_future(waiting)
        await asyncio.wait([task, self.task], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            task.cancel()
            raise AssertionError(f"the Run ended first: {self.task.result()}")
        return task.result()

    async def reports(self, condition):
        while not any(map(condition, self.events)):
            self._changed.clear()
            await self.during(self._changed.wait())

    def __await__(self):
        return self.task.__await__()


class Stable:
    def __init__(self, harness, folder, model):
        self.folder = folder
        self.model = model
        self.clock = AlarmClock()
        self.runs = []
        (folder / "key").write_text(KEY)
        self.agent = program(harness) | {
            "credential": "main",
            "harness": harness,
            "key_file": folder / "key",
            "base_url": model.url,
        }
        mirrors = GitMirrors(folder / "data" / "mirrors")
        self.mirror = mirrors.of(1)
        self.runner = Runner(
            folder / "data", mirrors, self.clock, Secrets(), lambda: [folder / "key"], lambda: 0
        )
        self.origin = folder / "origin"
        self.origin.mkdir()
        self._git("init", "--quiet", "--initial-branch=main")

    def _git(self, *args):
        who = ["-c", "user.name=writer", "-c", "user.email=writer@example.com"]
        return subprocess.check_output(["git", *who, *args], cwd=self.origin, env=GIT, text=True).strip()

    async def commit(self, files):
        for name, text in files.items():
            (self.origin / name).parent.mkdir(parents=True, exist_ok=True)
            (self.origin / name).write_text(text)
        self._git("add", ".")
        self._git("commit", "--quiet", "--message=Add files")
        self.base = self._git("rev-parse", "HEAD")
        await self.mirror.fetch(Remote(self.origin.as_uri(), "unused"))

    def start(self, agent=None, **changes):
        order = {
            "run": f"run-{len(self.runs)}",
            "workspace": "issue-12",
            "project": "acme/app",
            "project_id": 1,
            "issue": ISSUE,
            "branch": "hostler/issue-12",
            "base_branch": "main",
            "base": self.base,
            "prompt": PROMPT,
            "agent": AgentSpec(**self.agent | (agent or {})),
            "timeout": 3600,
            "budget_usd": 20,
        }
        self.runs.append(Run(self.runner, RunSpec(**order | changes)))
        return self.runs[-1]

    async def read(self, outcome, path):
        return (await run_git(self.mirror.path, "cat-file", "blob", f"{outcome.head}:{path}")).decode()

    def kill_the_agent(self):
        # Parents come before their children.
        next(each for each in self.processes() if each.name() in ("claude", "codex", "opencode")).kill()

    async def saved(self, text):
        """Wait until the program has written this to its own record of the Thread."""
        home = self.folder / "data/workspaces/issue-12/home"
        records = (".claude/projects/*/*.jsonl", ".codex/sessions/**/*.jsonl", ".local/share/opencode/*.db*")
        await until(
            lambda: any(
                text.encode() in line and b"queue-operation" not in line
                for pattern in records
                for file in home.glob(pattern)
                for line in file.read_bytes().splitlines()
            )
        )

    def processes(self):
        """Those in this test's sandboxes."""
        found = []
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if str(self.folder) in " ".join(child.cmdline()):
                    found += [child, *child.children(recursive=True)]
        return found


@contextlib.asynccontextmanager
async def open_stable(harness, folder):
    async with Model().serve() as model:
        stable = Stable(harness, folder, model)
        await stable.commit({"README.md": "An app.\n"})
        try:
            yield stable
        finally:
            for run in stable.runs:
                run.stop.set()
                await run
