"""Commits, pushes, and what is reported on them."""

import zlib

from tests.standin.model.branches import HEADS
from tests.standin.model.checks import CheckRun, CheckSuite, Status
from tests.standin.model.git import ZERO, Commit, Signature
from tests.standin.shapes import pulls
from tests.standin.shapes.base import identity, shape, stamp, times


def object_id(repo, name):
    """The GraphQL id of a commit or a ref."""
    return f"{repo.node_id}:{name}"


def account_of(repo, signature):
    user = repo.github.users.get(signature.email.partition("+")[2].partition("@")[0].lower())
    return user if user and user.email == signature.email else None


@shape.register
def signature(signature: Signature):
    return {"name": signature.name, "email": signature.email, "date": stamp(signature.at)}


def pointer(repo, sha):
    return {"sha": sha, "url": f"{repo.api_url}/commits/{sha}", "html_url": f"{repo.url}/commit/{sha}"}


def git_commit(commit):
    repo = commit.repo
    verified = commit.sha in repo.verified
    return {
        **pointer(repo, commit.sha),
        "node_id": object_id(repo, commit.sha),
        "message": commit.message,
        "author": commit.author,
        "committer": commit.committer,
        "tree": {"sha": commit.tree, "url": f"{repo.api_url}/git/trees/{commit.tree}"},
        "parents": [pointer(repo, sha) for sha in commit.parents],
        "verification": {
            "verified": verified,
            "reason": "valid" if verified else "unsigned",
            **dict.fromkeys(["signature", "payload", "verified_at"]),
        },
    }


@shape.register
def commit(commit: Commit):
    inner = git_commit(commit)
    outer = {key: inner.pop(key) for key in ("sha", "node_id", "html_url", "parents")}
    return outer | {
        "url": inner["url"],
        "comments_url": f"{inner['url']}/comments",
        "commit": inner | {"comment_count": 0},
        "author": account_of(commit.repo, commit.author),
        "committer": account_of(commit.repo, commit.committer),
    }


def simple_commit(commit):
    said = {"id": commit.sha, "tree_id": commit.tree, "message": commit.message}
    return said | {
        "timestamp": stamp(commit.committer.at),
        "author": commit.author,
        "committer": commit.committer,
    }


def files(repo, base, head):
    return [
        {
            "filename": path,
            "status": status,
            "sha": sha,
            "additions": added,
            "deletions": removed,
            "changes": added + removed,
            "blob_url": f"{repo.url}/blob/{head}/{path}",
            "raw_url": f"{repo.url}/raw/{head}/{path}",
            "contents_url": f"{repo.api_url}/contents/{path}?ref={head}",
        }
        for path, status, sha, added, removed in repo.bare.changes(base, head)
    ]


def branch(repo, name):
    return {"name": name, "commit": pointer(repo, repo.tip(name)), "protected": bool(repo.protection(name))}


def pushed(push):
    repo = push.repo

    def pushed_commit(commit):
        return simple_commit(commit) | {"distinct": True, "url": f"{repo.url}/commit/{commit.sha}"}

    return {
        "ref": push.ref,
        "before": push.before,
        "after": push.after,
        "created": push.before == ZERO,
        "deleted": push.after == ZERO,
        "forced": push.forced,
        "base_ref": None,
        "compare": f"{repo.url}/compare/{push.before}...{push.after}",
        "commits": [pushed_commit(commit) for commit in push.commits],
        "head_commit": None if push.after == ZERO else pushed_commit(repo.bare.commit(push.after)),
        "pusher": {"name": push.pusher},
    }


def branches_at(repo, sha):
    return [
        ref.removeprefix(HEADS) for ref, tip in repo.bare.refs.items() if tip == sha and ref.startswith(HEADS)
    ]


