"""Who may call the API, what it does with bad input, and how it describes itself."""

import asyncio
import json
import re
from urllib.parse import urlsplit

import jsonschema_rs
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.api.operation import Audience
from bot.api.routes import operations
from tests.cli_reference import DOCS
from tests.model import Spend, Work
from tests.scenarios.cli.reading import bearing, get, post, token


async def statuses(world, chosen, headers):
    return {
        (await world.http.request(each.method, re.sub(r"{.*?}", "1", each.path), headers=headers)).status_code
        for each in chosen
    }


async def test_every_operation_needs_a_token_even_from_loopback(world):
    wrong = bearing("hostler_" + "0" * 64), {"authorization": "Bearer"}, {"authorization": b"Bearer \xff"}
    for headers in ({}, *wrong):
        assert await statuses(world, operations(), headers) == {401}
    response = await world.http.get("/api/no-such-thing")
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


@pytest.mark.config("[machines.gpu-1]\nmax_agents = 1")
async def test_each_kind_of_token_keeps_to_its_own_operations(world):
    machine = bearing(await token(world, "worker", machine="GPU-1"))
    automation = bearing(await token(world, "ci", automation=True))
    for_users = [each for each in operations() if not each.path.startswith("/api/worker/")]
    assert await statuses(world, for_users, machine) == {403}
    assert {each.who for each in operations() if each not in for_users} <= {Audience.MACHINES}

    guarded = [each for each in operations() if each.path.startswith(("/api/token", "/api/backup"))]
    assert await statuses(world, guarded, automation) == {403}
    assert (await world.http.post("/api/fleet/suspend", headers=automation)).status_code == 200


async def test_a_token_is_stored_hashed_outlives_a_restart_and_ends_when_revoked(world):
    secret = await token(world, "laptop")
    await world.restart()
    assert (await world.http.get("/api/status", headers=bearing(secret))).status_code == 200
    assert not any(secret.encode() in file.read_bytes() for file in world.data_dir.glob("hostler.db*"))

    await post(world, "tokens/revoke", name="laptop")
    assert (await world.http.get("/api/status", headers=bearing(secret))).status_code == 401
    await world.restart()
    assert (await world.http.get("/api/status", headers=bearing(secret))).status_code == 401


async def test_the_operators_token_is_private_secret_and_new_at_each_start(world):
    file = world.data_dir / "operator-token"
    secret = file.read_text().strip()
    assert file.stat().st_mode & 0o777 == 0o600
    assert secret not in world.dispatcher.secrets.scrub(f"it is {secret}")
    await world.restart()
    assert (await world.http.get("/api/status", headers=bearing(secret))).status_code == 401


