"""The client against the stand-in, with nothing else of Hostler running."""

import asyncio
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from frontier.github import errors, transport
from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.settings import GitHubSettings
from tests.standin import Refused, StandIn
from tests.world.clock import MovableClock

APP = "/repos/acme/app"
NAME = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { name } }"


@pytest.fixture
async def hub(request, tmp_path):
    clock = MovableClock()
    async with StandIn(tmp_path / "github", clock) as standin:
        repo = standin.add_repo("acme/app")
        (key := tmp_path / "app.pem").write_text(standin.app.pem)
        url = standin.url + getattr(request, "param", "")
        settings = GitHubSettings(app_id=standin.app.id, private_key_file=key, owners=["acme"], api_url=url)
        github = GitHub(lambda: settings, clock)
        await github.open()
        yield SimpleNamespace(standin=standin, repo=repo, github=github, clock=clock, key=key)
        await github.close()
        assert standin.violations == []


def get(hub, path=APP, urgency=Urgency.PICK, **more):
    return hub.github.of("acme").request("GET", path, urgency=urgency, **more)


def open_issue(hub):
    client = hub.github.of("acme")
    return client.request("POST", f"{APP}/issues", json={"title": "One"}, urgency=Urgency.WRITE, creates=True)


def tokens_made(hub):
    return sum(call.path.endswith("/access_tokens") for call in hub.standin.calls)


def bad_gateway(call):
    raise Refused(502, "Bad Gateway")


async def test_one_token_serves_every_caller_and_is_renewed_before_it_expires(hub):
    await asyncio.gather(*(get(hub) for _ in range(5)))
    assert tokens_made(hub) == 1
    hub.clock.move_to(hub.clock.now() + 3400)
    await get(hub)
    assert (tokens_made(hub), hub.github.requests[401]) == (2, 0)


async def test_a_revoked_token_is_replaced_even_for_a_creation(hub):
    await get(hub)
    hub.standin.revoke_tokens()
    await open_issue(hub)
    assert (tokens_made(hub), len(hub.repo.issues)) == (2, 1)


