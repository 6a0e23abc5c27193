"""What Hostler leaves to a person though every check is green, and how it names GitHub's reasons."""

import pytest

from tests.model import Shell
from tests.scenarios.landing.stories import STOPPED, in_review, merging, noticed, said_on, the_check
from tests.standin import Refused
from tests.standin.model.checks import WorkflowRun

HOUR = 3600
any_check = pytest.mark.config(defaults={"landing": "merge"})


async def green(world, pull):
    await pull.check("ci")
    await noticed(world)


@any_check
async def test_a_workflow_with_no_jobs_yet_is_pending_and_another_apps_empty_suite_is_not(world):
    _, pull = await in_review(world)
    tests = WorkflowRun("tests.yml")
    await world.repo.queue_workflow(pull.head_sha, tests)
    await world.repo.idle_suite(pull.head_sha)
    await pull.check("lint")
    await world.advance(200)
    assert the_check(pull).title == 'Waiting for check "tests.yml" to finish'

    await pull.check("tests", workflow_run=tests)
    await world.advance(130)
    assert pull.merged


@any_check
@pytest.mark.parametrize("classic", [False, True], ids=["ruleset", "classic"])
async def test_a_required_check_that_never_reports_is_named(world, classic):
    world.repo.protect(checks=("docs",), classic=classic)
    _, pull = await in_review(world)
    await green(world, pull)
    assert the_check(pull).title == 'Waiting for check "docs", required by the rules of "main", to start'


@merging
async def test_an_app_that_the_rules_leave_out_says_so_and_gives_up(world):
    world.repo.protect(pushers=("writer",))
    issue, pull = await in_review(world)
    await green(world, pull)
    await world.advance(HOUR + 60, step=False)
    assert issue.labels == STOPPED
    assert 'the rules of "main" restrict who may update it, and leave the App out' in said_on(issue)


@merging
async def test_a_review_that_a_person_asked_for_is_waited_for(either_world):
    world = either_world
    _, pull = await in_review(world)
    await pull.request_review("admin", by="writer")
    await green(world, pull)
    assert the_check(pull).title == "Waiting for admin to review it, as writer asked"

    await pull.review("APPROVED", by="admin")
    await noticed(world)
    assert pull.merged


@merging
async def test_an_assignee_or_a_rival_pull_request_holds_the_merge_while_it_lasts(world):
    issue, pull = await in_review(world)
    await issue.assign("admin")
    await green(world, pull)
    assert "assigned to `admin`" in the_check(pull).title

    await world.repo.commit({"mine.txt": "mine"}, branch="mine", start="main")
    rival = await world.repo.open_pull("mine", "My own way", f"Closes #{issue.number}")
    await issue.unassign("admin")
    await world.settle()
    assert "someone else's pull request" in the_check(pull).title

    await rival.close()
    await world.advance(60)
    assert pull.merged


@merging
async def test_a_pull_request_in_a_stack_is_left_to_a_person(world):
    _, pull = await in_review(world)
    await world.repo.commit({"top.txt": "top"}, branch="top", start=pull.head)
    await world.repo.stack(pull, await world.repo.open_pull("top", "On top", base=pull.head))
    await green(world, pull)
    assert the_check(pull).title == "Waiting for writer to merge it, since it is in a stack"
    assert not [call for call in world.github.calls if "/merge" in call.path]


@merging
@pytest.mark.parametrize(
    ("command", "held"),
    [
        ("rm tests/test_sum.py", ""),
        ("echo 'import sum' > tests/test_sum.py", ', where "test_sum" is removed or skipped'),
        (": > tests/test_sum.py", ', where "test_sum" is removed or skipped'),
        ("mv tests/test_sum.py tests/test_total.py", None),
        ("cp tests/test_sum.py tests/test_total.py; echo 'import sum' > tests/test_sum.py", None),
    ],
)
@pytest.mark.config(defaults={"setup": "", "verify": ""})
async def test_a_person_merges_work_that_deletes_a_test(world, command, held):
    await world.repo.commit({"tests/test_sum.py": "def test_sum():\n    assert 1 + 1 == 3\n"})
    world.model.script(Shell(command))
    _, pull = await in_review(world)
    await green(world, pull)
    assert pull.merged == (held is None)
    assert pull.merged or the_check(pull).title.endswith(f'protected_paths covers "tests/test_sum.py"{held}')


@merging
async def test_a_job_that_no_push_started_does_not_turn_the_base_red(world):
    _, first = await in_review(world)
    await green(world, first)
    await world.repo.check(
        first.merge_sha, "ci", "failure", workflow_run=WorkflowRun("nightly.yml", "schedule")
    )
    await world.repo.check(first.merge_sha, "update", "failure", workflow_run=WorkflowRun("deps", "dynamic"))
    _, second = await in_review(world, "Add the index")
    await green(world, second)
    assert second.merged


@merging
async def test_project_resume_lifts_the_stop_after_a_merge_turned_the_base_red(world):
    _, first = await in_review(world)
    await green(world, first)
    await world.repo.check(first.merge_sha, "deploy", "failure", workflow_run=WorkflowRun("cd.yml", "push"))
    _, second = await in_review(world, "Add the index")
    await green(world, second)
    assert (second.merged, "hostler project resume acme/app" in said_on(first)) == (False, True)

    resumed = await world.cli("project", "resume", "APP")
    await world.settle()
    assert (resumed.out, second.merged) == ('acme/app: Hostler merges into "main" again\n', True)

    again = await world.api.post("/api/projects/resume", json={"project": "acme/app"})
    assert again.json()["message"] == "acme/app: merging was not stopped"


async def test_the_label_goes_promptly_when_a_person_merges_with_few_requests_left(either_world):
    world = either_world
    issue, pull = await in_review(world)
    world.github.exhaust("acme", leave=150)
    await pull.comment("Looks right")
    await noticed(world)
    await pull.merge()
    await noticed(world)
    await noticed(world)
    assert (issue.state, issue.labels) == ("closed", set())


@merging
async def test_hostler_merges_with_few_requests_left(world):
    issue, pull = await in_review(world)
    await world.advance(900, step=False)
    world.github.exhaust("acme", leave=150)
    await green(world, pull)
    assert (pull.merged, issue.labels) == (True, set())


async def test_the_operator_is_needed_only_when_a_fault_of_github_lasts(world):
    def bad_gateway(call):
        raise Refused(502, "Bad Gateway")

    def waits():
        return [(view.why.code, view.why.ended_by) for view in world.dispatcher.landings.views().values()]

    await in_review(world)
    world.github.before("GET", "/reviews", bad_gateway, times=None)
    await world.advance(61, step=False)
    assert waits() == [("github_failing", "hostler")]

    await world.advance(700, step=False)
    assert waits() == [("github_failing", "operator")]
