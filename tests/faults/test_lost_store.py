"""The store is deleted, or an old backup takes its place. GitHub is then the truth."""

import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.faults.crashing import Tripwire
from tests.faults.stories import (
    MERGING,
    STORIES,
    SWEEP,
    announcements,
    assert_one_of_each,
    reach,
    shows,
    statuses,
)
from tests.model import Hold, Say, Work, Write

pytestmark = pytest.mark.repos("acme/app")


def delete_the_store(world):
    (world.data_dir / "hostler.db").unlink()


def delete_the_data_folder(world):
    shutil.rmtree(world.data_dir)


LOSSES = pytest.mark.parametrize("lose", [delete_the_store, delete_the_data_folder])


async def restart_after(world, lose, backup=None):
    await world.stop()
    lose(world)
    if backup:
        world.data_dir.mkdir(exist_ok=True)
        shutil.copy(backup, world.data_dir / "hostler.db")
    await world.advance(5)
    await world.start()
    await world.advance(SWEEP, step=False)


async def back_up(world, name="backup.db"):
    (world.folder / name).write_bytes((await world.api.get("/api/backup")).content)
    return world.folder / name


def on_github(world):
    return [
        (each.state, each.labels, len(statuses(each)), announcements(each), len(each.comments))
        for each in (*world.repo.issues, *world.repo.pulls)
    ]


@LOSSES
@pytest.mark.parametrize("story", STORIES)
async def test_a_store_lost_at_each_stage_is_rebuilt_and_the_story_goes_on(world, story, lose):
    await world.configure(defaults=MERGING)
    async for reached in STORIES[story](world):
        await world.settle()
        before, prompts = on_github(world), len(world.model.prompts) + len(world.model.held)
        await restart_after(world, lose)
        await reach(world, reached)
        assert (on_github(world), len(world.model.prompts)) == (before, prompts)


@LOSSES
@pytest.mark.parametrize("story", STORIES)
async def test_a_backup_from_the_stage_before_repeats_nothing(world, story, lose):
    await world.configure(defaults=MERGING)
    backup = await back_up(world)
    async for reached in STORIES[story](world):
        await world.settle()
        before, prompts = on_github(world), len(world.model.prompts) + len(world.model.held)
        await restart_after(world, lose, backup)
        await reach(world, reached)
        assert (on_github(world), len(world.model.prompts)) == (before, prompts)
        backup = await back_up(world)


@LOSSES
async def test_a_store_lost_during_a_repair_mends_the_same_pull_request(world, lose):
    issue = await world.approve()
    await world.settle()
    pull, red = issue.pull_request, issue.pull_request.head_sha
    world.model.script(Hold())
    await pull.check("ci", "failure")
    await world.settle()

    await restart_after(world, lose)
    assert shows(issue, "agent-in-review", "**In review**")
    assert (await world.repo.git("rev-parse", f"{pull.head}~")).strip() == red
    await assert_one_of_each(world, issue)


@pytest.mark.parametrize("write", ["git-receive-pack", "pulls", "check-runs"])
async def test_a_data_folder_lost_in_the_middle_of_a_delivery_leaves_one_pull_request(world, write):
    tripwire = Tripwire(world)
    world.github.after("POST", f"/{write}$", lambda call: tripwire.crash(call.path))
    issue = await world.approve()
    await world.until(lambda: tripwire.down)
    await tripwire.clear_up()

    await restart_after(world, delete_the_data_folder)
    assert shows(issue, "agent-in-review", "**In review**")
    await assert_one_of_each(world, issue)


@pytest.mark.parametrize("restored", [False, True])
async def test_no_slash_command_is_run_again(world, restored):
    backup = await back_up(world) if restored else None
    issue = await world.open_issue()
    for on, text in ((issue, "/dispatch"), (issue, "/hold"), (None, "/fix Say more")):
        await (on or issue.pull_request).comment(text)
        await world.settle()
    await issue.unlabel("agent-hold")
    await world.settle()
    before = on_github(world)

    await restart_after(world, delete_the_data_folder, backup)
    assert (on_github(world), len(world.model.prompts)) == (before, 2)
    await issue.comment("/hold")
    await world.settle()
    assert issue.labels == {"agent-in-review", "agent-hold"}


@pytest.mark.parametrize(
    ("lose", "first_half"), [(delete_the_store, "Kept\n"), (delete_the_data_folder, None)]
)
async def test_a_restored_task_stays_paused_and_resumes_with_what_is_left_of_its_work(
    world, lose, first_half
):
    world.model.script(Write("first-half.txt", "Kept\n"), Hold())
    issue = await world.approve()
    await world.settle()
    await issue.comment("/pause")
    await world.settle()

    await restart_after(world, lose, await back_up(world))
    assert shows(issue, "agent-in-progress", "**Paused**")
    await issue.comment("/resume")
    await world.settle()
    assert await world.repo.read("first-half.txt", issue.pull_request.head) == first_half