async def test_a_rotated_key_takes_effect_without_a_restart(hub):
    stale = rsa.generate_private_key(65537, 2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    hub.key.write_bytes(stale.private_bytes(*form))
    with pytest.raises(errors.Unauthorized):
        await get(hub)
    hub.key.write_text(hub.standin.app.pem, newline="\r\n")
    assert (await get(hub)).status == 200


async def test_a_file_that_is_no_key_is_named(hub):
    hub.key.write_text("not a key")
    with pytest.raises(errors.Unauthorized, match=r"app\.pem holds no RSA private key"):
        await hub.github.app()


async def test_an_owner_without_the_app_is_not_taken_for_a_missing_issue(hub):
    with pytest.raises(errors.Forbidden, match="not installed on other"):
        await hub.github.of("Other/app").request("GET", "/repos/other/app/issues/1", urgency=Urgency.PICK)


@pytest.mark.parametrize("hub", ["", "/api/v3"], indirect=True)
async def test_every_page_and_graphql_work_on_an_enterprise_server_too(hub):
    hub.repo.seed(150)
    client = hub.github.of("acme/app")
    assert len(await client.pages(f"{APP}/issues", urgency=Urgency.SWEEP)) == 150
    answer = await client.graphql(NAME, {"owner": "acme", "name": "app"}, urgency=Urgency.PICK)
    assert answer.data == {"repository": {"name": "app"}}


async def test_a_query_with_errors_raises_unless_a_part_will_do(hub):
    client, variables = hub.github.of("acme"), {"owner": "acme", "name": "absent"}
    with pytest.raises(errors.NotFound):
        await client.graphql(NAME, variables, urgency=Urgency.PICK)
    answer = await client.graphql(NAME, variables, urgency=Urgency.PICK, partial=True)
    assert answer.data == {"repository": None}


async def test_an_unchanged_answer_is_free(hub):
    etag = (await get(hub)).etag
    charged = hub.standin.requests["charged"]
    assert (await get(hub, etag=etag)).status == 304
    assert hub.standin.requests["charged"] == charged


async def test_a_read_is_tried_again_but_a_creation_is_not(hub):
    hub.standin.before("GET", f"{APP}$", bad_gateway, times=2)
    assert (await get(hub)).status == 200
    hub.standin.after("POST", "/issues$", bad_gateway)
    with pytest.raises(errors.Unavailable):
        await open_issue(hub)
    assert len(hub.repo.issues) == 1


async def test_when_the_quota_runs_low_reads_stop_unsent_and_writes_go_on(hub):
    hub.standin.exhaust("acme", leave=300)
    await get(hub)
    sent = hub.standin.requests["total"]
    with pytest.raises(errors.RateLimited):
        await get(hub)
    assert (hub.standin.requests["total"], hub.github.of("acme").spare(Urgency.AUDIT)) == (sent, False)
    assert (await open_issue(hub)).status == 201


async def test_a_write_waits_for_a_spent_quota_to_be_reset(hub):
    hub.standin.exhaust("acme")
    assert (await open_issue(hub)).status == 201
    assert hub.github.requests[403] + hub.github.requests[429] == 1


async def test_a_spent_graphql_quota_is_a_rate_limit_though_it_comes_as_200(hub):
    hub.standin.exhaust("acme", resource="graphql")
    with pytest.raises(errors.RateLimited):
        await hub.github.of("acme").graphql(NAME, {"owner": "acme", "name": "app"}, urgency=Urgency.PICK)
    assert (await get(hub)).status == 200


async def test_a_limit_tighter_than_the_published_one_is_obeyed(hub):
    hub.standin.limits.content_per_minute = 2
    for _ in range(3):
        await open_issue(hub)
    assert len(hub.repo.issues) == 3
    assert hub.github.requests[403] + hub.github.requests[429] == 1


async def test_a_flood_of_creations_is_paced_so_that_github_refuses_none(hub):
    for _ in range(82):
        await open_issue(hub)
    assert hub.github.requests[403] + hub.github.requests[429] == 0


async def test_projects_that_hang_leave_room_for_the_rest(hub):
    hub.standin.faults.hang = [hub.standin.add_repo(f"acme/slow{n}").full_name for n in range(12)]
    paths = [f"/repos/{name}" for name in hub.standin.faults.hang] + ["/repos/acme/slow0"] * 100
    hung = [asyncio.create_task(get(hub, path, Urgency.SWEEP)) for path in paths]
    answer = await asyncio.create_task(get(hub, urgency=Urgency.SWEEP))
    assert (answer.status, any(task.done() for task in hung)) == (200, False)
    for task in hung:
        task.cancel()
    await asyncio.gather(*hung, return_exceptions=True)


async def test_a_call_that_hangs_ends_and_is_not_repeated(hub, monkeypatch):
    await get(hub)
    monkeypatch.setattr(transport, "DEADLINE", 0.05)
    hub.standin.faults.hang = ["acme/app"]
    with pytest.raises(errors.TimedOut):
        await get(hub)
    assert hub.github.requests[0] == 1


async def test_a_token_too_new_to_be_known_is_waited_for_and_not_replaced(hub):
    hub.standin.faults.lag_s = 3
    assert (await open_issue(hub)).status == 201
    assert (tokens_made(hub), len(hub.repo.issues)) == (1, 1)


async def test_an_empty_answer_to_a_query_is_asked_for_again(hub):
    def say_nothing(_):
        raise Refused(204, "")

    hub.standin.before("POST", "/graphql", say_nothing)
    client = hub.github.of("acme")
    assert (await client.graphql(NAME, {"owner": "acme", "name": "app"}, urgency=Urgency.PICK)).data
