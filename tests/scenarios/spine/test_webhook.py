import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tests.world import READY

LIMIT = 25 * 1024 * 1024


def labelled(issue):
    return {"action": "labeled", "repository": {"full_name": "acme/app"}, "issue": {"number": issue.number}}


@pytest.fixture
async def unnoticed(world):
    """An approved Issue of which Hostler has not heard."""
    world.github.faults.drop_webhooks = True
    issue = await world.approve()
    await world.settle()
    world.github.faults.drop_webhooks = False
    return issue


async def test_only_a_delivery_with_the_right_signature_is_acted_on(world, unnoticed):
    body, calls = json.dumps(labelled(unnoticed)).encode(), len(world.github.calls)
    headers = world.signed("issues", body)
    right = headers.pop("x-hub-signature-256")
    wrong = world.signed("issues", body, "another secret")["x-hub-signature-256"]
    for content, signature in [
        (body, {}),
        (body, {"x-hub-signature-256": wrong}),
        (body, {"x-hub-signature-256": ""}),
        (body, {"x-hub-signature-256": "sha256=é".encode()}),
        (body, {"x-hub-signature": right}),
        (body + b" ", {"x-hub-signature-256": right}),
    ]:
        response = await world.http.post("/webhook", content=content, headers=headers | signature)
        assert response.status_code == 401
    await world.settle()
    assert (unnoticed.labels, len(world.github.calls)) == ({READY}, calls)

    assert (await world.deliver("issues", body)).status_code == 202
    await world.settle()
    assert unnoticed.labels == {"agent-in-review"}


async def test_a_rotated_secret_counts_at_once_and_with_none_every_delivery_is_refused(world):
    secret = world.app.config.settings.github.webhook_secret_file
    assert (await world.deliver("ping", {})).status_code == 202
    secret.write_text("rotated\n")
    assert (await world.deliver("ping", {})).status_code == 401
    assert (await world.deliver("ping", {}, secret="rotated")).status_code == 202

    secret.write_text("")
    response = await world.deliver("ping", {}, secret="")
    assert (response.status_code, "no webhook secret" in response.text) == (401, True)


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (f"content-length: {LIMIT + 1}", b""),
        ("transfer-encoding: chunked", b"%x\r\n" % (LIMIT * 4) + b" " * (LIMIT + 1)),
    ],
    ids=["declared", "chunked"],
)
async def test_a_body_over_the_limit_is_refused_before_the_rest_is_sent(world, header, start):
    reader, writer = await asyncio.open_connection(*world.url.removeprefix("http://").split(":"))
    with closing(writer):
        writer.write(f"POST /webhook HTTP/1.1\r\nhost: hostler\r\n{header}\r\n\r\n".encode() + start)
        assert (await reader.readline()).startswith(b"HTTP/1.1 413")


async def test_a_body_at_the_limit_is_taken(world, unnoticed):
    assert (await world.deliver("issues", json.dumps(labelled(unnoticed)).encode().ljust(LIMIT))).is_success
    await world.settle()
    assert unnoticed.pull_request


async def test_odd_deliveries_change_nothing(world):
    elsewhere = {"repository": {"full_name": "else/where"}, "issue": {"number": 1}}
    for event, body, status in [
        ("sponsorship", {"action": "created"}, 202),
        ("", b"not JSON", 202),
        ("issues", elsewhere, 202),
        ("issues", {"repository": {"full_name": "acme/app"}, "issue": {"number": 404}}, 202),
        ("issues", {"repository": {"full_name": "acme/app"}, "issue": {"number": 10**30}}, 400),
        ("issues", {"repository": {"full_name": "acme/app"}, "issue": {"number": "one"}}, 400),
        ("issues", b"", 400),
        ("issues", b"\xff\xfe", 400),
        ("issues", b'{"deep":' + b"[" * 100_000, 400),
        ("push", [], 400),
    ]:
        writes = len(world.github.writes)
        assert (await world.deliver(event, body)).status_code == status, (event, body)
        await world.settle()
        assert len(world.github.writes) == writes


async def test_a_delivery_that_was_answered_outlives_the_process(stopped_world):
    world = stopped_world
    world.github.faults.hang = ["acme/app"]
    server = await world.spawn()
    issue = await world.approve()
    await world.github.delivered()
    await server.kill()

    with closing(sqlite3.connect(world.data_dir / "inbox.db")) as inbox:
        stored = [json.loads(hint) for (hint,) in inbox.execute("SELECT hint FROM hints")]
        assert ["issue", "acme/app", issue.number, ""] in stored
        world.github.faults.hang = []
        await world.start()
        assert inbox.execute("SELECT hint FROM hints").fetchall() == []
    assert issue.labels == {"agent-in-review"}
