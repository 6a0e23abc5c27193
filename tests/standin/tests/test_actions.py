"""CI as repositories have it."""

import pytest

from tests.standin.model.checks import WorkflowRun

REPO = "/repos/acme/app"


async def runs_on(app, sha, **filters):
    return (await app.read(f"{REPO}/actions/runs", head_sha=sha, **filters))["workflow_runs"]


async def checks_on(app, sha):
    runs = (await app.read(f"{REPO}/commits/{sha}/check-runs"))["check_runs"]
    return [(run["name"], run["status"], run["conclusion"]) for run in runs]


async def test_a_run_with_no_jobs_shows_among_the_runs_and_an_idle_suite_does_not(repo, app, pull):
    sha = pull.head_sha
    waiting = await repo.queue_workflow(sha, status="pending")
    await repo.idle_suite(sha)
    assert await checks_on(app, sha) == []
    assert (await app.read(f"{REPO}/commits/{sha}/check-suites"))["total_count"] == 3
    [run] = await runs_on(app, sha)
    assert (run["status"], (await app.read(f"{REPO}/actions/runs/{run['id']}/jobs"))["jobs"]) == (
        "pending",
        [],
    )
    assert (await app.get(f"{REPO}/actions/runs/{run['check_suite_id']}")).status_code == 404

    await repo.end_workflow(waiting, "startup_failure")
    assert (await app.read(f"{REPO}/actions/runs/{run['id']}"))["conclusion"] == "startup_failure"


async def test_only_its_event_tells_a_scheduled_job_from_one_that_a_push_started(repo, app):
    await repo.check(repo.tip(), "ci", workflow_run=WorkflowRun("ci.yml", "push"))
    await repo.check(repo.tip(), "ci", "failure", workflow_run=WorkflowRun("ci.yml", "schedule"))
    await repo.check(repo.tip(), "coverage", app="coverage")
    assert len(await checks_on(app, repo.tip())) == 3
    assert [run["conclusion"] for run in await runs_on(app, repo.tip(), event="push")] == ["success"]
    query = """{repository(owner: "acme", name: "app") {defaultBranchRef {target {... on Commit {
        checkSuites(first: 9) {nodes {workflowRun {event}}}}}}}}"""
    suites = (await app.graphql(query))["data"]["repository"]["defaultBranchRef"]["target"]["checkSuites"]
    assert [s["workflowRun"] for s in suites["nodes"]] == [{"event": "push"}, {"event": "schedule"}, None]


async def test_a_job_that_never_started_has_no_log_and_says_why_in_an_annotation(app, pull):
    refused = await pull.refuse_job("ci")
    failed = await pull.check(
        "lint", "failure", "x\n##[error]Exit code 1", annotations=[("a.py", 3, "Unused")]
    )

    async def evidence(job):
        notes = await app.read(f"{REPO}/check-runs/{job.id}/annotations")
        log = await app.get(f"{REPO}/actions/jobs/{job.id}/logs")
        steps = (await app.read(f"{REPO}/actions/jobs/{job.id}"))["steps"]
        return [note["path"] for note in notes], log.status_code, len(steps)

    assert await evidence(refused) == ([".github"], 404, 0)
    assert await evidence(failed) == (["a.py", ".github"], 302, 1)
    assert "spending limit" in refused.annotations[0]["message"]


async def test_a_rerun_needs_the_permission_a_finished_run_and_the_latest_attempt(github, connect, app, pull):
    red = await pull.check("ci", "failure")
    await pull.check("slow", None)
    rerun = f"{REPO}/actions/jobs/{red.id}/rerun"
    assert (await app.post(rerun)).headers["x-accepted-github-permissions"] == "actions=write"

    github.app.permissions["actions"] = "write"
    app = await connect("app")
    assert "already running" in (await app.post(rerun)).json()["message"]
    await pull.check("slow")
    assert (await app.post(rerun)).status_code == 201
    assert ("ci", "queued", None) in await checks_on(app, pull.head_sha)

    again = await pull.check("ci", "failure")
    assert (again.id != red.id, again.attempt, pull.repo.reruns) == (True, 2, [red])
    assert "current attempt" in (await app.post(rerun)).json()["message"]
    [run] = await runs_on(app, pull.head_sha)
    assert (await app.post(f"{REPO}/actions/runs/{run['id']}/rerun-failed-jobs")).status_code == 201
    assert pull.repo.reruns == [red, again]


