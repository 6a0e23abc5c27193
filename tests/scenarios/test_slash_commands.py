import pytest

from tests.model import Hold, Work, Write
from tests.world import READY

ONE_SLOT = pytest.mark.config("[machines.local]\nmax_agents = 1\nburst = 0")
MANUAL = pytest.mark.config("[fleet]\nauto_dispatch = false")


async def say(world, issue, text, by="writer"):
    comment = await issue.comment(text, by=by)
    await world.settle()
    return comment


def replies(world, issue):
    return [one.body for one in issue.comments if one.author == world.github.app.login]


def reply_with(world, issue, words):
    [reply] = [body for body in replies(world, issue) if words in body]
    return reply


async def running(world, **more):
    issue = await world.open_issue("Long work", **more)
    world.model.script(Write("draft.txt", "half"), Hold(), issue=issue.ref)
    await issue.label(READY)
    await world.settle()
    assert "agent-in-progress" in issue.labels
    return issue


async def in_review(world):
    issue = await world.approve("Add the table")
    await world.settle()
    assert issue.labels == {"agent-in-review"}
    return issue


async def click(world, issue, button):
    [check] = [one for one in issue.pull_request.checks if one.name == "Hostler"]
    await check.click(button)
    await world.settle()


@MANUAL
async def test_dispatch_approves_an_issue_and_starts_it_with_auto_dispatch_off(world):
    issue = await world.open_issue("Add the table")
    comment = await say(world, issue, "Looks ready.\r\n\r\n/Dispatch")
    assert comment.reactions == ["+1"]
    assert issue.labels == {"agent-in-review"}


@pytest.mark.config("[defaults]\npacing = 1")
async def test_dispatch_obeys_pacing_until_it_is_told_anyway(world):
    first = await in_review(world)
    issue = await world.open_issue("Serve it")
    await say(world, issue, "/dispatch\n/why")
    assert issue.pull_request is None
    assert reply_with(world, issue, "paced by").replace("\u200b", "").count(first.pull_request.ref) == 1

    await say(world, issue, "/dispatch anyway")
    assert issue.labels == {"agent-in-review"}


@ONE_SLOT
async def test_priority_and_next_change_what_goes_first(world):
    busy = await running(world)
    oldest, marked, raised = [await world.approve(title, repo="acme/lib") for title in "abc"]
    await say(world, marked, "/next")
    await say(world, raised, "/priority high")
    assert (marked.labels, raised.labels) == ({READY, "priority-next"}, {READY, "priority:high"})

    await say(world, busy, "/abort")
    assert [prompt.issue for prompt in world.model.prompts] == [busy.ref, raised.ref, marked.ref, oldest.ref]


@ONE_SLOT
async def test_preempt_pauses_a_low_run_but_only_at_critical(world):
    low = await running(world, labels=["priority:low"])
    urgent = await world.approve("The site is down")
    await say(world, urgent, "/priority high preempt")
    assert "was not run" in reply_with(world, urgent, "`preempt_needs_critical`")
    assert urgent.labels == {READY}

    await say(world, urgent, "/priority critical preempt")
    assert [prompt.issue for prompt in world.model.prompts] == [low.ref, urgent.ref, low.ref]


async def test_a_held_issue_starts_only_when_it_is_released(world):
    issue = await world.open_issue("Add the table")
    await say(world, issue, "/hold\n/dispatch")
    assert (issue.labels, world.model.prompts) == ({READY, "agent-hold"}, [])

    await say(world, issue, "/hold cancel")
    assert issue.labels == {"agent-in-review"}


async def test_pause_frees_the_slot_and_resume_keeps_the_work(world):
    issue = await running(world)
    assert (await say(world, issue, "/pause")).reactions == ["+1"]
    assert world.dispatcher.runs.live == {}

    await say(world, issue, "/resume")
    assert await world.repo.read("draft.txt", issue.pull_request.head) == "half"


async def test_abort_hands_the_issue_to_a_person_and_retry_starts_afresh(world):
    issue = await running(world)
    await say(world, issue, "/abort")
    assert issue.labels == {"ready-for-human"}

    await say(world, issue, "/retry")
    assert issue.labels == {"agent-in-review"}


async def test_why_answers_in_the_one_status_comment(world):
    blocker = await world.open_issue("Add the table")
    issue = await world.approve("Serve it", f"Blocked by #{blocker.number}")
    await say(world, issue, "/why")
    await say(world, issue, "/why")
    [status] = replies(world, issue)
    assert f"#{blocker.number}" in status


