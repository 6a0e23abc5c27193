"""Commits, comparisons and file contents."""

import base64

from tests.standin.model.branches import HEADS
from tests.standin.model.git import TREE
from tests.standin.refusal import Refused, found
from tests.standin.shapes import commits
from tests.standin.shapes.base import shape
from tests.standin.web.exchange import Reply
from tests.standin.web.routes import route

READ, WRITE = "contents:read", "contents:write"


def commit_at(request, name, status=422):
    if not request.repo.bare.refs:
        raise Refused(409, "Git Repository is empty.")
    if commit := request.repo.resolve(name):
        return commit
    raise Refused(status, f"No commit found for SHA: {name}")


def update_ref(request, ref, sha, *, force=False):
    repo = request.repo
    repo.vet(ref, sha, request.by, force=force, workflows=request.access.allows(repo, "workflows", "write"))
    repo.move(ref, sha, request.by)


def commit_files(request, branch, files, message):
    """A commit that GitHub makes and signs for the caller, on top of a branch."""
    repo, parent = request.repo, request.repo.tip(branch)
    parents = [parent] if parent else []
    sha = repo.signed_commit(repo.tree_with(parent, files), parents, message, repo.signature(request.by))
    update_ref(request, HEADS + branch, sha)
    return repo.bare.commit(sha)


@route("GET ~/commits", READ)
async def list_commits(request):
    git = request.repo.bare
    return request.page(
        reversed(git.log(commit_at(request, request.query.get("sha", "HEAD"), 404).sha)), git.commit
    )


@route("GET ~/commits/{ref}", READ)
async def get_commit(request):
    repo, commit = request.repo, commit_at(request, request["ref"])
    if request.accepts(".sha"):
        return Reply.raw(commit.sha, "text/plain")
    before = commit.parents[0] if commit.parents else repo.bare.build(None, {})
    return shape(commit) | {"files": commits.files(repo, before, commit.sha)}


@route("GET ~/commits/{commit_sha}/pulls", "pull_requests:read")
async def pulls_of_commit(request):
    def holds(pull):
        return sha == pull.merge_sha or ((pull.state == "open" or pull.merged) and commit in pull.commits())

    commit = commit_at(request, request["commit_sha"])
    sha = commit.sha
    return request.page(filter(holds, request.repo.pulls), lambda pull: pull.as_listed())


@route("GET ~/compare/{basehead}", READ)
async def compare(request):
    repo, git = request.repo, request.repo.bare
    base, head = (commit_at(request, name, 404) for name in request["basehead"].partition("...")[::2])
    fork = git.merge_base(base.sha, head.sha)
    if fork is None:
        raise Refused(404, f"No common ancestor between {base.sha} and {head.sha}.")
    if request.accepts("diff"):
        return Reply.raw(git.diff(fork, head.sha), "text/plain")
    ahead, behind = git.log(head.sha, base.sha), git.log(base.sha, head.sha)
    url = f"{repo.url}/compare/{request['basehead']}"
    return {
        "status": ("identical", "ahead", "behind", "diverged")[bool(ahead) + 2 * bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": base,
        "merge_base_commit": git.commit(fork),
        "commits": [git.commit(sha) for sha in ahead[:250]],
        "files": commits.files(repo, fork, head.sha)[:300],
        **dict.fromkeys(["url", "html_url", "permalink_url", "diff_url", "patch_url"], url),
    }


def content_entry(repo, path, mode, sha):
    url = f"{repo.api_url}/contents/{path}"
    kind = {TREE: "dir", "160000": "submodule", "120000": "symlink"}.get(mode, "file")
    named = {"type": kind, "name": path.rpartition("/")[2], "path": path, "sha": sha}
    urls = dict.fromkeys(["url", "git_url", "html_url", "download_url"], url)
    size = len(repo.bare.read(sha, "blob") or b"")
    return named | urls | {"size": size, "_links": dict.fromkeys(["self", "git", "html"], url)}


@route("GET ~/contents/{path}", READ)
async def contents(request):
    repo, path = request.repo, request["path"].strip("/")
    commit = commit_at(request, request.query.get("ref", "HEAD"), 404)
    mode, sha = found(repo.bare.entry(commit.tree, path))
    if mode == TREE:
        inside = repo.bare.entries(sha).items()
        return [content_entry(repo, f"{path}/{name}".lstrip("/"), *entry) for name, entry in inside]
    data = repo.bare.read(sha, "blob") or b""
    if request.accepts(".raw"):
        return Reply.raw(data, "application/octet-stream")
    return content_entry(repo, path, mode, sha) | {
        "encoding": "base64",
        "content": base64.encodebytes(data).decode(),
    }


@route("PUT ~/contents/{path}", WRITE)
@route("DELETE ~/contents/{path}", WRITE)
async def change_contents(request):
    repo, body, path = request.repo, request.body, request["path"]
    branch = body.get("branch", repo.default_branch)
    old = repo.bare.entry(commit_at(request, HEADS + branch, 404).tree, path) if repo.bare.refs else None
    if old and body.get("sha") != old[1]:
        raise Refused(409 if "sha" in body else 422, f"{path} does not match {body.get('sha')}")
    if request.method == "DELETE":
        found(old)
    data = base64.b64decode(body["content"]) if request.method == "PUT" else None
    commit = commit_files(request, branch, {path: data}, body["message"])
    entry = repo.bare.entry(commit.tree, path)
    changed = {"content": entry and content_entry(repo, path, *entry), "commit": commits.git_commit(commit)}
    return Reply(changed, 200 if old else 201)
