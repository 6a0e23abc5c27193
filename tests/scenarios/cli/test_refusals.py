"""A refusal has the same code from the CLI and the API, says what is valid, and changes nothing."""

import asyncio

import pytest

from tests.scenarios.cli.reading import bearing, get, order, post, refusal, token

pytestmark = pytest.mark.config("""
machines.gpu-1.tags = ["gpu"]
flocks.nightly.machines = { local = 1 }
""")
RUN = {"text": "Try", "repo": "app"}
LEVELS = "valid: low, normal, high, critical"


async def refused_alike(world, words, path, body, headers=None, env=None):
    """Returns the status, the code and the message."""
    if path in ("queue", "tasks", "tasks/why", "tasks/logs"):
        response = await world.api.get(f"/api/{path}", params=body, headers=headers)
    else:
        response = await world.api.post(f"/api/{path}", json=body, headers=headers)
    said = refusal(await world.cli(*words.split(), env=env))
    assert response.json()["code"] == said[0]
    return response.status_code, *said


async def expect(world, *cases):
    before = await order(world), len(world.github.writes)

    async def one(words, path, body, status, code, valid):
        *got, message = await refused_alike(world, words, path, body)
        assert (got, valid in message) == ([status, code], True), (words, message)

    await asyncio.gather(*(one(*case) for case in cases))
    await world.settle()
    assert (await order(world), len(world.github.writes)) == before


def run(flags, body, *expected):
    return f"task run Try --repo app {flags}", "tasks/run", RUN | body, *expected


async def test_a_refused_task_run_opens_no_issue(world):
    await expect(
        world,
        run("--priority urgent", {"priority": "urgent"}, 422, "unknown_level", LEVELS),
        run("--flock daily", {"flock": "daily"}, 422, "unknown_flock", "valid: default, nightly"),
        run("--machine gpu-2", {"machine": "gpu-2"}, 422, "unknown_machine", "valid: gpu-1, local"),
        run("--repo web", {"repo": "web"}, 404, "unknown_project", "valid: acme/app, acme/lib"),
        run("--preempt", {"preempt": True}, 422, "preempt_needs_critical", "normal"),
        run("--now", {"now": True}, 422, "now_needs_machine", "valid: gpu-1, local"),
        run(
            "--now --machine gpu-1", {"now": True, "machine": "gpu-1"}, 409, "machine_not_connected", "gpu-1"
        ),
        ("task run Try", "tasks/run", {"text": "Try"}, 422, "ambiguous_project", "acme/app, acme/lib"),
        ("task run --repo app", "tasks/run", RUN | {"text": " "}, 422, "bad_text", "has 0"),
    )
    assert world.repo.issues == []


def about(control, task, *expected):
    return f"task {control} {task}", f"tasks/{control}", {"task": task}, *expected


def move(task, flags, body, *expected):
    return f"queue move {task} {flags}", "queue/move", {"task": task} | body, *expected


def priority(task, level, *expected):
    return f"task priority {task} {level}", "tasks/priority", {"task": task, "level": level}, *expected


async def test_an_unknown_name_gets_the_valid_ones(busy):
    await busy.approve("Waits")
    await busy.settle()
    await expect(
        busy,
        *(
            about(each, "app#9", 404, "unknown_task", "acme/app#1, acme/app#2")
            for each in ("why", "logs", "pause")
        ),
        about("dispatch", "web#1", 404, "unknown_task", "valid: acme/app, acme/lib"),
        move("app#9", "--top", {"top": True}, 404, "unknown_task", "acme/app#2"),
        move("app#2", "--to 2", {"to": 2}, 422, "unknown_position", "from 1 to 1"),
        move("app#2", "--to last", {"to": "last"}, 422, "unknown_position", "from 1 to 1"),
        priority("app#2", "urgent", 422, "unknown_level", LEVELS),
        ("queue --flock daily", "queue", {"flock": "daily"}, 422, "unknown_flock", "default, nightly"),
        ("queue --machine gpu", "queue", {"machine": "gpu"}, 422, "unknown_machine", "gpu-1, local"),
        ("job run deps", "jobs/run", {"job": "deps"}, 404, "unknown_job", "valid: none"),
        (
            "project adopt acme/web",
            "projects/adopt",
            {"project": "acme/web"},
            404,
            "unknown_project",
            "acme/app",
        ),
    )


async def test_a_control_that_does_not_fit_says_how_the_task_stands(busy):
    await busy.approve("Takes the slot next")
    await busy.settle()
    await post(busy, "tasks/pause", task="app#1")
    await busy.settle()
    await expect(
        busy,
        move("app#1", "--top", {"top": True}, 409, "task_paused", "resume it"),
        move("app#2", "--top", {"top": True}, 409, "not_queued", "is running"),
        priority("app#2", "high", 409, "not_queued", "is running"),
        about("resume", "app#2", 409, "not_paused", "is running"),
        about("delete", "app#2", 409, "not_concluded", "is running"),
    )


async def test_the_server_refuses_now_by_the_token(world):
    secret = await token(world, "ci", automation=True)
    asked = run("--now --machine local", {"now": True, "machine": "local"})
    status, code, _ = await refused_alike(world, *asked, bearing(secret), {"HOSTLER_TOKEN": secret})
    assert (status, code, world.repo.issues) == (403, "now_refused", [])


async def test_now_closes_a_task_that_cannot_start_and_does_not_queue_it(world):
    asked = run("--now --machine local --tag gpu", {"now": True, "machine": "local", "tags": ["gpu"]})
    status, code, message = await refused_alike(world, *asked)
    await world.settle()
    assert (status, code, "gpu" in message) == (409, "now_not_started", True)
    assert [issue.state for issue in world.repo.issues] == ["closed", "closed"]
    assert (await get(world, "queue"), world.model.prompts) == ([], [])
