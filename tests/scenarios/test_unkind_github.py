"""GitHub as others have found it: seconds behind itself, short of breath, and wrong about why it refuses."""

import pytest

from tests.scenarios.frontier.stories import approval, labels_only
from tests.scenarios.landing.stories import IN_REVIEW, in_review, merging, repairs
from tests.standin import Faults, Refused
from tests.standin.model.checks import WorkflowRun
from tests.world import READY


@pytest.fixture
async def lagging(world):
    await world.advance(10)
    world.github.faults.lag_s = 3
    return world


async def test_a_label_leads_to_a_review_though_each_step_shows_late(lagging):
    issue = await lagging.open_issue()
    await lagging.advance(10)
    await issue.label(READY)
    await lagging.settle()
    assert issue.labels == IN_REVIEW
    assert issue.pull_request.requested_reviewers == ["writer"]


@labels_only
async def test_a_label_that_a_person_removed_is_not_put_back_while_its_event_is_late(world):
    issue = await world.approve()
    await world.advance(10)
    world.github.faults.lag_s = 3
    await issue.unlabel(READY)
    await world.settle()
    assert (issue.labels, approval(world, issue)) == (set(), None)


@labels_only
async def test_an_event_that_is_minutes_late_is_found_by_the_audit(world):
    issue = await world.open_issue()
    await world.advance(400, step=False)
    world.github.faults.lag_s = 300
    await issue.label(READY)
    await world.advance(130)
    assert approval(world, issue) is None
    world.github.faults = Faults()
    await world.advance(3600, step=False)
    assert approval(world, issue).by == "writer"


@labels_only
async def test_a_command_that_shows_late_is_not_taken_for_a_deleted_one(lagging):
    issue = await lagging.open_issue()
    await lagging.advance(10)
    await issue.comment("/hold")
    await lagging.settle()
    assert issue.labels == {"agent-hold"}


async def test_task_run_waits_until_its_own_issue_shows(lagging):
    result = await lagging.cli("task", "run", "Add the table", "--repo", "acme/app")
    await lagging.settle()
    assert (result.code, [issue.labels for issue in lagging.repo.issues]) == (0, [IN_REVIEW])


@labels_only
async def test_a_query_over_the_resource_limits_is_halved_until_it_fits(stopped_world):
    world = stopped_world
    world.repo.seed(7, labels=lambda n: [READY])
    world.github.faults.max_nodes = 1000
    await world.start()
    assert [approval(world, issue).by for issue in world.repo.issues] == ["writer"] * 7


async def test_no_label_is_offered_to_a_repository_until_its_issues_are_turned_on(stopped_world):
    world = stopped_world
    world.repo.has_issues = False
    await world.start()
    assert world.logged("write to GitHub put off") == []
    world.repo.has_issues = True
    await world.advance(120)
    assert READY in world.repo.labels


@pytest.mark.parametrize(
    "reason",
    [
        "Unable to determine if workflow can be created due to timeout; `workflows` scope may be required.",
        "Internal Server Error",
    ],
)
async def test_a_push_that_github_fumbles_is_made_again(world, reason):
    world.github.faults.refuse_pushes = reason
    issue = await world.approve()
    await world.settle()
    assert issue.labels == {"agent-in-progress"}
    world.github.faults = Faults()
    await world.advance(60)
    assert (issue.labels, len(world.model.prompts)) == (IN_REVIEW, 1)


async def test_work_is_delivered_though_branch_protection_may_not_be_read(world):
    def forbid(_):
        raise Refused(403, "Resource not accessible by integration")

    hook = world.github.before("POST", "refUpdateRule", forbid, times=None)
    await in_review(world)
    assert hook.fired


@merging
@pytest.mark.parametrize(
    ("later", "conclusion", "overruled"),
    [
        (WorkflowRun(number=2), "success", True),
        (WorkflowRun(number=2), "skipped", False),
        (WorkflowRun(event="push"), "success", False),
        (WorkflowRun(workflow="docs.yml"), "success", False),
    ],
)
async def test_only_a_later_run_of_the_same_workflow_overrules_a_red_job(world, later, conclusion, overruled):
    issue, pull = await in_review(world)
    await world.stop()
    await pull.check("ci", "failure")
    await pull.check("ci", conclusion, workflow_run=later)
    await world.start()
    assert (pull.merged, len(repairs(world, issue))) == (overruled, 0 if overruled else 1)


@merging
async def test_a_pull_request_that_shows_late_in_the_merge_queue_is_not_taken_for_dropped(lagging):
    lagging.repo.protect(merge_queue=True)
    issue, pull = await in_review(lagging)
    await pull.check("ci")
    await lagging.settle()
    await pull.edit(title="Add the table and its index")
    await lagging.settle()
    assert (pull.queued, issue.labels) == (True, IN_REVIEW)


@labels_only
async def test_an_issue_is_opened_once_though_githubs_filter_finds_no_bot(world):
    for _ in range(2):
        await world.dispatcher.frontier.open_issue("acme/app", "Update dependencies", "", "deps-1")
    assert len(world.repo.issues) == 1
