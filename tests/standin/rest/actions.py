"""GitHub Actions: workflow runs, their jobs and logs, and reruns."""

from tests.standin.model.checks import RUN_ID_OFFSET, CheckRun, CheckSuite
from tests.standin.refusal import Refused, found, not_found
from tests.standin.shapes import commits
from tests.standin.web.exchange import Reply, created
from tests.standin.web.pages import issue_code
from tests.standin.web.routes import route

READ, WRITE = "actions:read", "actions:write"


@route("GET ~/actions/runs", READ)
async def workflow_runs(request):
    repo, query = request.repo, request.query
    shas = [query["head_sha"]] if "head_sha" in query else repo.suites
    suites = sorted((suite for sha in shas for suite in repo.workflow_runs(sha)), key=lambda suite: -suite.id)
    runs = [
        run
        for run in map(commits.workflow_run, suites)
        if query.get("event", run["event"]) == run["event"]
        and query.get("branch", run["head_branch"]) == run["head_branch"]
        and query.get("status", run["status"]) in (run["status"], run["conclusion"])
        and request.number("check_suite_id", run["check_suite_id"]) == run["check_suite_id"]
    ]
    return request.page(runs, key="workflow_runs")


def suite_of(request):
    suite = request.node(CheckSuite, request["run_id"] - RUN_ID_OFFSET)
    return found(suite if suite.app is request.github.actions else None)


def job_of(request):
    run = request.node(CheckRun, request["job_id"])
    return found(run if run.app is request.github.actions else None)


@route("GET ~/actions/runs/{run_id}", READ)
async def workflow_run(request):
    return commits.workflow_run(suite_of(request))


@route("GET ~/actions/runs/{run_id}/jobs", READ)
async def jobs(request):
    suite = suite_of(request)
    listed = suite.runs if request.query.get("filter") == "all" else suite.latest
    return request.page(listed, commits.job, key="jobs")


@route("GET ~/actions/jobs/{job_id}", READ)
async def job(request):
    return commits.job(job_of(request))


@route("POST ~/actions/jobs/{job_id}/rerun", WRITE)
async def rerun_job(request):
    await request.repo.rerun(job_of(request), by=request.by)
    return created({})


@route("POST ~/actions/runs/{run_id}/rerun", WRITE)
async def rerun_workflow(request):
    await request.repo.rerun(*suite_of(request).latest, by=request.by)
    return created({})


@route("POST ~/actions/runs/{run_id}/rerun-failed-jobs", WRITE)
async def rerun_failed_jobs(request):
    await request.repo.rerun_failed(suite_of(request), request.by)
    return created({})


@route("GET ~/actions/jobs/{job_id}/logs", READ)
async def job_log(request):
    job = job_of(request)
    if job.log is None or not job.conclusion:
        raise not_found()
    code = issue_code(request.github, "log", 60, job.log)
    return Reply.redirect(f"{request.github.url}/_logs/job-logs.txt", sig=code)


@route("GET /_logs/job-logs.txt", family="page")
async def stored_log(request):
    """Stands for the storage host that GitHub redirects to, which must not be sent a token."""
    expires_at, text = request.github.codes.get(("log", request.query.get("sig")), (0, None))
    if "authorization" in request.headers:
        request.github.complain("a job's log", ["the App's token was sent on to the storage host"])
    if "authorization" in request.headers or expires_at <= request.github.now():
        raise Refused(403, "Server failed to authenticate the request.")
    return Reply.raw(text, "text/plain")
