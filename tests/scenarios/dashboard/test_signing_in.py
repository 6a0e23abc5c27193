"""Who gets in, for how long, and what is refused at the door."""

import httpx
import pytest

from bot.dashboard.actions import ACTIONS
from bot.dashboard.signins import LIFE_BY_LINK, LINK_LIFE, LOOPBACK, RECHECK_AFTER, TRUSTED_FOR
from bot.dashboard.site import PAGES
from frontier.github.signin import web_url
from tests.scenarios.dashboard.visitor import words
from tests.standin import Refused


async def status(visitor, path="/"):
    return (await visitor.get(path)).status_code


async def test_signed_out_no_page_stream_or_control_gives_anything(world, visitor, operator):
    issue = await world.approve("A private plan")
    session = (await operator.begins()).rpartition("/")[2]
    for page in PAGES:
        path = page.path.format(owner="acme", repo="app", number=issue.number, session=session)
        assert await status(operator, path) == 200
        for response in (await visitor.get(path), await visitor.get(f"/live{path}")):
            assert response.status_code == 401
            assert words(response.text) == words((await visitor.get("/")).text)
    for subject, verbs in ACTIONS.items():
        for verb in verbs:
            assert (await visitor.does(f"{subject}/{verb}", task=issue.ref)).status_code == 401


async def test_the_link_from_the_cli_works_once_and_not_for_long(world, visitor):
    link = (await world.cli("dashboard")).out.strip()
    await visitor.head(link)
    cookie = (await visitor.get(link)).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "Overview" in await visitor.reads("/")
    assert (await visitor.get(link)).headers["location"] == "/"
    visitor.cookies.clear()
    assert await status(visitor, link) == 401

    late = (await world.api.post("/api/dashboard/link")).json()["url"]
    await world.advance(LINK_LIFE + 1, step=False)
    assert "has expired" in words((await visitor.get(late)).text)
    assert await status(visitor, late) == 401


async def test_automation_gets_no_link_and_revoking_a_token_signs_its_browser_out(world, visitor):
    async def token(name, **more):
        made = (await world.api.post("/api/tokens/create", json={"name": name, **more})).json()
        return {"authorization": f"Bearer {made['token']}"}

    robot = await token("ci", automation=True)
    assert (await world.api.post("/api/dashboard/link", headers=robot)).status_code == 403
    assert (await visitor.get("/", headers=robot)).status_code == 401

    await visitor.by_link(headers=await token("laptop"))
    async with visitor.watching("/") as stream:
        await stream.until("Overview")
        await world.api.post("/api/tokens/revoke", json={"name": "laptop"})
        await stream.end()
    await token("laptop")
    assert await status(visitor) == 401


async def test_a_sign_in_outlasts_a_restart_but_not_its_week_and_the_store_holds_no_secret(
    world, operator, writer
):
    await world.restart()
    await world.advance(RECHECK_AFTER + 1, step=False)
    assert (await status(operator), await status(writer)) == (200, 200)
    stored = str(world.dispatcher.facts.all("signin"))
    assert not any(
        secret in stored for secret in ("ghu_", *operator.cookies.values(), *writer.cookies.values())
    )

    await world.advance(LIFE_BY_LINK, step=False)
    assert (await status(operator), await status(writer)) == (401, 401)


async def test_signing_out_ends_the_streams_and_voids_a_copy_of_the_cookie(world, visitor, operator):
    visitor.cookies = httpx.Cookies(operator.cookies)
    async with visitor.watching("/queue") as stream:
        await stream.until("Queue")
        await operator.post("/signout", headers={"origin": world.url})
        await stream.end()
    await world.restart()
    assert await status(visitor) == 401


async def test_github_sends_a_person_back_to_their_page_and_never_to_another_site(visitor):
    for then, expected in (
        ("/queue?page=2", "/queue?page=2"),
        ("//example.com", "/"),
        ("/\\example.com", "/"),
    ):
        assert (await visitor.by_github("writer", then)).headers["location"] == expected


async def test_a_return_from_github_counts_only_in_the_browser_that_left(visitor, operator):
    elsewhere = httpx.URL(await operator.authorize("admin"))
    assert await status(visitor, elsewhere) == 401

    own = httpx.URL(await visitor.authorize("writer"))
    assert await status(visitor, elsewhere) == 401
    assert await status(visitor, own.copy_set_param("code", elsewhere.params["code"])) == 401  # by PKCE
    assert await status(visitor) == 401


