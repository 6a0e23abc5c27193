"""A commit's checks (check runs and commit statuses): reading, rerunning and posting them."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from frontier.github.budget import Urgency
from frontier.github.errors import Forbidden, Gone, NotFound
from frontier.github.repository import PAGE, Repository

if TYPE_CHECKING:
    from githubkit_schemas.v2026_03_10 import types

LOG_BYTES = 8_000_000
SUMMARY_CHARACTERS = 2000


class Result(StrEnum):
    PASSED = "passed"
    SKIPPED = "skipped"
    PENDING = "pending"
    RED = "red"
    STALLED = "stalled"
    """Cancelled, or waiting for someone to allow it: no change to the code would help."""


RESULTS = {
    "success": Result.PASSED,
    "neutral": Result.SKIPPED,
    "skipped": Result.SKIPPED,
    None: Result.PENDING,
    "pending": Result.PENDING,
    "failure": Result.RED,
    "error": Result.RED,
    "timed_out": Result.RED,
}
STALLS = {
    "cancelled": "was cancelled",
    "action_required": "waits for someone to allow it",
    "stale": "went stale",
}
# GitHub attaches scheduled jobs, Dependabot's and those that a comment starts to a branch's tip as well.
PUSH_EVENTS = ("push", "pull_request", "pull_request_target")


class Workflow(NamedTuple):
    """One run of a workflow of GitHub Actions."""

    id: int
    name: str
    suite: int | None
    trigger: tuple[int, str]
    """The workflow's id, and the event that started it."""
    conclusion: str | None
    """None until the run has finished."""


class Check(NamedTuple):
    id: int
    name: str
    result: Result
    app: int | None = None
    summary: str = ""
    has_log: bool = False
    """True for a job of GitHub Actions."""
    suite: int | None = None
    annotations: int = 0
    stall: str = ""
    """Why it is stalled, such as "was cancelled"."""
    workflow: Workflow | None = None

    @property
    def from_a_push(self) -> bool:
        """Other Apps do not say what started a check, so theirs are taken to be."""
        return self.workflow is None or self.workflow.trigger[1] in PUSH_EVENTS


class Annotation(NamedTuple):
    path: str
    line: int
    level: str | None
    text: str


def _run(data: "types.CheckRunTypeForResponse") -> Check:
    app, output, suite = data["app"], data["output"], data["check_suite"]
    conclusion = data["conclusion"] if data["status"] == "completed" else None
    result = RESULTS.get(conclusion, Result.STALLED)
    said = "\n".join(filter(None, (output["title"], output["summary"], output["text"])))
    return Check(
        id=data["id"],
        name=data["name"],
        result=result,
        app=app["id"] if app else None,
        summary=said[:SUMMARY_CHARACTERS] if result is Result.RED else "",
        has_log=app is not None and app.get("slug") == "github-actions",
        suite=suite["id"] if suite else None,
        annotations=output["annotations_count"],
        stall=_stall(conclusion) if result is Result.STALLED else "",
    )


def _stall(conclusion: str | None) -> str:
    return STALLS.get(conclusion or "", "could not start")


def _workflow(data: "types.WorkflowRunTypeForResponse") -> Workflow:
    return Workflow(
        id=data["id"],
        name=data.get("name") or data["path"],
        suite=data.get("check_suite_id"),
        trigger=(data["workflow_id"], data["event"]),
        conclusion=data["conclusion"] if data["status"] == "completed" else None,
    )


def _status(data: "types.SimpleCommitStatusTypeForResponse") -> Check:
    return Check(data["id"], data["context"], RESULTS[data["state"]], summary=data["description"] or "")


def _annotation(data: "types.CheckAnnotationTypeForResponse") -> Annotation:
    text = "\n".join(filter(None, (data["title"], data["message"])))
    return Annotation(data["path"], data["start_line"], data["annotation_level"], text)


async def listed(repo: Repository, sha: str) -> tuple[Check, ...]:
    """Read a commit's check runs and statuses as GitHub lists them, replaced ones too."""
    runs, statuses = await asyncio.gather(
        repo.all(f"/commits/{sha}/check-runs", _run, "check_runs"),
        repo.all(f"/commits/{sha}/status", _status, "statuses"),
    )
    return (*runs, *statuses)


async def read(repo: Repository, sha: str) -> tuple[Check, ...]:
    """Read the checks that count for a commit."""
    return current(*await asyncio.gather(listed(repo, sha), _workflows(repo, sha)))


