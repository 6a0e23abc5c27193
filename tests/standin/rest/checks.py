"""Check runs and suites, and commit statuses."""

from tests.standin.model.checks import CheckRun, CheckSuite, overall
from tests.standin.refusal import Refused
from tests.standin.rest.commits import commit_at
from tests.standin.web.exchange import created
from tests.standin.web.routes import route


def require_app(request):
    if request.access.kind != "installation":
        raise Refused(403, "You must authenticate via a GitHub App.")
    request.repo.require(request.by, "write")


@route("POST ~/check-runs", "checks:write")
async def create_run(request):
    require_app(request)
    body = request.body
    return created(request.repo.new_check(body["head_sha"], request.github.app, body["name"]).update(body))


@route("GET ~/check-runs/{check_run_id}", "checks:read")
async def get_run(request):
    return request.node(CheckRun, request["check_run_id"])


@route("PATCH ~/check-runs/{check_run_id}", "checks:write")
async def update_run(request):
    require_app(request)
    run = await get_run(request)
    if run.app is not request.github.app:
        raise Refused(
            403, f"Invalid app_id `{request.github.app.id}` - check run can only be modified by its App"
        )
    return run.update(request.body)


@route("GET ~/check-runs/{check_run_id}/annotations", "checks:read")
async def annotations(request):
    run = await get_run(request)
    unsaid = dict.fromkeys(["start_column", "end_column", "title", "raw_details"]) | {"blob_href": run.url}
    return request.page(run.annotations, lambda annotation: unsaid | annotation)


def runs_page(request, suites):
    query = request.query
    runs = [run for suite in suites for run in (suite.runs if query.get("filter") == "all" else suite.latest)]
    runs = [run for run in runs if query.get("check_name", run.name) == run.name]
    runs = [run for run in runs if query.get("status", run.status) == run.status]
    return request.page(sorted(runs, key=lambda run: -run.id), key="check_runs")


def suites_at(request):
    suites = request.repo.suites.get(commit_at(request, request["ref"]).sha, {}).values()
    return [suite for suite in suites if request.number("app_id", suite.app.id) == suite.app.id]


@route("GET ~/commits/{ref}/check-runs", "checks:read")
async def commit_runs(request):
    return runs_page(request, suites_at(request))


@route("GET ~/commits/{ref}/check-suites", "checks:read")
async def commit_suites(request):
    return request.page(suites_at(request), key="check_suites")


@route("GET ~/check-suites/{check_suite_id}", "checks:read")
async def get_suite(request):
    return request.node(CheckSuite, request["check_suite_id"])


@route("GET ~/check-suites/{check_suite_id}/check-runs", "checks:read")
async def suite_runs(request):
    return runs_page(request, [await get_suite(request)])


@route("POST ~/statuses/{sha}", "statuses:write")
async def create_status(request):
    body = request.body
    said = body.get("context", "default"), body["state"], body.get("description"), body.get("target_url")
    return created(await request.repo.status(request["sha"], *said, by=request.by))


@route("GET ~/commits/{ref}/statuses", "statuses:read")
async def statuses(request):
    return request.page(reversed(request.repo.statuses.get(commit_at(request, request["ref"]).sha, [])))


@route("GET ~/commits/{ref}/status", "statuses:read")
async def combined_status(request):
    """Check runs do not count here, and no status at all is "pending"."""
    repo, sha = request.repo, commit_at(request, request["ref"]).sha
    latest, url = repo.latest_statuses(sha), f"{repo.api_url}/commits/{sha}"
    about = {"sha": sha, "repository": repo, "commit_url": url, "url": f"{url}/status"}
    return request.page(latest, key="statuses", state=overall(latest) or "pending", **about)