async def test_commands_on_a_pull_request_act_on_its_issue(world):
    issue = await in_review(world)
    world.model.script(Work(), issue=issue.ref)
    await say(world, issue.pull_request, "/fix Rename `Table`.\nKeep the Old name too.")
    assert "Rename `Table`.\nKeep the Old name too." in world.model.prompts[-1].text

    await say(world, issue.pull_request, "/hold")
    assert "agent-hold" in issue.labels


async def test_a_command_on_someone_elses_pull_request_gets_a_reason(world):
    await world.repo.commit({"a.txt": "a"}, branch="mine")
    pull = await world.repo.open_pull("mine")
    await say(world, pull, "/abort")
    assert "Hostler did not open this pull request" in reply_with(world, pull, "Nothing was run")


async def test_one_reply_explains_what_did_not_run_and_the_rest_runs(world):
    await world.approve("Elsewhere", "Blocked by #99", repo="acme/lib")
    issue = await world.open_issue("Add the table")
    comment = await say(world, issue, "/priority urgent\n/resume\n/next")
    [reply] = replies(world, issue)
    assert "`/priority` was not run. Usage: `/priority low|normal|high|critical [preempt]`." in reply
    assert "`/resume` was not run." in reply
    assert "The rest of the comment was run." in reply
    assert "acme/lib" not in reply
    assert (issue.labels, comment.reactions) == ({"priority-next"}, [])


async def test_more_than_ten_commands_run_none(world):
    issue = await world.open_issue("Add the table")
    await say(world, issue, "/hold\n" * 11)
    assert "`too_many_commands`" in reply_with(world, issue, "Nothing was run")
    assert issue.labels == set()


async def test_another_bots_command_gets_silence(world):
    issue = await world.open_issue("Add the table")
    comment = await say(world, issue, "/lgtm\n/release-note-none")
    assert (comment.reactions, replies(world, issue)) == ([], [])


@pytest.mark.parametrize("who", ["triager", "stranger"])
async def test_a_non_writer_gets_a_reaction_and_changes_nothing(world, who):
    issue = await world.open_issue("Add the table")
    for text in ("/dispatch\n/priority critical\n/hold\n/why", "/priority urgent", "/why\n" * 11):
        assert (await say(world, issue, text, by=who)).reactions == ["-1"]
    assert (issue.labels, replies(world, issue), world.model.prompts) == (set(), [], [])


async def test_a_command_whose_webhook_was_lost_runs_once_at_the_next_sweep(world):
    issue = await world.open_issue("Add the table")
    world.github.faults.drop_webhooks = True
    comment = await say(world, issue, "/next")
    assert issue.labels == set()

    await world.sweep()
    assert (issue.labels, comment.reactions) == ({"priority-next"}, ["+1"])
    await issue.unlabel("priority-next")
    await world.restart()
    await world.sweep()
    assert issue.labels == set()


async def test_a_repeated_webhook_runs_a_command_once(world):
    issue = await in_review(world)
    world.github.faults.duplicate_webhooks = True
    await say(world, issue, "/fix")
    await world.sweep()
    assert len(world.model.prompts) == 2


@pytest.mark.parametrize("webhooks", ["delivered", "lost"])
async def test_editing_a_comment_runs_nothing(world, webhooks):
    issue = await world.open_issue("Add the table")
    world.github.faults.drop_webhooks = webhooks == "lost"
    comment = await say(world, issue, "Looks ready.")
    await world.advance(5)
    await comment.edit("/dispatch")
    await world.sweep()
    assert (issue.labels, comment.reactions) == (set(), [])


async def test_a_comment_from_before_the_project_was_watched_is_never_run(stopped_world):
    world = stopped_world
    issue = await world.open_issue("Add the table")
    comment = await issue.comment("/dispatch")
    await world.advance(60)
    await world.start()
    await say(world, issue, "/next")
    await world.sweep()
    assert (issue.labels, comment.reactions) == ({"priority-next"}, [])


async def test_the_checks_buttons_run_the_commands_of_their_names(world):
    issue = await in_review(world)
    await click(world, issue, "hold")
    assert issue.labels == {"agent-in-review", "agent-hold"}
    await click(world, issue, "release")
    await click(world, issue, "abort")
    assert issue.labels == {"ready-for-human"}


async def test_a_click_counts_once_and_only_from_a_writer(world):
    issue = await in_review(world)
    await click(world, issue, "hold")
    [delivery] = [one for one in world.github.deliveries if one.action == "requested_action"]
    await say(world, issue, "/release")
    await world.deliver("check_run", delivery.payload, headers={"X-GitHub-Delivery": delivery.guid})
    await world.deliver("check_run", delivery.payload | {"sender": {"login": "triager"}})
    await world.settle()
    assert issue.labels == {"agent-in-review"}