async def test_a_workflow_runs_its_jobs_by_itself_and_again_on_a_rerun(repo, app):
    results = iter([("failure", "timed out"), "success"])
    repo.add_workflow(jobs={"ci": lambda sha: next(results)}, events=("pull_request",))
    await repo.commit({"a": "a"}, "topic")
    pull = await repo.open_pull("topic")
    assert await checks_on(app, pull.head_sha) == [("ci", "completed", "failure")]
    await repo.rerun(*pull.checks)
    assert await checks_on(app, pull.head_sha) == [("ci", "completed", "success")]


async def test_cancelling_a_run_cancels_its_unfinished_jobs(repo, app, pull):
    await pull.check("lint")
    await repo.end_workflow((await pull.check("ci", None)).suite)
    assert [conclusion for *_, conclusion in await checks_on(app, pull.head_sha)] == ["cancelled", "success"]


async def test_a_pull_request_into_another_branch_gets_no_ci_and_closes_nothing(repo, app):
    repo.add_workflow(branches=("main",))
    issue = await repo.open_issue("Wanted")
    await repo.commit({"a": "a"}, "plan")
    await repo.commit({"b": "b"}, "step", "Closes #1", start="plan")
    step, plan = await repo.open_pull("step", body="Closes #1", base="plan"), await repo.open_pull("plan")
    assert [len(await runs_on(app, pull.head_sha)) for pull in (step, plan)] == [0, 1]
    await step.merge()
    assert (issue.state, issue.pull_requests) == ("open", [])
    assert [run["status"] for run in await runs_on(app, plan.head_sha)] == ["queued"]


async def test_no_workflow_starts_on_a_new_base_a_conflict_or_a_skip(repo, app):
    repo.add_workflow(events=("pull_request",), branches=("main",))
    await repo.commit({"a": "a"}, "other")
    await repo.commit({"README.md": "mine"}, "topic")
    pull = await repo.open_pull("topic", base="other")
    await pull.retarget("main")
    await repo.commit({"b": "b"}, "topic", "Tidy [skip ci]")
    await repo.commit({"README.md": "theirs"})
    await repo.commit({"c": "c"}, "topic")
    assert (await app.read(f"{REPO}/actions/runs"))["total_count"] == 0


@pytest.mark.parametrize(("cause", "status"), [("workflow", 403), ("pushers", 405)])
async def test_the_app_reads_blocked_where_a_person_reads_clean(repo, connect, app, pull, cause, status):
    if cause == "workflow":
        await repo.commit({".github/workflows/ci.yml": "on: pull_request\n"}, "topic")
    else:
        repo.protect(pushers=("writer",))
        assert "update" in [rule["type"] for rule in await app.read(f"{REPO}/rules/branches/main")]
    await app.read(f"{REPO}/pulls/1")
    states = [
        (await who.read(f"{REPO}/pulls/1"))["mergeable_state"] for who in (app, await connect("writer"))
    ]
    assert states == ["blocked", "clean"]
    query = '{repository(owner: "acme", name: "app") {pullRequest(number: 1) {mergeStateStatus}}}'
    assert (await app.graphql(query))["data"]["repository"]["pullRequest"] == {"mergeStateStatus": "BLOCKED"}
    assert (await app.put(f"{REPO}/pulls/1/merge")).status_code == status
    assert await pull.merge()
