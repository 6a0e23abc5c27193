import asyncio
import os
import time

import httpx
import jwt
import pytest

from frontier.clock import Clock
from tests.standin import StandIn
from tests.standin.model.accounts import app_key


class StillClock(Clock):
    def __init__(self):
        self.time = time.time()

    def now(self):
        return self.time


@pytest.fixture
async def github(tmp_path):
    async with StandIn(tmp_path / "github", StillClock()) as github:
        # No receiver listens there, yet every webhook is built and held to its schema.
        github.app.hook_url = "https://receiver.invalid/webhook"
        yield github
    assert github.violations == []


@pytest.fixture
def repo(github):
    return github.add_repo("acme/app", {"README.md": "one\ntwo\n", ".github/workflows/ci.yml": "on: push\n"})


class Client(httpx.AsyncClient):
    token = None

    async def graphql(self, query, **variables):
        return (await self.post("/graphql", json={"query": query, "variables": variables})).json()

    async def read(self, path, **params):
        return (await self.get(path, params=params)).raise_for_status().json()


@pytest.fixture
async def connect(github):
    """Makes a client for a person, "jwt", "app" (an installation of acme), None, or a token."""
    clients = []

    async def make(who, **narrowing):
        token = github.tokens.get(who, who)
        if who == "jwt":
            now = int(time.time())
            token = jwt.encode(
                {"iss": str(github.app.id), "iat": now - 60, "exp": now + 540}, app_key(), "RS256"
            )
        if who == "app":
            path = f"/app/installations/{github.installations['acme'].id}/access_tokens"
            token = (await (await make("jwt")).post(path, json=narrowing)).raise_for_status().json()["token"]
        headers = {"authorization": f"Bearer {token}"} if token else {}
        clients.append(Client(base_url=github.url, headers=headers, verify=False, trust_env=False))
        clients[-1].token = token
        return clients[-1]

    yield make
    for client in clients:
        await client.aclose()


@pytest.fixture
async def app(connect, repo):
    return await connect("app")


@pytest.fixture
async def pull(repo):
    await repo.commit({"README.md": "one\n2\n"}, "topic")
    return await repo.open_pull("topic", "Use a digit")


@pytest.fixture
def git(tmp_path):
    """Runs git in a folder of its own, and returns its exit status and all that it said."""
    folder = tmp_path / "clone"
    folder.mkdir()
    people = {f"GIT_{role}_{key}": "writer" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_TERMINAL_PROMPT": "0", **people}

    async def run(*args):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await asyncio.create_subprocess_exec("git", *args, cwd=folder, env=env, **pipes)
        said = (await process.communicate())[0].decode().strip()
        return process.returncode, said

    run.folder = folder
    return run
