"""Worker processes and the real Temporal, with the ways in which each can fail."""

import asyncio
import json
import signal

import psutil
import pytest
from temporalio.client import Client

from dispatch.refusal import Refusal
from dispatch.remote import server_client
from dispatch.remote.server_client import ServerClient
from dispatch.remote.version import HEADER, own_version
from dispatch.remote.worker import Worker
from dispatch.runner.harness.inputs import QUEUED
from dispatch.runner.spec import RunMessage
from dispatch.store.queries import runs_of
from tests.conformance.test_steering import address, png, told
from tests.model import Hold, Say, Shell, Spend, Work, Write
from tests.scenarios.conversation.listening import transcript
from tests.scenarios.dispatch.scene import IN_REVIEW, dispatch, ref, row, said, started, task
from tests.world import MODEL_KEY
from tests.world.engine import (
    connected,
    machine_token,
    running_temporal,
    spawn_worker,
    until_connected,
    working,
)

pytestmark = pytest.mark.config("[machines]\nlocal = {max_agents = 0}\nw1 = {}\nw2 = {}\nw3 = {}")


@pytest.fixture
async def temporal(stopped_world, tmp_path):
    with running_temporal(tmp_path) as server:
        await stopped_world.configure(engine={"address": server.address})
        yield server


async def workers(world, *names):
    processes = {name: await spawn_worker(world, name, await machine_token(world, name)) for name in names}
    await until_connected(world, *names)
    return processes


async def held_run(world, *after):
    hold = Hold()
    world.model.script(Write("first.txt", "first"), hold, *after)
    issue = await world.approve()
    await hold.reached()
    return issue, hold


async def in_review(world, issue):
    await world.until(lambda: issue.labels == IN_REVIEW)
    assert len(issue.pull_requests) == 1


async def rescued(world, path):
    async def late_ref():
        return next((name for name in await world.repo.refs() if "-late-" in name), None)

    return await world.repo.read(path, await world.until(late_ref))


