"""With `reviewer` set, another agent judges the work before its pull request is opened."""

import pytest

from tests.model import Fail, Hold, Say, Shell, Spend, Work
from tests.scenarios.landing.stories import in_review, merging, said_on, the_check
from tests.world import MODEL_KEY

REVIEWERS_KEY = "the-reviewers-own-key"
TEST = "tests/test_sum.py"
OBJECTS = Say(f"{TEST} was deleted to hide a failure.\n\nVerdict: changes")
APPROVES = Say("It does what the Issue asks.\n\n**Verdict: approve**")

pytestmark = [merging, pytest.mark.config(defaults={"protected_paths": [], "setup": ""})]


async def with_a_reviewer(world, *replies, **credential):
    await world.repo.commit({TEST: "def test_sum():\n    assert 1 + 1 == 3\n"})
    second = world.credential(REVIEWERS_KEY, **credential)
    await world.configure(credentials={"second": second}, defaults={"reviewer": "second"})
    for reply in replies:
        world.model.script(*(reply if isinstance(reply, list) else [reply]), key=REVIEWERS_KEY)


def authors(world, *steps):
    world.model.script(*steps, key=MODEL_KEY)


def prompts(world, *, reviewer):
    return [prompt for prompt in world.model.prompts if (prompt.key == REVIEWERS_KEY) == reviewer]


async def green(world, pull):
    await pull.check("ci")
    await world.settle()


@pytest.mark.parametrize("harness", ["command", "claude"])
async def test_an_agent_that_deletes_a_failing_test_is_sent_back_and_its_mended_work_merges(world, harness):
    await with_a_reviewer(
        world, OBJECTS, APPROVES, harness=harness, activities={"review": {"model": "careful"}}
    )
    authors(world, Work(), Shell(f"rm {TEST}"), Say("Title: Make the tests pass"))
    authors(world, Shell(f"mkdir -p tests; echo 'assert 1 + 1 == 2' > {TEST}"), Say("Restored it."))
    _, pull = await in_review(world, "Fix the sum", "The total is off by one.")
    await green(world, pull)

    first, second = prompts(world, reviewer=True)
    assert all(each in first.text for each in ("off by one", f"D\t{TEST}", "-    assert 1 + 1 == 3"))
    assert (first.model, "+assert 1 + 1 == 2" in second.text) == ("careful", True)
    assert "deleted to hide a failure" in prompts(world, reviewer=False)[1].text
    assert (pull.merged, pull.title) == (True, "Make the tests pass")


async def test_an_agent_that_insists_is_not_merged_until_a_person_has_it_reviewed_again(world):
    await with_a_reviewer(world, [Spend(0.25), OBJECTS], APPROVES)
    authors(world, Spend(1), Shell(f"rm {TEST}"))
    authors(world, Say("The test is wrong, so it stays deleted."))
    _, pull = await in_review(world)
    assert "$1.25" in the_check(pull).summary

    await pull.check("ci", "failure")
    await world.settle()
    await green(world, pull)
    assert (pull.merged, len(prompts(world, reviewer=True))) == (False, 1)
    assert the_check(pull).title.startswith("The reviewer objects to the work; writer can merge it")
    assert said_on(pull).count("was deleted to hide a failure") == 1
    assert "> The test is wrong, so it stays deleted." in said_on(pull)

    await pull.comment("/fix That test was obsolete, so deleting it is right")
    await world.settle()
    await green(world, pull)
    assert (pull.merged, "was obsolete" in prompts(world, reviewer=True)[1].text) == (True, True)


async def test_findings_go_back_twice_at_most_and_the_reviewer_can_change_nothing(world):
    await with_a_reviewer(world, *[[Shell("echo mine > reviewer.txt; true"), OBJECTS]] * 9)
    _, pull = await in_review(world)
    assert [len(prompts(world, reviewer=each)) for each in (False, True)] == [3, 3]
    assert await world.repo.read("reviewer.txt", pull.head) is None


@pytest.mark.parametrize("second", [APPROVES, Say("As I said, it is fine.")])
async def test_a_reviewer_that_gives_no_verdict_is_asked_once_more(world, second):
    await with_a_reviewer(world, [Spend(1), Say("Looks good to me!")], [Spend(0.5), second])
    _, pull = await in_review(world)
    assert "$1.50" in the_check(pull).summary
    await green(world, pull)
    first, again = prompts(world, reviewer=True)
    assert (again.thread, "did not end with a verdict" in again.text) == (first.thread, True)
    assert pull.merged == (second is APPROVES)


async def test_a_reviewer_that_cannot_answer_loses_no_work_and_parks_no_other_credential(world):
    await with_a_reviewer(world, Fail(401), harness="claude")
    _, pull = await in_review(world)
    await green(world, pull)
    assert (pull.merged, "gave no verdict" in said_on(pull)) == (False, True)

    await world.configure(defaults={"reviewer": "main"})
    await in_review(world, "Add the index")


async def test_a_pause_during_the_review_keeps_the_authors_work_and_thread(world):
    await with_a_reviewer(world, [Hold(), OBJECTS], APPROVES)
    issue = await world.approve("Add the table")
    await world.settle()
    for command in ("/pause", "/resume"):
        await issue.comment(command)
        await world.settle()
    await green(world, issue.pull_request)
    assert (issue.pull_request.merged, len(prompts(world, reviewer=False))) == (True, 1)


async def test_a_repair_that_hostler_would_merge_is_reviewed_unless_it_changed_nothing(world):
    await with_a_reviewer(world, APPROVES, OBJECTS)
    _, pull = await in_review(world)

    authors(world, Say("That is a flake."))
    await pull.check("ci", "failure", log="##[error]The connection was reset")
    await world.settle()
    assert [len(prompts(world, reviewer=each)) for each in (False, True)] == [2, 1]

    authors(world, Shell(f"echo 'assert True' > {TEST}"), Say("It passes now."))
    authors(world, Say("It stays so."))
    await pull.check("ci", "failure", log="##[error]test_sum failed")
    await world.settle()
    await green(world, pull)
    assert "+assert True" in prompts(world, reviewer=True)[1].text
    assert (pull.merged, the_check(pull).title.startswith("The reviewer objects")) == (False, True)
