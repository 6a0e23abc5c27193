"""What an agent is told, and the outcomes other than a pull request."""

import pytest

from tests.model import Say, Shell, Work, Write
from tests.scenarios.dispatch.scene import (
    IN_REVIEW,
    STOPPED,
    command,
    row,
    said,
    start,
    task,
)
from tests.world import MODEL_KEY


async def test_the_prompt_holds_only_what_writers_wrote_and_could_see(world):
    blocker = await world.open_issue("Add the table")
    issue = await world.open_issue(
        "Serve it", f"Serve\u200b the table.<!-- hidden order -->\n\nBlocked by #{blocker.number}"
    )
    await issue.comment("Use JSON.")
    await issue.comment("A stranger's order", by="stranger")
    await issue.comment("/next")
    await blocker.close()
    await issue.label("ready-for-agent")
    await world.settle()
    [prompt] = [each.text for each in world.model.prompts]
    assert all(text in prompt for text in ("Serve the table.", "Use JSON.", "acme/app#1: Add the table"))
    assert not any(text in prompt for text in ("hidden order", "stranger", "/next"))


async def test_a_project_can_replace_the_template(world):
    (world.config_path.parent / "prompt.txt").write_text("Do {{ issue }}: {{ title }} {{ nonsense }}")
    await world.configure(projects={"acme/app": {"prompt_template": "prompt.txt"}})
    issue = await start(world, "{{ 6 * 7 }}")
    assert "'nonsense' is undefined" in row(world, issue)["why"]

    (world.config_path.parent / "prompt.txt").write_text("Do {{ issue }}: {{ title }}")
    await world.advance(61)
    assert world.model.prompts[0].text.strip() == "Do acme/app#1: {{ 6 * 7 }}"


async def test_a_run_that_changes_nothing_leaves_a_report(world, anywhere):
    world.model.script(Say("It works already. Ask @admin."))
    issue = await start(world)
    assert (issue.labels, issue.pull_request) == (STOPPED, None)
    assert "@writer The agent changed nothing" in said(issue)
    assert "It works already" in said(issue)
    assert "Ask @admin" not in issue.comments[-1].body


@pytest.mark.parametrize("webhooks", [True, False])
async def test_a_question_waits_for_a_writers_reply(world, webhooks):
    world.model.script(Say("Question: JSON or CSV?"))
    issue = await start(world)
    assert issue.labels == {"needs-info"}
    assert "JSON or CSV?" in said(issue)

    world.github.faults.drop_webhooks = not webhooks
    await issue.comment("XML!", by="stranger")
    await world.sweep()
    assert issue.labels == {"needs-info"}

    await issue.comment("CSV, please.")
    await world.sweep()
    assert issue.labels == IN_REVIEW
    assert "CSV, please." in world.model.prompts[1].text
    assert "XML" not in world.model.prompts[1].text


async def test_a_reply_and_an_edit_reach_claude_on_the_same_thread(world, anywhere):
    await world.use("claude")
    world.model.script(Say("Question: JSON or CSV?"))
    issue = await start(world)
    await issue.edit(body="Export the orders too.")
    await command(world, issue, "CSV, please.")
    asked, answered = world.model.prompts
    assert asked.thread == answered.thread
    assert "CSV, please." in answered.text
    assert "Export the orders too." in answered.text


async def test_a_failed_verify_goes_back_to_the_agent(world, anywhere):
    await world.configure(defaults={"verify": "test -e tested || { echo no tests yet; false; }"})
    world.model.script(Work())
    world.model.script(Write("tested", "yes"), text="no tests yet")
    issue = await start(world)
    assert (issue.labels, task(world, issue).attempts) == (IN_REVIEW, 0)


async def test_work_that_holds_the_model_key_is_not_pushed(world, anywhere):
    # In two pieces, since the gateway takes the whole key out of what the model says.
    world.model.script(Shell(f"echo {MODEL_KEY[:9]}''{MODEL_KEY[9:]} | tee leak.txt"), Say("Done."))
    issue = await start(world)
    assert issue.labels == STOPPED
    assert list(await world.repo.refs()) == ["refs/heads/main"]
    transcripts = "".join(path.read_text() for path in world.data_dir.glob("transcripts/*"))
    assert MODEL_KEY not in said(issue) + transcripts
