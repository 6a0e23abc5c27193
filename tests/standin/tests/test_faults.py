import asyncio
import hmac
import json
import re
import time

import pytest

from tests.standin import Faults, Refused

ISSUES = "/repos/acme/app/issues"
QUERY = '{ repository(owner: "acme", name: "app") { name } }'


@pytest.fixture
async def received(github, repo):
    """The titles of the Issues in the correctly signed webhooks that arrive."""
    titles = []

    async def receive(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        body = await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        signature = hmac.digest(github.app.webhook_secret.encode(), body, "sha256").hex()
        if f"x-hub-signature-256: sha256={signature}" in head:
            titles.append(json.loads(body)["issue"]["title"])
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    await github.delivered()
    async with await asyncio.start_server(receive, "127.0.0.1", 0) as server:
        github.tunnels["https://receiver.invalid"] = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield titles


async def open_issues(github, repo, titles):
    for title in titles:
        await repo.open_issue(title)
    await github.delivered()


async def test_webhooks_arrive_signed_and_in_order(github, repo, received):
    await open_issues(github, repo, "abcd")
    assert (received, github.deliveries[-1].status) == (list("abcd"), 204)


async def test_webhooks_can_be_repeated_and_reordered(github, repo, received):
    github.faults = Faults(duplicate_webhooks=True, reorder_webhooks=True)
    await open_issues(github, repo, "abcd")
    assert received != sorted(received) == list("aabbccdd")


async def test_a_dropped_webhook_can_be_asked_for_again(github, repo, received, connect):
    github.faults.drop_webhooks = True
    await open_issues(github, repo, "a")
    github.faults, app = Faults(), await connect("jwt")
    assert (received, await app.read("/app/hook/deliveries", status="failure")) == ([], [])
    await app.post(f"/app/hook/deliveries/{(await app.read('/app/hook/deliveries'))[0]['id']}/attempts")
    await github.delivered()
    assert received == ["a"]


async def test_faults_set_over_http_strike_only_the_app_and_the_named_repository(github, app, connect):
    github.add_repo("acme/lib")
    writer = await connect("writer")
    await writer.post(
        "/_standin/faults", json={"fail": {"acme/app": 502}, "hang": ["acme/lib"], "latency_ms": 1}
    )
    hung = asyncio.create_task(app.get("/repos/acme/lib"))
    replies = [
        await app.get(ISSUES),
        await app.post("/graphql", json={"query": QUERY}),
        await writer.get(ISSUES),
    ]
    assert ([reply.status_code for reply in replies], hung.done()) == ([502, 502, 200], False)
    assert (await writer.post("/_standin/faults", json={"drop": True})).status_code == 422
    await writer.post("/_standin/faults", json={})
    assert (await hung).status_code == 200


async def test_a_call_can_fail_before_or_after_it_takes_effect(github, repo, app):
    for faults in (Faults(fail_before=1), Faults(fail_after=1)):
        github.faults = faults
        assert (await app.post(ISSUES, json={"title": "One"})).status_code == 502
    assert len(repo.issues) == len(github.writes) == 1


async def test_a_test_can_act_around_a_call(github, repo, app):
    def cut_off(call):
        raise Refused(504, "Gateway Timeout")

    issue, start = await repo.open_issue("One"), time.monotonic()
    github.before("PUT", "/labels$", lambda call: issue.label("agent-hold"))
    github.after("PUT", "/labels$", cut_off)
    assert [(await app.put(f"{ISSUES}/1/labels", json=["a"])).status_code for _ in range(2)] == [504, 200]
    assert [event.kind for event in issue.events] == ["labeled", "unlabeled", "labeled"]
    assert github.round_trips(start) == 2


async def test_an_unchanged_read_is_free_until_the_token_changes(github, app, connect):
    known = {"if-none-match": (await app.get(ISSUES)).headers["etag"]}
    assert (await app.get(ISSUES, headers=known)).status_code == 304
    renewed = await (await connect("app")).get(ISSUES, headers=known)
    assert (renewed.status_code, renewed.headers["x-ratelimit-used"]) == (200, "2")
    assert await app.read("/_standin/requests") == {"total": 5, "charged": 2}


async def test_a_spent_quota_refuses_until_its_reset(github, app, connect):
    github.exhaust("acme", leave=1)
    github.exhaust("acme", "graphql")
    last, refused = await app.get(ISSUES), await app.get(ISSUES)
    assert (last.status_code, refused.status_code, refused.headers["x-ratelimit-remaining"]) == (
        200,
        403,
        "0",
    )
    assert (await app.graphql(QUERY))["errors"][0]["type"] == "RATE_LIMITED"
    github.clock.time = int(refused.headers["x-ratelimit-reset"])
    assert (await (await connect("app")).get(ISSUES)).status_code == 200


async def test_secondary_limits_refuse_with_quota_left(github, app):
    github.limits.content_per_minute, github.limits.points_per_minute = 1, 10
    replies = [await app.post(ISSUES, json={"title": "One"}) for _ in range(3)] + [await app.get(ISSUES)]
    assert [(r.status_code, r.headers.get("retry-after")) for r in replies] == [
        (201, None),
        (403, None),
        (403, "60"),
        (200, None),
    ]
    github.clock.time += 60
    assert (await app.post(ISSUES, json={"title": "Two"})).status_code == 201
