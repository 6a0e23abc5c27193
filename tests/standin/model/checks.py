"""Check runs, their suites, and commit statuses."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.standin.model.accounts import Node
from tests.standin.refusal import Refused, invalid

PASSING = ("success", "neutral", "skipped")
RUN_ID_OFFSET = 10**10
"""Keeps a workflow run's id apart from its suite's, so that a client that mixes them up gets a 404."""


class WorkflowRun(NamedTuple):
    """Each has a suite of its own."""

    workflow: str = "ci.yml"
    event: str = "pull_request"
    number: int = 1


FIRST_RUN = WorkflowRun()


@dataclass(eq=False)
class CheckSuite(Node):
    repo: object = field(repr=False)
    id: int
    sha: str
    app: object = field(repr=False)
    created_at: int
    workflow_run: WorkflowRun
    runs: list = field(default_factory=list)
    workflow: object = field(default=None, repr=False)
    attempt: int = 1
    status_without_jobs: str = "queued"
    conclusion_without_jobs: str | None = None
    cancelled: bool = False
    prefix = "CS"

    @property
    def run_id(self):
        return self.id + RUN_ID_OFFSET

    @property
    def latest(self):
        return list({run.name: run for run in self.runs}.values())

    @property
    def status(self):
        if not self.runs:
            return "completed" if self.conclusion_without_jobs else self.status_without_jobs
        return "completed" if all(run.conclusion for run in self.latest) else "in_progress"

    @property
    def conclusion(self):
        if self.status != "completed":
            return None
        if not self.runs:
            return self.conclusion_without_jobs
        # A matrix that fails fast cancels its other jobs, and the run has failed all the same.
        unpassed = [run.conclusion for run in self.latest if run.conclusion not in PASSING]
        ranked = sorted(unpassed, key=lambda conclusion: conclusion == "cancelled")
        return "cancelled" if self.cancelled else next(iter(ranked), "success")


@dataclass(eq=False)
class CheckRun(Node):
    suite: CheckSuite = field(repr=False)
    id: int
    name: str
    started_at: int
    status: str = "queued"
    conclusion: str | None = None
    completed_at: int | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    external_id: str = ""
    details_url: str | None = None
    actions: list = field(default_factory=list)
    annotations: list = field(default_factory=list)
    log: str | None = field(default="", repr=False)
    attempt: int = 1
    prefix = "CR"

    @property
    def repo(self):
        return self.suite.repo

    @property
    def app(self):
        return self.suite.app

    @property
    def url(self):
        return f"{self.repo.url}/runs/{self.id}"

    @property
    def verdict(self):
        if self.conclusion is None:
            return "pending"
        return "success" if self.conclusion in PASSING else "failure"

    def update(self, fields):
        """Take the fields of a REST request."""
        output = fields.get("output", {})
        if len(output.get("summary", "").encode()) > 65_535:
            raise invalid("CheckRun", "summary", "summary exceeds a maximum bytesize of 65535")
        if fields.get("status") == "completed" and not fields.get("conclusion", self.conclusion):
            raise invalid("CheckRun", "conclusion", "conclusion is required when the status is completed")
        before, is_new = self.conclusion, self not in self.suite.runs
        for key in fields.keys() & {"name", "status", "conclusion", "external_id", "details_url", "actions"}:
            setattr(self, key, fields[key])
        for key in output.keys() & {"title", "summary", "text"}:
            setattr(self, key, output[key])
        self.annotations = self.annotations + output.get("annotations", [])
        if self.conclusion:
            self.status, self.completed_at = "completed", self.repo.github.now()
        if is_new:
            self.suite.runs.append(self.repo.github.register(self))
            self.repo.emit("check_run", "created", self.app.login, check_run=self)
        if self.conclusion != before:
            self.repo.emit("check_run", "completed", self.app.login, check_run=self)
            if self.suite.status == "completed":
                self.repo.emit("check_suite", "completed", self.app.login, check_suite=self.suite)
        return self

    async def click(self, identifier, by="writer"):
        self.repo.require(by, "write")
        if self.status != "completed" or all(action["identifier"] != identifier for action in self.actions):
            raise Refused(404, f"The check {self.name} shows no button {identifier!r}")
        clicked = {"identifier": identifier}
        self.repo.emit("check_run", "requested_action", by, check_run=self, requested_action=clicked)

    async def rerequest(self, by="writer"):
        self.repo.require(by, "write")
        if self.app is self.repo.github.app:
            self.repo.emit("check_run", "rerequested", by, check_run=self)


@dataclass(eq=False)
class Status(Node):
    repo: object = field(repr=False)
    id: int
    sha: str
    name: str
    state: str
    description: str | None
    target_url: str | None
    creator: str
    created_at: int
    prefix = "SC"

    @property
    def verdict(self):
        return "failure" if self.state == "error" else self.state


def overall(reports):
    verdicts = {report.verdict for report in reports}
    return next((verdict for verdict in ("failure", "pending", "success") if verdict in verdicts), None)


class Checks:
    def __init__(self):
        self.suites, self.statuses = {}, {}

    def suite(self, sha, app, workflow_run=FIRST_RUN):
        if self.bare.commit(sha) is None:
            raise Refused(422, f"No commit found for SHA: {sha}")
        suites = self.suites.setdefault(sha, {})
        if (app, workflow_run) not in suites:
            suites[app, workflow_run] = self.github.register(
                CheckSuite(self, self.github.new_id(), sha, app, self.github.now(), workflow_run)
            )
        return suites[app, workflow_run]

    def request_suite(self, sha, by):
        """Every push gives an App that may write checks an empty suite, which stays queued."""
        app = self.github.app
        if self.installation and (app, FIRST_RUN) not in self.suites.get(sha, {}):
            self.emit("check_suite", "requested", by, check_suite=self.suite(sha, app))

    def checks(self, sha):
        """Every run on a commit, the superseded ones included, oldest first."""
        runs = (run for suite in self.suites.get(sha, {}).values() for run in suite.runs)
        return sorted(runs, key=lambda run: run.id)

    def latest_checks(self, sha):
        return [run for suite in self.suites.get(sha, {}).values() for run in suite.latest]

    def latest_statuses(self, sha):
        return list({status.name: status for status in self.statuses.get(sha, ())}.values())

    def reports(self, sha):
        return [*self.latest_checks(sha), *self.latest_statuses(sha)]

    def new_check(self, sha, app, name, workflow_run=FIRST_RUN):
        suite = self.suite(sha, app, workflow_run)
        return CheckRun(suite, self.github.new_id(), name, self.github.now(), attempt=suite.attempt)

    async def status(self, sha, context, state="success", description="", target_url=None, by="writer"):
        self.require(by, "write")
        if self.bare.commit(sha) is None:
            raise Refused(422, f"No commit found for SHA: {sha}")
        github = self.github
        status = Status(self, github.new_id(), sha, context, state, description, target_url, by, github.now())
        self.statuses.setdefault(sha, []).append(status)
        self.emit("status", None, by, status=status)
        return status