@pytest.mark.parametrize("restored", [False, True])
@pytest.mark.parametrize("in_a_repair", [False, True])
async def test_a_pause_that_only_github_remembers_stands(world, restored, in_a_repair):
    world.model.script(*[Work(), Say("Title: Do it")] if in_a_repair else [Hold()])
    issue = await world.approve()
    await world.settle()
    if in_a_repair:
        world.model.script(Hold())
        await issue.pull_request.check("ci", "failure")
        await world.settle()
    backup = await back_up(world) if restored else None
    await issue.comment("/pause")
    await world.settle()
    prompts = len(world.model.prompts)

    await restart_after(world, delete_the_store, backup)
    assert shows(issue, "agent-in-review" if in_a_repair else "agent-in-progress", "**Paused**")
    assert len(world.model.prompts) == prompts
    await issue.comment("/resume")
    await world.settle()
    assert shows(issue, "agent-in-review", "**In review**")
    await assert_one_of_each(world, issue)


@pytest.mark.parametrize("restored", [False, True])
@pytest.mark.parametrize("commands", ["/fix Say more", "/hold\n/fix Say more\n/why"])
async def test_a_pull_request_whose_fix_is_lost_with_the_store_is_not_merged(world, restored, commands):
    await world.configure(defaults=MERGING)
    issue = await world.approve()
    await world.settle()
    pull = issue.pull_request
    if "/hold" not in commands:
        world.model.script(Hold())
    await pull.comment(commands)
    await world.settle()
    await pull.check("ci")
    await world.settle()

    await restart_after(world, delete_the_store, await back_up(world) if restored else None)
    await pull.comment("/release")
    await world.settle()
    assert not pull.merged
    assert shows(issue, "ready-for-human", "type it again")

    for act in (lambda: pull.comment("/fix Say more"), lambda: pull.check("ci")):
        await act()
        await world.settle()
    assert pull.merged
    assert "Say more" in world.model.prompts[-1].text


async def test_work_from_before_a_question_survives_a_restore_after_the_answer(world):
    world.model.script(Write("primer.txt", "Dry\n"), Say("Question: Which colour?"))
    issue = await world.approve()
    await world.settle()
    backup = await back_up(world)
    world.model.script(Hold())
    await issue.comment("Make it teal.")
    await world.settle()

    await restart_after(world, delete_the_store, backup)
    assert await world.repo.read("primer.txt", issue.pull_request.head) == "Dry\n"
    assert "Make it teal." in world.model.prompts[-1].text


async def test_a_checkout_that_the_store_no_longer_knows_is_kept_and_named(world):
    world.model.script(Write("first-half.txt", "Kept\n"), Hold())
    await world.approve()
    await world.settle()
    (folder,) = world.data_dir.glob("workspaces/*")

    await restart_after(world, delete_the_store)
    (problem,) = (await world.api.get("/api/status")).json()["problems"]
    assert f"an earlier store left {folder.name} in" in problem
    assert (folder / "checkout/first-half.txt").read_text() == "Kept\n"
    shutil.rmtree(folder)
    assert (await world.api.get("/api/status")).json()["problems"] == []


@pytest.mark.config('[defaults]\nlanding = "merge"\nchecks = ["Hostler"]\nverify = "true"')
async def test_backups_made_under_load_are_whole_and_restore_without_repeating_work(world):
    world.model.default = lambda _: [Work(), Say("Title: Do it")]
    issues = [await world.approve(f"Task {number}") for number in range(6)]

    async def keep_backing_up():
        made, changes = [], world.dispatcher.changes
        while any(issue.state == "open" for issue in issues):
            seen = changes.version
            made.append(await back_up(world, f"backup-{len(made)}.db"))
            await changes.after(seen)
        return made

    by_the_cli = world.folder / "by-the-cli.db"
    backups, result = await asyncio.gather(keep_backing_up(), world.cli("backup", by_the_cli))
    assert result.code == 0, result.err
    await world.settle()
    for backup in (*backups, by_the_cli):
        with closing(sqlite3.connect(backup)) as copy:
            assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            live = copy.execute("SELECT number FROM run WHERE ended IS NULL ORDER BY 1").fetchall()
            assert (
                copy.execute("SELECT number FROM task WHERE phase = 'running' ORDER BY 1").fetchall() == live
            )

    before = on_github(world)
    for backup in (backups[len(backups) // 3], backups[-1], by_the_cli):
        await restart_after(world, delete_the_data_folder, backup)
        await world.advance(300, step=False)
        assert (on_github(world), len(world.model.prompts)) == (before, len(issues))
        assert world.dispatcher.tasks.open == {}
