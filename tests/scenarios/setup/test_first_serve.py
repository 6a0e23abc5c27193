import asyncio
import json
import re
import socket
import tomllib

import httpx
import pytest

from bot.setup.answers import Mistakes, read_app, read_model
from bot.setup.location import InstallLocation
from dispatch.refusal import Refusal
from dispatch.settings import FleetSettings
from tests.scenarios.setup.newcomer import Newcomer
from tests.standin import Refused
from tests.world import MODEL_KEY
from tests.world.world import reserved_port


@pytest.fixture
async def newcomer(stopped_world):
    newcomer = Newcomer(stopped_world)
    await newcomer.serve()
    yield newcomer
    await newcomer.browser.aclose()


async def test_only_the_browser_that_opened_the_link_sees_or_changes_anything(newcomer):
    world = newcomer.world
    draft = world.data_dir / "setup.json"
    before = draft.read_text()
    assert (await world.http.get("/healthz")).text == "ok\n"
    assert (await world.http.get("/api/status")).json()["code"] == "not_set_up"
    await world.http.head(newcomer.link)
    for path in ("/", "/setup", "/setup?code=é", "/setup/created?code=abc", "/signin/github/callback"):
        page = await newcomer.browser.get(path)
        assert (page.status_code, "<form" in page.text) == (403, False)
    assert (await newcomer.plan()).status_code == 403
    assert draft.read_text() == before

    assert "Set up Hostler" in (await newcomer.browser.get(newcomer.link)).text
    assert "Set up Hostler" in (await newcomer.browser.get(newcomer.link)).text
    assert (await world.http.get(newcomer.link, follow_redirects=True)).status_code == 403

    before = draft.read_text()
    assert "posted from another site" in (await newcomer.plan(origin="http://127.0.0.1:1")).text
    assert "was ignored" in (await newcomer.browser.get("/setup/created?code=abc&state=other")).text
    assert draft.read_text() == before
    assert (await world.cli("serve")).code == 1
    assert await newcomer.server.stop() == 0


async def test_a_set_up_that_is_interrupted_at_each_turn_keeps_its_one_app(newcomer, monkeypatch):
    world, browser, github = newcomer.world, newcomer.browser, newcomer.world.github
    await browser.get(newcomer.link)
    back = await newcomer.create(await newcomer.plan())
    assert (github.app.hook_url, github.app.events) == (None, [])

    wrong = await browser.get(httpx.URL(back).copy_set_param("code", "../mistyped"))
    assert "GitHub refused the code" in wrong.text

    def outage(*_):
        raise Refused(502, "Bad Gateway")

    with monkeypatch.context() as patch:
        patch.setattr("tests.standin.web.pages.redeem", outage)
        assert "keys were not fetched" in (await browser.get(back)).text
    await newcomer.restart()
    assert "Create the App" not in (await newcomer.plan(name="A second")).text
    assert "Choose an agent" in (await newcomer.post("/setup/keys")).text

    assert "Choose an agent" in (await browser.get(back)).text
    assert "Choose an agent" in (await newcomer.plan(name="A second")).text
    assert "Paste an API key" in (await newcomer.choose_model(key="")).text
    refused = await newcomer.choose_model(budget="lots")
    assert ("Write an amount" in refused.text, MODEL_KEY in refused.text) == (True, False)
    await newcomer.restart()
    await newcomer.choose_model(key="", budget="$1,250.50")
    assert "not installed yet" in (await browser.get("/?setup_action=request")).text
    assert not world.config_path.exists()

    assert (await newcomer.post("/setup/finish")).status_code == 200
    config = tomllib.loads(world.config_path.read_text())
    assert (config["server"]["admins"], config["github"]["owners"]) == (["admin"], ["admin"])
    assert config["fleet"] == {"daily_budget_usd": 1250.5}
    assert "public_url" not in config["server"]
    assert (world.data_dir / "app.pem").read_text() == github.app.pem
    assert (world.data_dir / "model.key").read_text().strip() == MODEL_KEY
    assert not (world.data_dir / "setup.json").exists()
    assert (await world.api.get("/api/status")).status_code == 200


