"""Installs ghswarm and `gh`, and runs them against a stand-in of their own.

They get an empty environment, a fresh home and no network at all: `gh` is given a Unix socket on which the
stand-in answers. This needs bubblewrap and Debian's packages.
"""

import asyncio
import json
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager

from bot.http import serving
from dispatch.runner.sandbox.view import PYTHON
from frontier.clock import Clock
from tests.npm import TOOLS
from tests.standin import StandIn
from tests.standin.model.accounts import Access
from tests.standin.web.gateway import Gateway
from tests.world.world import README

VERSION, GH_VERSION = "0.3.0", "2.23.0"
PACKAGES = (f"ghswarm=={VERSION}", "click==8.5.1", "pyyaml==6.0.5")
PREFIX = TOOLS / f"ghswarm-{VERSION}"
HOST = "github.localhost"
IDLE = "status: idle"
TASK = "- [ ] Do the thing\n\n<!-- GHSWARM_VERIFY_START\nverify: []\nGHSWARM_VERIFY_END -->"
PATIENCE = 90


def install():
    if (PREFIX / "installed").exists():
        return
    PREFIX.mkdir(parents=True, exist_ok=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--upgrade"]
    subprocess.run([*pip, "--target", PREFIX / "python", *PACKAGES], check=True)
    subprocess.run(["apt-get", "-qq", "download", f"gh={GH_VERSION}*"], cwd=PREFIX, check=True)
    subprocess.run(["dpkg-deb", "--extract", next(PREFIX.glob("gh_*.deb")), PREFIX / "gh"], check=True)
    (PREFIX / "installed").touch()


class Swarm:
    def __init__(self, folder, github, repo):
        self.folder, self.github, self.repo = folder, github, repo
        self.polls = []
        """When each listing of the Issues was answered, and how many requests had been charged by then."""
        github.after("POST", "IssueList", self._polled, times=None)

    def _polled(self, _):
        self.polls.append((time.monotonic(), self.github.requests["charged"]))

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert not self.github.violations, self.github.violations
            log = (self.folder / "log").read_text()
            assert " ERROR " not in log, log[-2000:]
            assert time.monotonic() < deadline, log[-2000:]
            await asyncio.sleep(0.02)
        return value

    async def next_poll(self):
        seen = len(self.polls)
        await self.until(lambda: len(self.polls) > seen)

    async def react(self):
        """Milliseconds from the label to the agent's start, and the requests of the poll that started it."""
        issue = await self.repo.open_issue("Do the thing", TASK)
        mark = self.folder / "home" / f"started-issue-{issue.number}"
        await issue.label(IDLE)
        labelled, before = time.time(), len(self.github.calls)
        started = float(await self.until(lambda: mark.exists() and mark.read_text()))
        ago = time.time() - started
        requests = sum(call.started < time.monotonic() - ago for call in self.github.calls[before:])
        await issue.close()
        return (started - labelled) * 1000, requests

    def charged_an_hour(self):
        """From the first two polls, between which it had nothing to do."""
        (began, before), (ended, after) = self.polls[:2]
        return (after - before) * 3600 / (ended - began)


def write_home(home, api_socket, settings):
    (home / ".config/gh").mkdir(parents=True)
    (home / ".config/gh/config.yml").write_text(f"http_unix_socket: {api_socket}\n")
    agent = {"command": 'date +%s.%N > "$HOME/started-${PWD##*/}"; : {prompt}'}
    project = {"repo": "acme/app", "path": str(home / "app"), "agents": {"implement": agent, "review": agent}}
    (home / ".ghswarm.yaml").write_text(json.dumps({"repositories": {"app": project | settings}}))


def environment(home, github):
    """An installation's token, because the stand-in counts only the App's requests."""
    installation = github.installations["acme"]
    until = github.now() + 3600
    access = Access("installation", github.app.login, "", until, installation, None, installation.permissions)
    github.grant("ghs_", access)
    return {
        "PATH": f"{PREFIX}/gh/usr/bin:/usr/bin:/bin",
        "PYTHONPATH": str(PREFIX / "python"),
        "HOME": str(home),
        "GH_HOST": HOST,
        "GH_TOKEN": access.token,
        "GH_NO_UPDATE_NOTIFIER": "1",
    }


def confined(folder):
    hidden = ["--tmpfs", "/run", "--tmpfs", "/tmp", "--dev", "/dev", "--proc", "/proc"]
    # By name, since a clone or a Python may itself be under /tmp.
    shown = [
        "--ro-bind",
        PREFIX,
        PREFIX,
        "--ro-bind",
        sys.base_prefix,
        sys.base_prefix,
        "--bind",
        folder,
        folder,
    ]
    return ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", *hidden, *shown]


@asynccontextmanager
async def running(folder, open_issues, **settings):
    home, api_socket = folder / "home", folder / "api"
    write_home(home, api_socket, settings)
    listener = socket.create_server(str(api_socket), family=socket.AF_UNIX)
    async with (
        StandIn(folder / "github", Clock(), strict=False) as github,
        serving(Gateway(github), listener),
    ):
        github.limits.off()
        repo = github.add_repo("acme/app", README)
        repo.seed(open_issues)
        for name in (IDLE, "status: busy-implement"):
            repo.label(name)
        clone = str(home / "app")
        await repo.git("clone", "--quiet", str(await repo.materialize()), clone)
        # `gh` learns the repository's name from a remote. Nothing is fetched from this one.
        await repo.git(f"--git-dir={clone}/.git", "remote", "add", "github", f"http://{HOST}/acme/app.git")
        swarm = Swarm(folder, github, repo)
        with (folder / "log").open("w") as log:
            process = await asyncio.create_subprocess_exec(
                *confined(folder),
                *(PYTHON, "-S", "-m", "ghswarm", "loop"),
                env=environment(home, github),
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            await swarm.next_poll()
            yield swarm
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()
