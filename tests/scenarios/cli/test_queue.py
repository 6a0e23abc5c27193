"""`hostler queue`, and the commands that change what goes first."""

import json

import pytest

from tests.model import Exit, Hold, Work
from tests.scenarios.cli.reading import cells, done, get, order, post, refusal
from tests.world import READY

FULL = "flock default is full"


async def waiting(world, *levels):
    issues = [await world.approve("Waits", labels=[f"priority:{level}"] if level else []) for level in levels]
    await world.settle()
    return issues


@pytest.mark.config(defaults={"age_after": "1h", "timeout": "1d"})
@pytest.mark.config('flocks.nightly.machines = { local = 1 }\nmachines.gpu-1.tags = ["gpu"]')
async def test_the_queue_says_why_each_entry_waits_and_filters_keep_each_position(busy):
    await busy.approve("Fleet work", repo="acme/lib")
    await post(busy, "tasks/run", text="Train", repo="app", machine="gpu-1", priority="low")
    await post(busy, "tasks/run", text="Tidy", repo="app", flock="nightly")
    await busy.advance(3700, step=False)

    assert cells(await done(busy, "queue")) == [
        ["1", "acme/app#3", "high (was normal)", "flock nightly", "task run", "1h", "flock nightly is full"],
        [
            "2",
            "acme/app#2",
            "normal (was low)",
            "machine gpu-1",
            "task run",
            "1h",
            "machine gpu-1 is not connected",
        ],
        ["3", "acme/lib#1", "normal", "flock default", "frontier", "1h", FULL],
    ]
    for flag, name, pos in (("--flock", "Nightly", 1), ("--machine", "gpu-1", 2), ("--project", "lib", 3)):
        [row] = (await busy.cli("queue", flag, name, "--json")).json()
        assert row["pos"] == pos
    assert row.keys() >= {"pos", "task", "lane", "level", "was", "where", "from", "waited_s", "why"}


async def test_a_moved_entry_takes_the_level_of_where_it_lands_and_the_answer_says_so(busy):
    _, normal, low = await waiting(busy, "high", None, "low")

    answer = await done(busy, "queue", "move", "app#4", "--top")
    assert answer == "acme/app#4 is at position 1 of 3 (was 3), and its level is now high (was low)\n"
    await done(busy, "queue", "move", normal.url, "--before", "ACME/App#2")
    assert await order(busy) == ["acme/app#4", "acme/app#3", "acme/app#2"]
    assert (await busy.cli("queue", "move", "app#4", "--to", "2", "--json")).json()["pos"] == 2
    await busy.settle()
    assert await order(busy) == ["acme/app#3", "acme/app#4", "acme/app#2"]
    assert low.labels == {READY, "priority:high"}


async def test_a_level_set_by_hand_is_written_to_the_label_and_keeps_the_place_among_peers(busy):
    _, middle, _ = await waiting(busy, "high", None, "high")
    assert await done(busy, "task", "priority", "app#3", "HIGH") == "acme/app#3 is now high, at position 2\n"
    await busy.settle()
    assert middle.labels == {READY, "priority:high"}


async def test_now_starts_past_the_limit_and_counts_while_it_runs(busy):
    answer = await done(busy, "task", "run", "Hotfix", "--repo", "acme/app", "--machine", "local", "--now")
    assert answer == f"acme/app#2 has started\n{busy.repo.issue(2).url}\n"
    await busy.settle()

    assert len(busy.model.held) == 2
    assert cells(await done(busy, "machine", "list"))[0][:2] == ["local", "2/1 now:acme/app#2"]
    notes = [row[-1] for row in cells(await done(busy, "task", "list"))]
    assert notes == ["implement on local", "now: implement on local"]


async def test_a_critical_task_preempts_when_asked_and_the_paused_entry_cannot_be_moved(world):
    await world.configure(machines={"local": {"max_agents": 1, "burst": 0}})
    world.model.script(Hold(), Work(), times=None)
    await waiting(world, "low")

    await done(world, "task", "run", "Outage", "--repo", "app", "--priority", "critical", "--preempt")
    await world.settle()
    assert [prompt.issue for prompt in world.model.held] == ["acme/app#2"]
    assert [(row["task"], row["where"]) for row in await get(world, "queue")] == [
        ("acme/app#1", "machine local")
    ]
    assert refusal(await world.cli("queue", "move", "app#1", "--top"))[0] == "task_paused"


