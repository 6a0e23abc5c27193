"""A commit's checks, whether Check runs or statuses, and posting a Check run."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any, NamedTuple

from frontier.github.budget import Urgency
from frontier.github.errors import Forbidden, GitHubError, NotFound
from frontier.github.repository import Repository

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
    """It is from GitHub Actions."""
    suite: int | None = None


def _run(data: Any) -> Check:
    app, output = data["app"] or {}, data["output"]
    result = RESULTS.get(data["conclusion"] if data["status"] == "completed" else None, Result.STALLED)
    said = "\n".join(filter(None, (output["title"], output["summary"], output["text"])))
    summary = said[:SUMMARY_CHARACTERS] if result is Result.RED else ""
    by_actions, suite = app.get("slug") == "github-actions", data["check_suite"] or {}
    return Check(data["id"], data["name"], result, app.get("id"), summary, by_actions, suite.get("id"))


def _trigger(data: Any) -> tuple[int | None, tuple[int, str]]:
    return data.get("check_suite_id"), (data["workflow_id"], data["event"])


def _status(data: Any) -> Check:
    return Check(data["id"], data["context"], RESULTS[data["state"]], summary=data["description"] or "")


async def read(repo: Repository, sha: str) -> tuple[Check, ...]:
    runs, statuses = await asyncio.gather(
        repo.all(f"/commits/{sha}/check-runs", _run, "check_runs"),
        repo.all(f"/commits/{sha}/status", _status, "statuses"),
    )
    # A workflow that starts twice cancels its first run, which stays in the list.
    newest = {(run.app, run.name): run for run in sorted(runs)}
    kept = (run for run in runs if run.result is not Result.STALLED or newest[run.app, run.name] is run)
    overruled = await _overruled(repo, sha, runs)
    return (*(run for run in kept if run.id not in overruled), *statuses)


async def _overruled(repo: Repository, sha: str, runs: tuple[Check, ...]) -> set[int]:
    """A red job stays in the list when its workflow runs again on the commit, as after a title is edited.

    Other workflows and other events may have a job of the same name, and say nothing about this one.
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
    """The end of a failed job's log, or nothing where it has expired or may not be read."""
    if check.has_log:
        with suppress(GitHubError):
            path = f"{repo.path}/actions/jobs/{check.id}/logs"
            return await repo.client.download(path, urgency=Urgency.PICK, limit=LOG_BYTES)
    return ""


async def post(repo: Repository, sha: str, existing: int | None, fields: Mapping[str, object]) -> int:
    if existing:
        await repo.write("PATCH", f"/check-runs/{existing}", fields)
        return existing
    return int(
        (await repo.write("POST", "/check-runs", {**fields, "head_sha": sha}, creates=True)).data["id"]
    )