async def test_the_issue_of_a_killed_or_frozen_worker_is_finished_elsewhere_once(temporal, world):
    await world.configure(engine={"silent_after": "6s"}, defaults={"max_attempts": 1})
    tokens = {name: await machine_token(world, name) for name in ("w1", "w2", "w3")}
    fleet = {name: await spawn_worker(world, name, token) for name, token in tokens.items()}
    await until_connected(world, *fleet)

    issue, _ = await held_run(world)
    killed = task(world, issue).thread_machine
    agent = fleet[killed].descendants()
    await fleet[killed].kill()
    await in_review(world, issue)
    assert task(world, issue).thread_machine != killed
    assert killed not in await connected(world)
    assert [each for each in agent if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []

    await spawn_worker(world, killed, tokens[killed])  # it hands back what it had
    assert await rescued(world, "first.txt") == "first"
    await world.repo.git(
        "update-ref", "-d", next(name for name in await world.repo.refs() if "-late-" in name)
    )

    await world.configure(machines={killed: {"max_agents": 0}})
    issue, hold = await held_run(world, Write("late.txt", "late"), Say("Title: Too late\n\nDone."))
    frozen = fleet[task(world, issue).thread_machine]
    frozen.process.send_signal(signal.SIGSTOP)
    await in_review(world, issue)
    head = issue.pull_request.head_sha
    hold.release()
    frozen.process.send_signal(signal.SIGCONT)
    assert await rescued(world, "first.txt") == "first"
    await world.until(lambda: "its result was not used" in said(issue))
    assert (issue.pull_request.head_sha, len(issue.pull_requests)) == (head, 1)
    assert await world.repo.read("first.txt", issue.pull_request.head) is None


async def test_restarting_the_server_or_temporal_loses_no_run_and_repeats_none(temporal, stopped_world):
    world = stopped_world
    server = await world.spawn()
    await workers(world, "w1")
    issue, hold = await held_run(world, Spend(2))
    assert await server.stop() == 0
    server = await world.spawn()
    temporal.kill()
    await asyncio.to_thread(temporal.start)
    await server.kill()
    hold.release()  # it ends while no server is there to hear of it

    await world.spawn()
    await in_review(world, issue)
    assert started(world) == [issue.ref]
    assert await world.repo.read("first.txt", issue.pull_request.head) == "first"
    assert (await world.api.get("/api/status")).json()["spent_today_usd"] == 2


async def test_a_worker_that_is_stopped_hands_its_work_to_another(temporal, world):
    [first] = (await workers(world, "w1")).values()
    issue, _ = await held_run(world)
    assert await first.stop() == 0
    await world.until(lambda: task(world, issue).phase == "waiting")
    assert "w1" not in await connected(world)

    async with working(world, "w2"):
        await in_review(world, issue)
    assert await world.repo.read("first.txt", issue.pull_request.head) == "first"


async def test_without_temporal_local_runs_go_on_and_the_queue_says_why_others_wait(temporal, world):
    await world.configure(machines={"local": {"max_agents": 1}}, projects={"acme/lib": {"machine": "w1"}})
    async with working(world, "w1"):
        temporal.kill()
        await world.advance(5)
        local, remote = await world.approve(), await world.approve(repo="acme/lib")
        await in_review(world, local)
        await world.settle()
        outage = f"Temporal at {temporal.address} cannot be reached"
        assert row(world, remote)["why"] == f"machine w1 is not connected: {outage}"
        assert outage in (await world.cli("machine", "list")).out

        await asyncio.to_thread(temporal.start)
        await in_review(world, remote)


async def test_an_abort_reaches_a_run_while_temporal_is_away(temporal, world):
    async with working(world, "w1"):
        issue, _ = await held_run(world)
        temporal.kill()
        aborting = asyncio.create_task(world.api.post("/api/tasks/abort", json={"task": issue.ref}))
        await world.until(lambda: aborting.done() and issue.labels == {"ready-for-human"})
        await asyncio.to_thread(temporal.start)


async def test_an_abort_that_the_api_cannot_bring_acts_when_temporal_is_back(temporal, world, monkeypatch):
    monkeypatch.setattr(ServerClient, "news", lambda *_: asyncio.Future())
    async with working(world, "w1"):
        issue, _ = await held_run(world)
        temporal.kill()
        aborting = asyncio.create_task(world.api.post("/api/tasks/abort", json={"task": issue.ref}))
        await world.until(aborting.done)
        assert "will be aborted once machine w1 is connected" in aborting.result().json()["message"]
        why = (await world.api.get("/api/tasks/why", params={"task": issue.ref})).json()["message"]
        assert "w1, which is not connected; told to stop: operator aborted it" in why

        await asyncio.to_thread(temporal.start)
        await world.until(lambda: issue.labels == {"ready-for-human"})


async def test_a_large_commit_and_every_secret_stay_out_of_temporals_history(temporal, world):
    world.model.script(Shell("head -c 50000000 /dev/urandom > large.bin; seq 100000; env"), Work())
    async with working(world, "w1") as folder:
        issue = await world.approve("A private title")
        await in_review(world, issue)
        assert await world.repo.git("cat-file", "-s", f"{issue.pull_request.head}:large.bin") == "50000000"
        assert "env" in (await world.cli("task", "logs", issue.ref)).out

        client = await Client.connect(temporal.address)
        [run] = runs_of(world.app.db, ref(issue))
        handle = client.get_workflow_handle(f"run-{run.id}")
        await handle.result()
        # The Run's own may be listed only a moment later. Any other prepares the Environment.
        ids = {handle.id, *[each.id async for each in client.list_workflows()]}
        histories = [await client.get_workflow_handle(each).fetch_history() for each in ids]
        history = b"".join(event.SerializeToString() for each in histories for event in each.events)
        assert run.id.encode() in history
        assert len(history) < 10_000 * len(ids)
        for secret in (MODEL_KEY, "hostler_", "ghs_", "PRIVATE KEY", "A private title"):
            assert secret.encode() not in history

        await issue.pull_request.merge()
        await world.until(lambda: not list(folder.glob("workspaces/*")))


async def test_a_worker_keeps_the_key_out_of_its_sandbox_and_meters_the_calls(temporal, world):
    messages = [{"role": "user", "content": "Hi there"}]
    call = json.dumps({"model": "claude-sonnet-4-6", "tools": [{"name": "a"}], "messages": messages})
    post = "import sys, urllib.request as r; _, url, body, key = sys.argv"
    post += "; r.urlopen(r.Request(url, body.encode(), dict(key=key)))"
    shell = f"python3 -c '{post}' $HOSTLER_BASE_URL/v1/messages '{call}' $HOSTLER_MODEL_KEY"
    world.model.script(Spend(2), text="Hi there")
    world.model.script(Shell(shell), Shell("env"), Work())
    async with working(world, "w1"):
        issue = await world.approve()
        await in_review(world, issue)

    [prompt] = world.model.prompts_for(issue.ref)
    assert (prompt.key, MODEL_KEY in prompt.outputs[1], "KEY=hostler-" in prompt.outputs[1]) == (
        MODEL_KEY,
        False,
        True,
    )
    assert task(world, issue).spent_usd == pytest.approx(2, abs=0.01)


async def test_a_machines_token_opens_only_its_own_live_runs(temporal, world):
    async with working(world, "w1"):
        issue, hold = await held_run(world)
        [run] = runs_of(world.app.db, ref(issue))
        other = {"authorization": f"Bearer {await machine_token(world, 'w2')}", HEADER: own_version()}
        for method, path, options in [
            ("GET", "/api/worker/order", {"params": {"run": run.id}}),
            ("POST", "/api/worker/code", {"json": {"run": run.id, "has": []}}),
            ("POST", "/api/worker/messages", {"json": {"run": run.id, "has": []}}),
            ("GET", "/api/worker/attachment", {"params": {"run": run.id, "digest": "0" * 64}}),
            ("PUT", "/api/worker/commits", {"params": {"run": run.id}}),
            ("POST", "/api/worker/outcome", {"json": {"run": run.id, "outcome": {"kind": "done"}}}),
        ]:
            answer = await world.http.request(method, path, headers=other, **options)
            assert answer.json()["code"] == "unknown_run"
        assert (await world.http.get("/api/status", headers=other)).status_code == 403
        hold.release()
        await in_review(world, issue)

    await world.api.post("/api/tokens/revoke", json={"name": "w2"})
    revoked = await spawn_worker(world, "w2", other["authorization"].split()[1])
    assert await revoked.process.wait() == 1
    assert "unauthorized" in revoked.log


async def test_an_entry_fits_only_a_machine_that_has_its_key_and_tags(temporal, world):
    elsewhere = world.credential() | {"key_file": None, "key_env": "A_KEY_THAT_NO_WORKER_HAS"}
    await world.configure(
        credentials={"other": elsewhere},
        machines={"w1": {"tags": ["gpu"]}},
        projects={"acme/lib": {"credential": "other", "machine": "w1"}},
    )
    async with working(world, "w1"):
        keyless, tagged = await world.approve(repo="acme/lib"), await world.open_issue()
        await dispatch(world, tagged, tags=("gpu",), machine="w1", now=True)
        assert row(world, keyless)["why"] == "machine w1 has no key for credential other"
        assert (tagged.labels, task(world, tagged).thread_machine) == (IN_REVIEW, "w1")


@pytest.mark.parametrize("harness", ["claude", "codex"])
async def test_a_comment_and_an_image_reach_the_real_programs_on_a_worker(temporal, world, harness):
    async with working(world, "w1") as folder:
        await world.use(harness)
        # Codex stops waiting for its command at the first message, so the model must wait for the second.
        command = Shell("touch ~/busy; until [ -e ~/go ]; do sleep 0.02; done")
        world.model.script(command, hold := Hold(), Work())
        issue = await world.approve()
        [busy] = await world.until(lambda: list(folder.glob(f"workspaces/issue-{issue.number}-*/home/busy")))
        await issue.comment("Do not drop the table.")
        await world.until(lambda: transcript(world).count(QUEUED) == 1)
        shot = world.dispatcher.runner.attachments.put("shot.png", png(3))
        world.dispatcher.runs.live[issue.ref].inbox.put(RunMessage(id="image", attachments=(shot,)))
        await world.until(lambda: transcript(world).count(QUEUED) == 2)
        busy.with_name("go").touch()
        hold.release()
        await in_review(world, issue)

        _, following, *_, last = world.model.requests
        assert [told(each).count("Do not drop the table.") for each in (following, last)] == [1, 1]
        assert last.images == [address(png(3))]
        assert len(runs_of(world.app.db, ref(issue))) == 1


async def test_a_worker_of_another_version_is_told_so_and_so_is_the_operator(temporal, world, monkeypatch):
    token = await machine_token(world, "w1")
    unversioned = await world.http.get("/api/worker/briefing", headers={"authorization": f"Bearer {token}"})
    assert "the worker runs an older Hostler" in unversioned.json()["message"]

    monkeypatch.setattr(server_client, "own_version", lambda: "9.9.9")
    with pytest.raises(Refusal) as refused:
        await Worker(world.url, token, world.folder / "w1", world.clock).serve(asyncio.Event())
    assert refused.value.message == (
        f"the worker runs Hostler 9.9.9 and the server Hostler {own_version()};"
        " install the same version on both"
    )
    assert refused.value.message in (await world.api.get("/api/machines")).text