async def test_a_body_over_the_limit_is_refused_before_it_is_sent(world):
    address = urlsplit(world.url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    writer.write(
        f"POST /api/tasks/run HTTP/1.1\r\nhost: hostler\r\ncontent-length: {2**20 + 1}\r\n"
        f"authorization: Bearer {await token(world, 'laptop')}\r\n\r\n".encode()
    )
    assert (await reader.readline()).startswith(b"HTTP/1.1 413")
    writer.close()


async def test_a_body_of_unstated_length_is_refused_at_the_limit(world):
    async def chunks():
        for _ in range(17):
            yield b" " * 2**16

    response = await world.api.post("/api/fleet/suspend", content=chunks())
    assert (response.status_code, response.json()["code"]) == (413, "too_large")
    assert not (await get(world, "status"))["suspended"]


async def test_bad_input_gets_a_line_that_names_the_cause(world):
    for method, path, body, status, cause in (
        ("POST", "/api/tasks/pause", "{", 400, "Invalid JSON"),
        ("POST", "/api/tasks/pause", "[" * 100_000, 400, "Invalid JSON"),
        ("POST", "/api/tasks/pause", '{"task": "\\ud800"}', 400, "Invalid JSON"),
        ("POST", "/api/tasks/pause", "[]", 400, "should be an object"),
        ("POST", "/api/tasks/pause", "", 400, "task: Field required"),
        ("POST", "/api/tasks/pause", '{"task": "app#1", "force": 1}', 400, "no field 'force'; valid: task"),
        ("POST", "/api/projects/set", '{"project": "app", "pacing": 0}', 400, 'from 1, or "off"'),
        ("POST", "/api/queue/move", '{"task": "app#1"}', 400, "exactly one of top, before and to"),
        ("GET", "/api/queue?flok=a", None, 400, "valid: flock, machine, project"),
        ("GET", "/api/tasks/pause", None, 405, "takes POST"),
        ("GET", "/api/task", None, 404, "/api/openapi.json"),
    ):
        response = await world.api.request(method, path, content=body)
        assert response.status_code == status, response.text
        assert cause in response.json()["message"]


async def test_no_value_in_any_field_is_a_fault_of_the_server(busy):
    await busy.approve("Waits")
    await busy.settle()
    sound = {"task": "app#2", "project": "lib", "repo": "lib", "text": "", "level": "low", "name": "!"}
    odd = (None, -1, 10**30, 1.5, [], {"a": 1}, "", "\0\n", "x" * 5000, "9" * 5000, "app#٣", "../..")
    asking = [each for each in operations() if each.ask and each.who is not Audience.MACHINES]
    for each in asking:
        base = {name: value for name, value in sound.items() if name in each.ask.model_fields}
        for body in (base | {name: value} for name in each.ask.model_fields for value in odd):
            sent = {"params": {key: str(value) for key, value in body.items()}}
            response = await busy.api.request(
                each.method, each.path, **(sent if each.method == "GET" else {"json": body})
            )
            assert response.status_code < 500, (each.path, body)
            assert response.is_success or len(response.json()["message"]) < 1100


@pytest.mark.config('[jobs.deps]\ncron = "0 6 1 1 *"\nproject = "acme/app"\ntitle = "Update"')
async def test_answers_match_the_openapi_document(busy):
    await busy.approve("Waits")
    await token(busy, "laptop")
    await busy.settle()
    document = await get(busy, "openapi.json")
    references = re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(document))
    assert all(name in document["components"][kind] for kind, name in references)
    names = [each["operationId"] for methods in document["paths"].values() for each in methods.values()]
    assert len(set(names)) == len(operations())

    about = {"task": "app#1"}
    listings = dict.fromkeys(("status", "queue", "tasks", "machines", "projects", "jobs", "tokens"), ())
    for path, query in (listings | {"tasks/why": about, "tasks/runs": about, "tasks/logs": about}).items():
        content = document["paths"][f"/api/{path}"]["get"]["responses"]["200"]["content"]
        answer = await get(busy, path, **dict(query))
        assert answer
        jsonschema_rs.validate(
            content["application/json"]["schema"] | {"components": document["components"]}, answer
        )


async def test_metrics_tell_of_the_fleet_the_queue_the_spending_and_github(world):
    await world.configure(defaults={"pacing": 1})
    world.model.script(Spend(1.25), Work())
    await world.approve("Lands")
    await world.approve("Is paced")
    await world.settle()
    world.github.faults.fail = {"acme/lib": 502}
    await world.sweep()

    families = list(text_string_to_metric_families((await world.api.get("/metrics")).text))
    samples = [
        sample for family in families for sample in family.samples if sample.name.startswith("hostler_")
    ]
    seen = {(each.name.removeprefix("hostler_"), *each.labels.values()): each.value for each in samples}
    expected = {
        ("fleet_state", "paced"): 1,
        ("fleet_state", "running"): 0,
        ("queue_entries", "fleet", "normal", "paced"): 1,
        ("slots", "general", "local"): 2,
        ("runs_total", "done"): 1,
        ("spent_usd_total",): 1.25,
        ("project_held", "acme/lib"): 1,
        ("project_held", "acme/app"): 0,
        ("outstanding_pull_requests", "acme/app"): 1,
        ("webhooks_total", "202"): len(world.github.deliveries),
    }
    assert {key: seen.get(key) for key in expected} == expected
    assert seen["github_requests_total", "502"] > 0
    assert 0 < seen["github_quota_remaining", "acme", "core"] < seen["github_quota_limit", "acme", "core"]
    manual = (DOCS / "api.md").read_text()
    assert [name for name, *_ in seen if f"`{name}`" not in manual] == []
