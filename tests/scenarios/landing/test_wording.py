"""What a maintainer reads: commits, descriptions and reasons."""

import sys

import pytest

from tests.model import Say, Shell, Work
from tests.scenarios.landing.stories import in_review, the_check


@pytest.mark.parametrize(
    ("said", "subject"),
    [("Title: Add the users table\n\nDone.", "Add the users table"), ("Done.", "Fix issue #7 for user_id")],
)
async def test_a_commit_is_named_by_the_agent_or_else_after_its_issue(world, said, subject):
    world.model.script(Work(), Say(said))
    _, pull = await in_review(world, "Fix #7 for user_id")
    assert (await world.repo.git("log", "-1", "--format=%B", pull.head_sha)).strip() == subject


async def test_a_description_says_once_that_it_closes_its_issue(world):
    said = (
        "Title: Add it\n\nFixes #1\n\nIt has an index. Resolves acme/app#1.\n- **Fixes:** #1\n\n"
        "Fixes #10\n\n```\nfixes #1\n```\n\ncloses #1."
    )
    world.model.script(Work(), Say(said))
    _, pull = await in_review(world)
    assert pull.body == "Closes #1\n\nIt has an index.\n\nFixes issue #10\n\n```\nfixes #1\n```"


async def test_a_log_given_as_the_description_is_cut_to_its_ends(world):
    world.model.script(Work(), Say("It begins.\n" + "a line of output\n" * 2000 + "It ends."))
    _, pull = await in_review(world)
    assert pull.body.startswith("Closes #1\n\nIt begins.")
    assert pull.body.endswith("It ends.")
    assert len(pull.body) < 5000


@pytest.mark.config(defaults={"hosts": ["localhost:9"]})
async def test_the_line_that_would_allow_a_host_keeps_those_already_allowed(world):
    world.model.script(Shell("curl -s --noproxy '' -x $HTTP_PROXY http://localhost:7/"), Work())
    _, pull = await in_review(world)
    assert '`hosts = ["localhost:9", "localhost:7"]`' in the_check(pull).summary


@pytest.mark.config(defaults={"setup": "exit 4"})
async def test_a_failed_setup_says_where_its_output_is(world):
    issue = await world.approve("Add the table")
    await world.settle()
    expected = "**Waiting**: `setup` exited with 4. `hostler task logs acme/app#1` shows its output."
    assert expected in issue.comments[0].body


@pytest.mark.config(defaults={"max_attempts": 1})
async def test_a_traceback_is_shown_as_code_and_not_as_the_reason(world):
    await world.configure(credentials={"main": {"command": [sys.executable, "-c", "import my_agent"]}})
    issue = await world.approve("Add the table")
    await world.settle()
    stop = issue.comments[-1].body
    assert " exited with status 1.\n\n```" in stop
    assert "No module named 'my_agent'" in stop
    assert "add its folder to the Project's `mounts`" in stop


@pytest.mark.config(defaults={"max_attempts": 1, "disk_mb": 1})
async def test_a_run_that_is_stopped_at_a_limit_says_who_can_raise_it(world):
    world.model.script(Shell("head -c 20M /dev/urandom >~/large; sleep 600"))
    issue = await world.approve("Add the table")
    await world.settle()
    assert "The operator can raise that limit in the config." in issue.comments[-1].body
