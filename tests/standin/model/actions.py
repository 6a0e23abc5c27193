"""GitHub Actions: workflows and what triggers them, their runs and jobs, and reruns."""

import fnmatch
import re
from collections.abc import Callable
from dataclasses import dataclass

from tests.standin.model.checks import FIRST_RUN, PASSING, WorkflowRun
from tests.standin.refusal import Refused

SKIPS_CI = re.compile(r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]")
ERROR_LINE = re.compile(r"##\[error\](.*)")
UNPAID = "The job was not started because the account's spending limit needs to be increased."


@dataclass
class Workflow:
    file: str
    events: tuple
    branches: tuple
    jobs: dict[str, Callable]
    runs: int = 0

    def matches(self, event, branch):
        return event in self.events and any(fnmatch.fnmatchcase(branch, each) for each in self.branches)


def annotation(path, line, message, level="failure"):
    return {"path": path, "start_line": line, "end_line": line, "annotation_level": level, "message": message}


class Actions:
    def __init__(self):
        self.workflows = []
        self.reruns = []
        """The jobs that were asked to run again, by anyone."""

    def add_workflow(self, file="ci.yml", jobs=None, events=("pull_request", "push"), branches=("*",)):
        """Add a workflow that pushes and pull requests trigger. `branches` is for a pull request's base.

        `jobs` maps a name to a function of the commit's sha. That returns a conclusion, None to stay in
        progress, or (conclusion, log). With no jobs, each run waits until a test calls `check`.
        """
        self.workflows.append(Workflow(file, events, branches, jobs or {}))

    def trigger_workflows(self, event, branch, sha):
        for workflow in self.workflows:
            if workflow.matches(event, branch) and not SKIPS_CI.search(self.bare.commit(sha).message):
                workflow.runs += 1
                suite = self.suite(sha, self.github.actions, WorkflowRun(workflow.file, event, workflow.runs))
                suite.workflow = workflow
                self._run_jobs(suite, list(workflow.jobs))

    def _run_jobs(self, suite, names):
        """Queue the jobs, and end those that the workflow has a function for."""
        for name in names:
            self.new_check(suite.sha, suite.app, name, suite.workflow_run).update({})
        for name in names:
            if job := suite.workflow and suite.workflow.jobs.get(name):
                result = job(suite.sha)
                self._report(suite, name, *(result if isinstance(result, tuple) else (result, "")))

    def workflow_runs(self, sha):
        """The suites of GitHub Actions on a commit, oldest first."""
        return [suite for suite in self.suites.get(sha, {}).values() if suite.app is self.github.actions]

    async def queue_workflow(self, sha, workflow_run=FIRST_RUN, status="queued"):
        """Start a run that has no jobs yet: "queued" for a runner, or "pending" on a concurrency group."""
        suite = self.suite(sha, self.github.actions, workflow_run)
        suite.status_without_jobs = status
        return suite

    async def idle_suite(self, sha, app="deployer"):
        """Add another App's suite, which has no check runs and stays queued for ever."""
        return self.suite(sha, self.github.add_app(app))

    async def check(
        self, sha, name, conclusion="success", log="", summary="", workflow_run=None, annotations=(), app=None
    ):
        """Report a job of GitHub Actions, or a check run of the App named `app`.

        With no conclusion it is in progress. `log=None` is a job with no log. Each annotation is
        (path, line, message). Without `workflow_run`, a triggered workflow's run takes it, if there is one.
        """
        triggered = (suite.workflow_run for suite in reversed(self.workflow_runs(sha)) if suite.workflow)
        if app:
            suite = self.suite(sha, self.github.add_app(app))
        else:
            suite = self.suite(sha, self.github.actions, workflow_run or next(triggered, FIRST_RUN))
        return self._report(suite, name, conclusion, log, summary, annotations)

    async def refuse_job(self, sha, name, reason=UNPAID, workflow_run=None):
        """Fail a job that never started. It has no log and no steps, and only an annotation says why."""
        notes = [(".github", 1, reason)]
        return await self.check(sha, name, "failure", None, workflow_run=workflow_run, annotations=notes)

    def _report(self, suite, name, conclusion, log, summary="", annotations=()):
        unfinished = (run for run in suite.runs if run.name == name and not run.conclusion)
        run = next(unfinished, None) or self.new_check(suite.sha, suite.app, name, suite.workflow_run)
        run.log = log
        notes = [annotation(*each) for each in annotations]
        fields = {"conclusion": conclusion} if conclusion else {"status": "in_progress"}
        if suite.app is self.github.actions:
            # The runner also files each error of the log as an annotation, under this path.
            lines = enumerate((log or "").splitlines(), 1)
            errors = ((number, ERROR_LINE.search(line)) for number, line in lines)
            notes += [annotation(".github", number, error[1]) for number, error in errors if error][:10]
            fields["details_url"] = f"{self.url}/actions/runs/{suite.run_id}/job/{run.id}"
        output = {"title": name, "summary": summary} if summary else {}
        return run.update(fields | {"output": output | {"annotations": notes}})

    async def rerun(self, *jobs, by="writer"):
        """Start a new attempt at these jobs of one workflow run. Each gets a new id, and is queued."""
        self.require(by, "write")
        if not jobs:
            raise Refused(403, "This workflow run cannot be retried")
        suite = jobs[0].suite
        if suite.status != "completed":
            raise Refused(403, "The workflow run containing this job is already running")
        if any(job not in suite.latest for job in jobs):
            raise Refused(403, "Only jobs from the current attempt can be re-run")
        suite.attempt += 1
        suite.cancelled = False
        self.reruns += jobs
        self._run_jobs(suite, [job.name for job in jobs])

    async def rerun_failed(self, suite, by="writer"):
        await self.rerun(*(job for job in suite.latest if job.conclusion not in PASSING), by=by)

    async def end_workflow(self, suite, conclusion="cancelled"):
        """End a run early. One with no jobs may also end as "startup_failure" or "action_required"."""
        if suite.status == "completed":
            raise Refused(409, "Cannot cancel a workflow run that is completed.")
        suite.cancelled = conclusion == "cancelled"
        if not suite.runs:
            suite.conclusion_without_jobs = conclusion
            self.emit("check_suite", "completed", suite.app.login, check_suite=suite)
        for job in suite.latest:
            if not job.conclusion:
                job.update({"conclusion": conclusion})
