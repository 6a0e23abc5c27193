"""A browser without the browser: cookies, forms and event streams over plain HTTP."""

import asyncio
import html
import json
import re
from contextlib import asynccontextmanager

import httpx

from tests.world.waiting import PATIENCE


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class Stream:
    def __init__(self, response):
        self._lines = response.aiter_lines()
        self._page = []
        self.sent = []

    async def until(self, text):
        while text not in words("\n".join(self._page)):
            assert await asyncio.wait_for(self._next(), PATIENCE), f"the stream ended without {text!r}"

    async def end(self):
        while await asyncio.wait_for(self._next(), PATIENCE):
            pass

    async def _next(self):
        async for line in self._lines:
            if line.startswith("data:"):
                head, tail, middle = json.loads(line.removeprefix("data:"))
                self._page = self._page[:head] + middle + self._page[len(self._page) - tail :]
                self.sent.append("\n".join(middle))
                return True
        return False


class Visitor(httpx.AsyncClient):
    def __init__(self, world):
        unlimited = httpx.Limits(max_connections=None)
        super().__init__(
            base_url=world.url, trust_env=False, verify=False, timeout=PATIENCE, limits=unlimited
        )
        self.world = world
        world.github.app.callback_urls = [f"{world.url}/signin/github/callback"]

    async def by_link(self, **options):
        return await self.get((await self.world.api.post("/api/dashboard/link", **options)).json()["url"])

    async def authorize(self, login, then="/"):
        """Returns the address that GitHub sends the person back to."""
        leaving = await self.get("/signin/github", params={"next": then})
        return (await self.post(leaving.headers["location"], data={"user": login})).headers["location"]

    async def by_github(self, login, then="/"):
        return await self.get(await self.authorize(login, then))

    async def reads(self, path):
        response = await self.get(path)
        assert response.status_code == 200, words(response.text)
        return words(response.text)

    async def does(self, control, **fields):
        headers = {"origin": self.world.url, "accept": "application/json"}
        return await self.post(f"/do/{control}", data=fields, headers=headers)

    async def begins(self, project="acme/app", text="Let people export", **fields):
        response = await self.does("session/begin", project=project, text=text, **{"kind": "intake"} | fields)
        await self.world.settle()
        return response.json()["go"]

    @asynccontextmanager
    async def watching(self, path):
        async with self.stream("GET", f"/live{path}") as response:
            assert response.status_code == 200
            yield Stream(response)