async def test_a_restart_at_either_of_githubs_redirects_goes_on_from_there(newcomer):
    world, browser = newcomer.world, newcomer.browser
    await browser.get(newcomer.link)
    first_page = await newcomer.plan(organization="acme")
    created = await newcomer.create(first_page)
    assert world.github.app.permissions["actions"] == "write"
    await newcomer.restart()
    page = await browser.get(newcomer.link)
    assert ("Did GitHub make Acme Hostler?" in page.text, "Create the App" in page.text) == (True, False)
    assert "Choose an agent" in (await browser.get(created)).text
    assert (await newcomer.submit(first_page, "/setup/create")).url == f"{world.url}/"

    assert "hostler doctor --trial acme/scratch" in (await newcomer.choose_model()).text
    sign_in = await newcomer.post("/setup/finish")
    mistyped = await browser.get("/signin/github/callback?code=old&state=other")
    assert ("Start watching" in mistyped.text, "Install on GitHub" in mistyped.text) == (True, False)
    await newcomer.restart()
    assert "Sign out" in (await browser.post(sign_in.url, data={"user": "admin"})).text
    assert tomllib.loads(world.config_path.read_text())["server"]["admins"] == ["admin"]


async def test_a_tab_with_earlier_answers_creates_no_app(newcomer):
    await newcomer.browser.get(newcomer.link)
    earlier = await newcomer.plan()
    await newcomer.plan(name="Another")
    page = await newcomer.submit(earlier, "/setup/create")
    assert ("changed in another tab" in page.text, "Create Another" in page.text) == (True, True)


async def test_a_set_up_that_the_first_release_began_goes_on(newcomer):
    await newcomer.browser.get(newcomer.link)
    created = await newcomer.create(await newcomer.plan())
    path = newcomer.world.data_dir / "setup.json"
    saved = json.loads(path.read_text())
    released = ("browser", "state", "name", "plan", "code", "app", "model")
    path.write_text(json.dumps({key: saved[key] for key in released}))
    await newcomer.restart()
    assert "Choose an agent" in (await newcomer.browser.get(created)).text


async def test_a_model_key_is_checked_with_its_provider(newcomer):
    world = newcomer.world
    await newcomer.browser.get(newcomer.link)
    await newcomer.browser.get(await newcomer.create(await newcomer.plan()))
    assert "refuses the key" in (await newcomer.choose_model(key="revoked-key")).text
    with reserved_port() as port:
        closed = f"http://127.0.0.1:{port}"
        assert "The key was not checked" in (await newcomer.choose_model(base_url=closed)).text
        assert not (world.data_dir / "model.key").exists()
        assert "Install on GitHub" in (await newcomer.choose_model(base_url=closed, unchecked="")).text
    assert world.model.requests == []


async def test_set_up_starts_again_after_the_wrong_organisation_or_a_deleted_app(newcomer):
    world, browser = newcomer.world, newcomer.browser
    await browser.get(newcomer.link)
    wrong = await browser.get(await newcomer.create(await newcomer.plan(organization="wrong")))
    await newcomer.choose_model()
    assert 'value="wrong"' in (await newcomer.submit(wrong, "/setup/again")).text
    assert not (world.data_dir / "app.pem").exists()

    right = await newcomer.create(await newcomer.plan(name="Second", organization="acme"))
    assert "Start Second" in (await browser.get(right)).text
    assert "Start Second" in (await newcomer.submit(wrong, "/setup/again")).text

    world.github.app.id += 1  # so GitHub no longer knows the App that Hostler has
    gone = await newcomer.post("/setup/finish")
    assert ("GitHub no longer accepts Second" in gone.text, world.config_path.exists()) == (True, False)
    assert "Set up Hostler" in (await newcomer.submit(gone, "/setup/again")).text


async def test_every_address_of_set_up_ends_at_the_dashboard_once_it_is_finished(newcomer):
    world, browser = newcomer.world, newcomer.browser
    await browser.get(newcomer.link)
    created = await newcomer.create(await newcomer.plan())
    await browser.get(created)
    await newcomer.choose_model()
    # A second click cancels the first request, so its redirect is never followed.
    clicks = (
        browser.post("/setup/finish", headers={"origin": world.url}, follow_redirects=False) for _ in "12"
    )
    assert [answer.status_code for answer in await asyncio.gather(*clicks)] == [303, 303]
    assert "Sign out" in (await newcomer.post("/setup/finish")).text
    for address in (newcomer.link, created, "/setup/model"):
        assert "Sign out" in (await browser.get(address)).text
        assert (await world.http.get(address, follow_redirects=True)).status_code == 401

    await newcomer.post("/signout")
    assert (await browser.get(newcomer.link)).status_code == 401


async def test_a_taken_port_at_the_first_serve_names_the_variable(stopped_world):
    stopped_world.config_path.unlink()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = await stopped_world.cli(
            "serve", env={"HOSTLER_LISTEN": f"127.0.0.1:{taken.getsockname()[1]}"}
        )
    assert (result.code, "change HOSTLER_LISTEN" in result.err) == (1, True)