async def test_with_no_server_the_stored_queue_is_shown_and_said_to_be(busy):
    await busy.approve("Waits", repo="acme/lib")
    await busy.settle()
    await busy.stop()

    result = await busy.cli("queue", "--project", "lib", "--json")
    assert [row["task"] for row in result.json()] == ["acme/lib#1"]
    assert result.err.startswith("No server is running; this is the last queue stored")
    assert refusal(await busy.cli("queue", "--flock", "daily"))[1].endswith("valid: default")
    code, message = refusal(await busy.cli("status"))
    assert (code, message.endswith("start one with `hostler serve`")) == ("no_server", True)


async def test_after_a_kill_positions_and_ages_are_shown_and_then_restored(stopped_world):
    world = stopped_world
    await world.configure(machines={"local": {"max_agents": 0}})
    server = await world.spawn()
    await world.until(lambda: get(world, "projects"))
    for text in ("First", "Second"):
        await post(world, "tasks/run", text=text, repo="app", machine="local", priority="low")
    await post(world, "queue/move", task="app#2", top=True)
    moved, stored = ["acme/app#2", "acme/app#1"], world.data_dir / "queue.json"
    await world.until(
        lambda: stored.exists() and [r["task"] for r in json.loads(stored.read_text())["rows"]] == moved
    )
    await server.kill()

    result = await world.cli("queue")
    assert ([row[1] for row in cells(result.out)], "No server is running" in result.err) == (moved, True)
    world.clock.move_to(world.clock.now() + 1900)
    await world.start()
    rows = [(row["task"], row["level"], row["was"], row["where"]) for row in await get(world, "queue")]
    assert rows == [(task, "normal", "low", "machine local") for task in moved]


async def test_paused_entries_and_flags_survive_a_kill(stopped_world):
    world = stopped_world
    await world.configure(machines={"local": {"max_agents": 1, "burst": 0}}, defaults={"pacing": 1})
    world.model.script(Hold(), Work(), times=None)
    server = await world.spawn()
    await world.until(lambda: get(world, "projects"))

    async def start(**flags):
        task = (await post(world, "tasks/run", text="Work", repo="app", **flags))["task"]
        await world.until(lambda: [prompt.issue for prompt in world.model.held] == [task])

    await start()
    await post(world, "tasks/pause", task="app#1")
    await start(priority="low")
    await start(priority="critical", preempt=True)
    await post(world, "tasks/run", text="Past Pacing", repo="app", anyway=True)
    await post(world, "tasks/run", text="Paced", repo="app")
    await server.kill()
    await world.until(lambda: not world.model.held)
    await world.start()

    states = {task["task"]: task["state"] for task in await get(world, "tasks")}
    assert (states["acme/app#1"], states["acme/app#3"]) == ("paused", "running")
    assert [(row["task"], row["where"], row["code"]) for row in await get(world, "queue")] == [
        ("acme/app#4", "flock default", "full"),
        ("acme/app#5", "flock default", "paced"),
        ("acme/app#2", "machine local", "full"),
    ]


async def test_now_overrides_pacing_and_pauses_nothing_but_its_retry_queues_as_usual(world):
    await world.configure(machines={"local": {"max_agents": 1}}, defaults={"pacing": 1})
    world.model.script(Hold(), issue="acme/app#1")
    world.model.script(Exit(1), issue="acme/app#2")
    await waiting(world, "low")
    issue = await world.open_issue()
    await done(world, "task", "dispatch", issue.ref, "--now", "--machine", "local")
    await world.advance(600, step=False)

    assert [prompt.issue for prompt in world.model.prompts] == ["acme/app#1", "acme/app#2"]
    assert [prompt.issue for prompt in world.model.held] == ["acme/app#1"]
    assert cells(await done(world, "queue"))[0][-1] == "machine local is full (1/1)"