async def _workflows(repo: Repository, sha: str) -> tuple[Workflow, ...]:
    try:
        return await repo.all(f"/actions/runs?head_sha={sha}", _workflow, "workflow_runs")
    except (Forbidden, NotFound):  # Actions is turned off, or the App may not read it
        return ()


def current(checks: Sequence[Check], workflows: Sequence[Workflow]) -> tuple[Check, ...]:
    """Leave out what a later run has replaced, and add the workflows whose jobs are yet to come."""
    by_suite = {workflow.suite: workflow for workflow in workflows if workflow.suite}
    checks = [check._replace(workflow=by_suite.get(check.suite or 0)) for check in checks]
    # A workflow that starts twice cancels its first run, which stays in the list.
    newest = {(check.app, check.name): check.id for check in sorted(checks, key=lambda check: check.id)}
    kept = [
        _unless_cancelled(check)
        for check in checks
        if not _is_replaced(check, checks, workflows)
        and (check.result is not Result.STALLED or newest[check.app, check.name] == check.id)
    ]
    return (*kept, *_jobs_to_come(checks, workflows))


def _later_runs(workflow: Workflow, workflows: Sequence[Workflow]) -> list[Workflow]:
    return [each for each in workflows if each.trigger == workflow.trigger and each.id > workflow.id]


def _is_replaced(job: Check, checks: Sequence[Check], workflows: Sequence[Workflow]) -> bool:
    """Whether the same workflow runs it again for the same event, as after a title is edited."""
    if not job.workflow or job.result not in (Result.RED, Result.STALLED):
        return False
    if not (later := _later_runs(job.workflow, workflows)):
        return False
    # Jobs of a matrix that are cancelled early keep a name that no later job has.
    if job.result is Result.STALLED and any(each.conclusion == "success" for each in later):
        return True
    return any(each.conclusion is None for each in later) or _ran_again(job, checks, later)


def _ran_again(job: Check, checks: Sequence[Check], later: Sequence[Workflow]) -> bool:
    return any(
        each.name == job.name and each.workflow in later and each.result in (Result.PASSED, Result.RED)
        for each in checks
    )


def _unless_cancelled(check: Check) -> Check:
    """A job that sums up the others fails when its run is cancelled, which says nothing of the code."""
    if check.result is Result.RED and check.workflow and check.workflow.conclusion == "cancelled":
        return check._replace(result=Result.STALLED, stall=STALLS["cancelled"])
    return check


def _jobs_to_come(checks: Sequence[Check], workflows: Sequence[Workflow]) -> Iterator[Check]:
    """A check under the workflow's own name, for a run that waits for a runner or ended before any job."""
    for workflow in workflows:
        results = {check.result for check in checks if check.workflow == workflow}
        ended_well = RESULTS.get(workflow.conclusion) in (Result.PASSED, Result.SKIPPED)
        if workflow.conclusion is None and Result.PENDING not in results:
            yield Check(workflow.id, workflow.name, Result.PENDING, workflow=workflow)
        elif not (results or ended_well or _later_runs(workflow, workflows)):
            stall = _stall(workflow.conclusion)
            yield Check(workflow.id, workflow.name, Result.STALLED, stall=stall, workflow=workflow)


async def log(repo: Repository, job: Check) -> str | None:
    """Download a job's log, or the end of a very long one. None if it has none."""
    try:
        path = f"{repo.path}/actions/jobs/{job.id}/logs"
        return await repo.client.download(path, urgency=Urgency.PICK, limit=LOG_BYTES)
    except (NotFound, Gone):
        return None


async def annotations(repo: Repository, check: Check) -> tuple[Annotation, ...]:
    """Read a check run's first hundred annotations."""
    if not check.annotations:
        return ()
    path = f"/check-runs/{check.id}/annotations?per_page={PAGE}"
    return await repo.get(path, lambda page: tuple(map(_annotation, page)))


async def rerun(repo: Repository, workflow: Workflow) -> None:
    """Run a finished workflow's failed jobs again, with those that were cancelled or skipped for them."""
    await repo.api.rest.actions.async_re_run_workflow_failed_jobs(repo.owner, repo.name, workflow.id)


async def post(repo: Repository, sha: str, existing: int | None, fields: Mapping[str, Any]) -> int:
    """Create a check run, or update the one with the id `existing`. Returns its id."""
    checks = repo.api.rest.checks
    if existing:
        await checks.async_update(repo.owner, repo.name, existing, **fields)
        return existing
    return int((await checks.async_create(repo.owner, repo.name, head_sha=sha, **fields)).json()["id"])