def suite_summary(suite):
    repo = suite.repo
    heads = [pull for pull in repo.open_pulls() if (pull.head_repo, pull.head_sha) == (repo, suite.sha)]
    return {
        **identity(suite),
        "head_sha": suite.sha,
        "head_branch": next(iter(branches_at(repo, suite.sha)), None),
        "status": suite.status,
        "conclusion": suite.conclusion,
        "url": f"{repo.api_url}/check-suites/{suite.id}",
        "before": None,
        "after": suite.sha,
        "app": suite.app,
        "pull_requests": [pulls.minimal(pull) for pull in heads],
        **times(suite),
    }


@shape.register
def check_suite(suite: CheckSuite):
    return suite_summary(suite) | {
        "repository": suite.repo,
        "head_commit": simple_commit(suite.repo.bare.commit(suite.sha)),
        "latest_check_runs_count": len(suite.latest),
        "check_runs_url": f"{suite.repo.api_url}/check-suites/{suite.id}/check-runs",
    }


def progress(run):
    return {
        **identity(run),
        "name": run.name,
        "head_sha": run.suite.sha,
        "html_url": run.url,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": stamp(run.started_at),
        "completed_at": stamp(run.completed_at),
    }


@shape.register
def check_run(run: CheckRun):
    url, suite = f"{run.repo.api_url}/check-runs/{run.id}", suite_summary(run.suite)
    output = {"title": run.title, "summary": run.summary, "text": run.text}
    return progress(run) | {
        "url": url,
        "external_id": run.external_id,
        "details_url": run.details_url or run.repo.github.url,
        "output": output
        | {"annotations_count": len(run.annotations), "annotations_url": f"{url}/annotations"},
        "app": run.app,
        "check_suite": suite,
        "pull_requests": suite["pull_requests"],
    }


def workflow_run(suite):
    repo, run = suite.repo, suite.workflow_run
    url, summary = f"{repo.api_url}/actions/runs/{suite.run_id}", suite_summary(suite)
    return summary | {
        **{f"{part}_url": f"{url}/{part}" for part in ("jobs", "logs", "cancel", "rerun", "artifacts")},
        "id": suite.run_id,
        "name": run.workflow,
        "run_attempt": suite.attempt,
        "url": url,
        "html_url": f"{repo.url}/actions/runs/{suite.run_id}",
        "check_suite_id": suite.id,
        "check_suite_url": summary["url"],
        "workflow_id": zlib.crc32(run.workflow.encode()),
        "workflow_url": f"{repo.api_url}/actions/workflows/{run.workflow}",
        "path": f".github/workflows/{run.workflow}",
        "display_title": run.workflow,
        "event": run.event,
        "run_number": run.number,
        "head_commit": simple_commit(repo.bare.commit(suite.sha)),
        "repository": repo,
        "head_repository": repo,
    }


def job(run):
    api = run.repo.api_url
    step = {"number": 1, "name": f"Run {run.name}", "status": run.status, "conclusion": run.conclusion}
    return progress(run) | {
        "url": f"{api}/actions/jobs/{run.id}",
        "run_id": run.suite.run_id,
        "run_url": f"{api}/actions/runs/{run.suite.run_id}",
        "check_run_url": f"{api}/check-runs/{run.id}",
        "created_at": stamp(run.started_at),
        "run_attempt": run.attempt,
        "steps": [] if run.log is None or run.status == "queued" else [step],
        "workflow_name": run.suite.workflow_run.workflow,
        "labels": [],
        **dict.fromkeys(["head_branch", "runner_id", "runner_name", "runner_group_id", "runner_group_name"]),
    }


@shape.register
def status(status: Status):
    return {
        **identity(status),
        "context": status.name,
        "state": status.state,
        "description": status.description or None,
        "target_url": status.target_url,
        "url": f"{status.repo.api_url}/statuses/{status.sha}",
        "avatar_url": None,
        "creator": status.repo.github.user(status.creator),
        **times(status),
    }


def status_event(report):
    repo = report.repo
    return status(report) | {
        "sha": report.sha,
        "name": repo.full_name,
        "commit": repo.bare.commit(report.sha),
        "branches": [branch(repo, name) for name in branches_at(repo, report.sha)],
    }
