import hashlib
import random

import pytest

WORKFLOW = ".github/workflows/ci.yml"


def remote(repo, token):
    return repo.clone_url.replace("://", f"://x-access-token:{token}@")


@pytest.fixture
async def commit(git, repo, app):
    assert (await git("clone", remote(repo, app.token), "."))[0] == 0

    async def make(path, content):
        (git.folder / path).write_bytes(content)
        await git("add", path)
        await git("commit", "-m", f"Change {path}")
        return (await git("rev-parse", "HEAD"))[1]

    return make


async def test_a_push_moves_the_pull_request_and_is_announced(github, repo, git, commit):
    await commit("one.txt", b"one")
    await git("push", "origin", "HEAD:refs/heads/hostler/issue-1")
    pull = await repo.open_pull("hostler/issue-1")
    sha = await commit("large.bin", random.Random(0).randbytes(2_000_000))
    assert (await git("push", "origin", "HEAD:hostler/issue-1", "HEAD:refs/hostler/rescue"))[0] == 0
    assert pull.head_sha == sha == (await repo.refs())["refs/hostler/rescue"]
    assert [d.action for d in github.deliveries if d.event == "pull_request"] == ["opened", "synchronize"]
    assert [d.payload["after"] for d in github.deliveries if d.event == "push"][-1] == sha
    assert (await git("ls-remote", "origin", "refs/pull/1/head"))[1].startswith(sha)
    assert len(github.writes) == 2


async def test_the_app_cannot_push_a_workflow(repo, git, commit):
    sha = await commit(WORKFLOW, b"on: pull_request\n")
    status, said = await git("push", "origin", "HEAD:refs/heads/topic")
    assert (status, f"workflow `{WORKFLOW}` without `workflows` permission" in said) == (1, True)
    assert (await repo.head("topic"), repo.resolve(sha)) == (None, None)


async def test_a_branch_that_is_merely_behind_on_a_workflow_is_refused_too(repo, git, commit):
    await commit("one.txt", b"one")
    await repo.commit({WORKFLOW: "on: pull_request\n"})
    assert "`workflows` permission" in (await git("push", "origin", "HEAD:refs/heads/topic"))[1]
    await git("pull", "--no-rebase", "--no-edit")
    assert (await git("push", "origin", "HEAD:refs/heads/topic"))[0] == 0


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ({}, "GH013"),
        ({"classic": True}, "GH006"),
        ({"signed": True, "pull_request": False}, "must have verified signatures"),
    ],
)
async def test_a_protected_branch_says_why_it_refuses(repo, git, commit, rules, words):
    repo.protect(**rules)
    await commit("one.txt", b"one")
    status, said = await git("push")
    assert (status, words in said) == (1, True)


async def test_git_checks_the_token(github, repo, git, commit, connect):
    await commit("one.txt", b"one")
    reader = await connect("app", permissions={"contents": "read"})
    assert "denied" in (await git("push", remote(repo, reader.token), "HEAD:refs/heads/topic"))[1]
    repo.private = True
    assert "not found" in (await git("fetch", remote(repo, github.tokens["stranger"])))[1]
    assert (await git("fetch"))[0] == 0
    github.clock.time += 3600
    assert "Authentication failed" in (await git("fetch"))[1]


async def test_a_large_file_is_served_for_its_pointer(repo, app):
    oid = hashlib.sha256(b"large").hexdigest()
    assert oid in repo.large_file(b"large")
    wanted = {"operation": "download", "objects": [{"oid": oid, "size": 5}, {"oid": "0" * 64, "size": 1}]}
    known, unknown = (await app.post("/acme/app.git/info/lfs/objects/batch", json=wanted)).json()["objects"]
    assert (await app.get(known["actions"]["download"]["href"])).content == b"large"
    assert unknown["error"]["code"] == 404


async def test_an_empty_repository_takes_its_first_push_on_any_default_branch(github, git):
    repo = github.add_repo("acme/new", {}, default_branch="release/next")
    await git("clone", remote(repo, github.tokens["writer"]), ".")
    await git("commit", "--allow-empty", "-m", "Begin")
    await git("tag", "-a", "v1", "-m", "First")
    assert (await git("push", "--tags", "origin", "HEAD"))[0] == 0
    assert (await repo.refs()).keys() == {"refs/heads/release/next", "refs/tags/v1"}
