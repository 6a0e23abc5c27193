"""A machine with no config, and someone who sets Hostler up on it."""

import html
import re

import httpx
from starlette.responses import JSONResponse

from tests.world import MODEL_KEY, processes


async def list_models(request):
    return JSONResponse({}, 200 if request.headers["x-api-key"] == MODEL_KEY else 401)


class Newcomer:
    """Plain HTTP with a cookie jar, which follows redirects to the stand-in and back."""

    def __init__(self, world):
        self.world = world
        world.config_path.unlink()
        world.github.app.hook_url = None
        self.browser = httpx.AsyncClient(
            base_url=world.url, follow_redirects=True, trust_env=False, timeout=60
        )
        self.server = self.link = None
        world.model.asgi.add_route("/v1/models", list_models)

    async def serve(self):
        world = self.world
        env = {"HOSTLER_LISTEN": world.url.removeprefix("http://"), "ANTHROPIC_API_KEY": "found-lying-around"}
        log = world.folder / f"serve-{len(world.servers) + 1}.log"
        self.server = await processes.Server.start(
            processes.HOSTLER, processes.environment(world.config_path, env), log
        )
        world.servers.append(self.server)

        def printed():
            assert self.server.running, self.server.log
            return re.search(r"(http\S+/setup\?code=\S+)\n", self.server.log)

        self.link = (await world.until(printed))[1]

    async def restart(self):
        await self.server.kill()
        await self.serve()

    async def post(self, path, origin=None, **form):
        return await self.browser.post(path, data=form, headers={"origin": origin or self.world.url})

    async def submit(self, page, path):
        """Posts the hidden fields of a page."""
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]+)"', page.text)
        return await self.post(path, **{name: html.unescape(value) for name, value in hidden})

    async def plan(self, **form):
        return await self.post(
            "/setup/app", **{"name": "Acme Hostler", "github_url": self.world.github.url} | form
        )

    async def create(self, page):
        """Confirms on GitHub, and returns the address that GitHub sends the browser back to."""
        offer = await self.submit(page, "/setup/create")
        draft = re.search(r'name=draft value="(\w+)"', offer.text)[1]
        made = await self.browser.post(
            f"{self.world.github.url}/settings/apps", data={"draft": draft}, follow_redirects=False
        )
        return made.headers["location"]

    async def choose_model(self, **form):
        usual = {"harness": "claude", "key": MODEL_KEY, "budget": "25", "base_url": self.world.model.url}
        return await self.post("/setup/model", **usual | form)
