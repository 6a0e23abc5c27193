"""A real Runner with a repository to work on, and shell scripts as agents."""

import asyncio
import itertools
import os
import subprocess
import uuid

import psutil

from dispatch.runner.git import run as run_git
from dispatch.runner.git.mirror import GitMirrors, Remote
from dispatch.runner.local import Runner
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import AgentSpec, EnvironmentSpec, RunSpec
from tests.world.clock import MovableClock
from tests.world.waiting import until

KEY = "sk-made-up-Model-key-0123456789"
LEAKED = {"KEY": KEY}
"""An agent gets only a token. These scripts get the key too, to test what becomes of a leak."""
BRANCH = "hostler/issue-1"
GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull}


def git(folder, *args):
    identity = ["-c", "user.name=writer", "-c", "user.email=writer@example.com"]
    done = subprocess.run(["git", *identity, *args], cwd=folder, env=GIT_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(repo, files, message="Change files"):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)
    return git(repo, "rev-parse", "HEAD")


def new_repo(folder, files, branch="trunk"):
    folder.mkdir(parents=True)
    git(folder, "init", "-qb", branch)
    commit(folder, files)
    return folder


def marked_processes(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


class Yard:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.origin = folder / "origin"
        if not self.origin.exists():
            new_repo(self.origin, {"README.md": "hello\n"})
        self.clock = MovableClock()
        self.secrets = Secrets()
        self.hidden = []
        self.min_free_mb = 0
        self.events = []
        self.stop = asyncio.Event()
        self.mark = f"9{uuid.uuid4().int % 10**9}"
        """A number of seconds to sleep for, by which this test's processes are told from all others."""
        self._runs = itertools.count(1)
        self.mirrors = mirrors = GitMirrors(self.data / "mirrors")
        self.mirror = mirrors.of(1)
        self.runner = Runner(
            self.data, mirrors, self.clock, self.secrets, lambda: self.hidden, lambda: self.min_free_mb
        )

    @property
    def base(self):
        return git(self.origin, "rev-parse", "trunk")

    @property
    def checkout(self):
        return self.data / "workspaces/one/checkout"

    @property
    def transcript(self):
        return "\n".join(event.text for event in self.events)

    @property
    def prompts(self):
        return [event.text for event in self.events if event.kind == "prompt"]

    async def remote(self):
        return Remote(str(self.origin), "unused")

    async def order(self, script, *, base_url=None, **fields):
        environment = {name: fields.pop(name) for name in EnvironmentSpec.model_fields if name in fields}
        command = ("sh", "-ec", script)
        agent = AgentSpec(
            credential="main",
            harness="command",
            command=command,
            key_env="KEY",
            base_url=base_url,
            env=LEAKED,
        )
        defaults = {
            "run": f"run-{next(self._runs)}",
            "workspace": "one",
            "project": "acme/app",
            "project_id": 1,
            "issue": "acme/app#1",
            "branch": BRANCH,
            "base_branch": "trunk",
            "base": self.base,
            "prompt": "Do the work.",
            "commit_message": "Do the work",
            "agent": agent,
            "environment": EnvironmentSpec(**environment),
            "timeout": 3600,
            "budget_usd": 5,
        }
        order = RunSpec(**defaults | fields)
        await self.mirror.ensure(self.remote, *order.commits)
        return order

    async def run(self, script, **fields):
        self.stop = asyncio.Event()
        return await self.runner.execute(await self.order(script, **fields), self.events.append, self.stop)

    async def done(self, script, **fields):
        outcome = await self.run(script, **fields)
        assert outcome.kind == "done", (outcome.failure, self.transcript)
        return outcome

    async def busy(self, script, **fields):
        """Start a Run, and return its task once `$WAIT` in one of its scripts has been reached."""
        task = asyncio.create_task(self.run(script, env={"WAIT": f"sleep {self.mark}"}, **fields))
        await until(lambda: task.done() or marked_processes(self.mark))
        assert not task.done(), task.result()
        return task

    async def idle(self):
        """Wait for what the Runner does in the background."""
        while tasks := self.runner.background.tasks:
            await asyncio.wait(tasks)
        assert not self.runner.background.crashes

    async def changed(self, outcome):
        return set(await self.mirror.changed_paths(self.base, outcome.head))

    async def read(self, outcome, path):
        return (await run_git(self.mirror.path, "cat-file", "blob", f"{outcome.head}:{path}")).decode()