async def test_the_suggested_budget_is_the_default(newcomer):
    await newcomer.browser.get(newcomer.link)
    page = await newcomer.browser.get(await newcomer.create(await newcomer.plan()))
    suggested = re.search(r'name="budget"[^>]* value="([^"]+)"', page.text)[1]
    assert float(suggested) == FleetSettings().daily_budget_usd


async def test_an_unknown_address_during_set_up_leads_back(newcomer):
    page = await newcomer.browser.get("/queue")
    assert (page.status_code, '<a href="/">' in page.text) == (404, True)


async def test_set_up_on_loopback_signs_in_a_browser_that_keeps_secure_cookies_for_https(newcomer):
    """As Safari does, and this client."""
    world, browser = newcomer.world, newcomer.browser
    await browser.get(newcomer.link)
    await browser.get(await newcomer.create(await newcomer.plan(public_url="https://hostler.example.com")))
    await newcomer.choose_model()
    page = await newcomer.post("/setup/finish")
    assert (page.status_code, page.url.host, "Sign out" in page.text) == (200, "127.0.0.1", True)

    held = {"cookie": page.request.headers["cookie"]}
    assert (await newcomer.post("/signout")).status_code == 401
    assert (await world.http.get("/", headers=held)).status_code == 401


@pytest.mark.parametrize(
    ("name", "present", "says"),
    [
        ("elsewhere/hostler.toml", "notes.txt", "no such folder"),
        ("hostlr.toml", "hostler.toml", "hostler.toml is beside it"),
        ("hostler.toml", "data/hostler.db", "an earlier Hostler's store"),
        ("hostler.toml", "data/app.pem", "already holds files"),
    ],
)
def test_a_missing_config_that_looks_like_a_mistake_starts_no_set_up(tmp_path, name, present, says):
    (tmp_path / present).parent.mkdir(exist_ok=True)
    (tmp_path / present).touch()
    with pytest.raises(Refusal, match=f"config_missing: .*{says}"):
        InstallLocation.at(tmp_path / name)


@pytest.mark.parametrize(
    ("field", "typed", "attribute", "read"),
    [
        ("organization", " @Acme ", "organization", "acme"),
        ("organization", "https://github.com/orgs/Acme/", "organization", "acme"),
        ("public_url", "Hostler.Example.com/", "public_url", "https://hostler.example.com"),
        ("public_url", "HTTP://example.com:8477/webhook", "public_url", "http://example.com:8477"),
        ("github_url", "", "api_url", "https://api.github.com"),
        ("github_url", "www.GitHub.com/acme", "api_url", "https://api.github.com"),
        ("github_url", "https://acme.ghe.com", "api_url", "https://api.acme.ghe.com"),
        ("github_url", "git.example.com/api/v3/", "api_url", "https://git.example.com/api/v3"),
    ],
)
def test_addresses_are_read_as_people_type_them(field, typed, attribute, read):
    assert getattr(read_app({"name": "Hostler", field: typed}, "http://origin"), attribute) == read


def test_set_up_ends_at_an_address_where_the_dashboards_cookie_holds():
    form = {"name": "Hostler", "public_url": "https://example.com"}
    assert read_app(form, "http://localhost:8477").dashboard_url == "http://localhost:8477"
    assert read_app(form, "http://server.example:8477").dashboard_url == "https://example.com"
    origins = (
        "http://localhost:8477",
        "https://localhost",
        "http://server.example:8477",
        "https://example.com",
    )
    assert [read_app(form, each).ends_on_plain_loopback for each in origins] == [True, False, False, False]


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        ("name", "x" * 35),
        ("organization", "acme/app"),
        ("public_url", "http://localhost:8477"),
        ("public_url", "https://example.com/hostler"),
        ("github_url", "https://example.com;script-src"),
        ("github_url", "javascript://example.com"),
        ("budget", "0"),
        ("budget", "12,50"),
        ("budget", "inf"),
        ("key", "half a key"),
        ("key", "sk-proj-meant-for-codex"),
        ("key", "sk-ant-oat01-of-a-subscription"),
    ],
)
def test_a_mistake_is_blamed_on_its_field(field, typed):
    form = {"name": "Hostler", "harness": "claude", "key": MODEL_KEY, "budget": "5", field: typed}
    with pytest.raises(Mistakes) as raised:
        read_app(form, "http://origin") and read_model(form)
    assert list(raised.value.by_field) == [field]