async def test_someone_who_can_write_nowhere_or_who_cancels_is_told_so(visitor):
    assert "can write to none of the Projects" in words((await visitor.by_github("triager")).text)
    assert "not allowed on GitHub" in words((await visitor.by_github("")).text)
    assert await status(visitor) == 401


async def test_the_sign_in_page_explains_githubs_404_to_an_outside_collaborator(visitor):
    assert "To let an outside collaborator in" in words((await visitor.get("/")).text)


async def test_the_way_to_install_the_app_says_when_it_has_been_deleted(world, operator):
    assert (await operator.get("/install")).headers["location"].endswith("/installations/new")
    world.github.app.id += 1
    assert "To start again" in words((await operator.get("/install")).text)


async def test_a_change_of_access_on_github_is_followed(world, writer):
    async with writer.watching("/projects") as stream:
        await stream.until("acme/app")
        world.repos["acme/app"].roles["writer"], world.repos["acme/lib"].roles["writer"] = "read", "write"
        await world.advance(RECHECK_AFTER + 1, step=False)
        await stream.end()
    assert (await status(writer, "/projects/acme/app"), await status(writer, "/projects/acme/lib")) == (
        404,
        200,
    )

    for access in world.github.accesses.values():  # the person revokes the App's authorization
        if access.kind == "signed_in":
            access.expires_at = 0
    await world.advance(RECHECK_AFTER + 1, step=False)
    assert await status(writer) == 401


async def test_a_short_outage_of_github_is_ridden_out_and_a_long_one_closes_the_door(world, writer):
    def fail(_):
        raise Refused(502, "Bad gateway")

    outage = world.github.before("GET", "^/user/installations", fail, times=None)
    await world.advance(RECHECK_AFTER + 1, step=False)
    assert await status(writer) == 200
    await world.advance(TRUSTED_FOR, step=False)
    assert await status(writer) == 503

    outage.remove()
    await world.advance(60, step=False)
    assert await status(writer) == 200


async def test_a_post_from_another_site_or_another_local_port_is_refused(world, operator):
    for headers in (
        {},
        {"origin": "null"},
        {"origin": "https://example.com"},
        {"origin": "http://127.0.0.1:3000"},
        {"origin": world.url, "sec-fetch-site": "same-site"},
    ):
        for path in ("/do/fleet/suspend", "/signout"):
            assert (await operator.post(path, headers=headers)).status_code == 403
    assert await status(operator, "/do/fleet/suspend") == 405
    assert not world.dispatcher.mode.suspended
    assert (await operator.post("/api/fleet/suspend", headers={"origin": world.url})).status_code == 401

    plain = await operator.post(
        "/do/fleet/suspend", headers={"origin": world.url, "referer": f"{world.url}/queue"}
    )
    assert plain.headers["location"] == "/queue"
    assert world.dispatcher.mode.suspended


async def test_behind_https_the_cookie_is_secure_and_bound_to_the_host(world, visitor):
    await world.configure(server={"public_url": "https://hostler.example.com"})
    link = httpx.URL((await world.api.post("/api/dashboard/link")).json()["url"])
    assert link.host == "hostler.example.com"
    cookie = (await visitor.get(link.raw_path.decode())).headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert "; Secure" in cookie

    # A sibling host can plant a cookie of any name but a `__Host-` one.
    pair = cookie.partition(";")[0]
    for sent, expected in ((pair, 200), (pair.removeprefix("__Host-"), 401)):
        assert (await visitor.get("/", headers={"cookie": sent})).status_code == expected


async def test_a_link_cannot_be_altered_to_give_a_cookie_that_is_not_secure(world, visitor):
    await world.configure(server={"public_url": "https://hostler.example.com"})
    code = httpx.URL((await world.api.post("/api/dashboard/link")).json()["url"]).params["code"]
    answer = await visitor.get("/signin/link", params={"code": LOOPBACK + code})
    assert (answer.status_code, "set-cookie" in answer.headers) == (401, False)


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
    ],
)
def test_the_sign_in_page_is_found_from_the_api(api, web):
    assert web_url(api) == web
