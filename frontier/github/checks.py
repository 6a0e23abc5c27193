"""Reading a commit's checks (check runs and commit statuses), and posting a check run."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from frontier.github.budget import Urgency
from frontier.github.errors import Forbidden, GitHubError, NotFound
from frontier.github.repository import Repository

if TYPE_CHECKING:
    from githubkit_schemas.v2026_03_10 import types

LOG_BYTES = 256_000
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


class Check(NamedTuple):
    id: int
    name: str
    result: Result
    app: int | None = None
    summary: str = ""
    has_log: bool = False
    """True for a job of GitHub Actions."""
    suite: int | None = None


def _run(data: "types.CheckRunTypeForResponse") -> Check:
    app, output, suite = data["app"], data["output"], data["check_suite"]
    result = RESULTS.get(data["conclusion"] if data["status"] == "completed" else None, Result.STALLED)
    said = "\n".join(filter(None, (output["title"], output["summary"], output["text"])))
    summary = said[:SUMMARY_CHARACTERS] if result is Result.RED else ""
    by_actions = app is not None and app.get("slug") == "github-actions"
    app_id, suite_id = app["id"] if app else None, suite["id"] if suite else None
    return Check(data["id"], data["name"], result, app_id, summary, by_actions, suite_id)


def _trigger(data: "types.WorkflowRunTypeForResponse") -> tuple[int | None, tuple[int, str]]:
    return data.get("check_suite_id"), (data["workflow_id"], data["event"])


def _status(data: "types.SimpleCommitStatusTypeForResponse") -> Check:
    return Check(data["id"], data["context"], RESULTS[data["state"]], summary=data["description"] or "")


async def read(repo: Repository, sha: str) -> tuple[Check, ...]:
    """Read the checks that count for a commit, without those that a later run has replaced."""
    runs, statuses = await asyncio.gather(
        repo.all(f"/commits/{sha}/check-runs", _run, "check_runs"),
        repo.all(f"/commits/{sha}/status", _status, "statuses"),
    )
    # A workflow that starts twice cancels its first run, which stays in the list.
    newest = {(run.app, run.name): run for run in sorted(runs)}
    kept = (run for run in runs if run.result is not Result.STALLED or newest[run.app, run.name] is run)
    superseded = await _superseded(repo, sha, runs)
    return (*(run for run in kept if run.id not in superseded), *statuses)


async def _superseded(repo: Repository, sha: str, runs: tuple[Check, ...]) -> set[int]:
    """Find red jobs that a later run of the same workflow and event has replaced.

    GitHub keeps listing them, as after a title is edited. A job of the same name from another workflow or
    event replaces nothing.
    """
    pairs = [
        (red, later)
        for red in runs
        if red.has_log and red.result is Result.RED
        for later in runs
        if later.name == red.name
        and later.id > red.id
        and later.suite != red.suite
        and later.result not in (Result.SKIPPED, Result.STALLED)
    ]
    if not pairs:
        return set()
    try:
        triggers = dict(await repo.all(f"/actions/runs?head_sha={sha}", _trigger, "workflow_runs"))
    except (Forbidden, NotFound):
        return set()
    return {
        red.id
        for red, later in pairs
        if red.suite in triggers and triggers[red.suite] == triggers.get(later.suite)
    }


async def log(repo: Repository, check: Check) -> str:
    """Download the end of a job's log. Empty if the log has expired or may not be read."""
    if check.has_log:
        with suppress(GitHubError):
            path = f"{repo.path}/actions/jobs/{check.id}/logs"
            return await repo.client.download(path, urgency=Urgency.PICK, limit=LOG_BYTES)
    return ""


async def post(repo: Repository, sha: str, existing: int | None, fields: Mapping[str, Any]) -> int:
    """Create a check run, or update the one with the id `existing`. Returns its id."""
    checks = repo.api.rest.checks
    if existing:
        await checks.async_update(repo.owner, repo.name, existing, **fields)
        return existing
    return int((await checks.async_create(repo.owner, repo.name, head_sha=sha, **fields)).json()["id"])
