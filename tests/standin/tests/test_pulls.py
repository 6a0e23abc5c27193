import base64

import pytest

from tests.standin import Refused

REPO = "/repos/acme/app"
PULL = f"{REPO}/pulls/1"


async def state_of(app):
    await app.read(PULL)
    return (await app.read(PULL))["mergeable_state"]


@pytest.mark.parametrize(("method", "parents"), [("merge", 2), ("squash", 1), ("rebase", 1)])
async def test_a_merge_is_a_real_one_and_closes_its_issue(repo, app, method, parents):
    issue = await repo.open_issue("Wanted")
    head = await repo.commit({"src/new.py": "new\n"}, "topic")
    await repo.commit({"other.txt": "other\n"})
    fields = {"head": "topic", "base": "main", "title": "Add", "body": "Closes #1"}
    assert [(await app.post(f"{REPO}/pulls", json=fields)).status_code for _ in range(2)] == [201, 422]
    assert [each["number"] for each in await app.read(f"{REPO}/pulls", head="acme:topic")] == [2]

    merged = await app.put(f"{REPO}/pulls/2/merge", json={"sha": head, "merge_method": method})
    assert merged.json()["sha"] == await repo.head() == issue.pull_request.merge_sha
    assert (await repo.read("src/new.py"), await repo.read("other.txt")) == ("new\n", "other\n")
    assert len((await app.read(f"{REPO}/commits/main"))["parents"]) == parents
    assert (issue.state, issue.state_reason) == ("closed", "completed")
    assert await repo.git("fsck", "--strict", "--no-dangling") == ""
    assert [entry["event"] for entry in await app.read(f"{REPO}/issues/1/timeline")] == [
        "cross-referenced",
        "closed",
    ]


async def test_mergeable_is_unknown_at_first_and_after_each_push(repo, app, pull):
    assert [(await app.read(PULL))["mergeable"] for _ in range(2)] == [None, True]
    await repo.commit({"README.md": "one\nzwei\n"})
    assert [(await app.read(PULL))["mergeable"] for _ in range(2)] == [None, False]
    assert (await app.put(f"{PULL}/merge")).status_code == 405


async def test_a_head_that_moved_is_not_merged(repo, app, pull):
    judged = pull.head_sha
    assert await repo.commit({"more.txt": "more"}, "topic") == pull.head_sha
    assert (await app.put(f"{PULL}/merge", json={"sha": judged})).status_code == 409


async def test_protection_holds_a_merge_until_each_rule_is_met(repo, app, pull):
    await repo.commit({"other.txt": "other"})
    repo.protect(reviews=1, checks=["ci"], up_to_date=True)
    assert {"pull_request", "required_status_checks"} <= {
        r["type"] for r in await app.read(f"{REPO}/rules/branches/main")
    }
    assert await state_of(app) == "behind"
    assert (await app.put(f"{PULL}/update-branch")).status_code == 202
    await pull.check("ci")
    await pull.review(by="triager")
    assert await state_of(app) == "blocked"
    assert (await app.put(f"{PULL}/merge")).status_code == 405
    await pull.review(by="admin")
    await pull.check("lint", "failure")
    assert await state_of(app) == "unstable"
    assert (await app.put(f"{PULL}/merge")).status_code == 200


async def test_a_merge_queue_takes_only_the_asynchronous_merge(repo, app, pull):
    repo.protect(merge_queue=True)
    assert (await app.put(f"{PULL}/merge")).status_code == 405
    key = (await app.put(f"{PULL}/merge-async")).json()["details"]["uuid"]
    assert [(await app.read(f"{PULL}/merge-async/{key}"))["status"] for _ in range(2)] == [
        "pending",
        "enqueued",
    ]
    await repo.run_merge_queue(passes=False)
    assert (pull.queued, pull.merged) == (False, False)
    enqueue = "mutation($id: ID!) { enqueuePullRequest(input: {pullRequestId: $id}) { __typename } }"
    assert "errors" not in await app.graphql(enqueue, id=pull.node_id)
    await repo.run_merge_queue()
    assert (await app.put(f"{PULL}/merge-async")).json()["status"] == "merged"


async def test_reviews_carry_their_inline_comments(repo, app, pull):
    for login, status in (("writer", 422), ("stranger", 422), ("admin", 201)):
        assert (
            await app.post(f"{PULL}/requested_reviewers", json={"reviewers": [login]})
        ).status_code == status
    with pytest.raises(Refused, match="your own"):
        await pull.review(by="writer")
    review = await pull.review("CHANGES_REQUESTED", "No", [("README.md", 2, "Spell it")], by="admin")
    (comment,) = await app.read(f"{PULL}/reviews/{review.id}/comments")
    assert (comment["line"], comment["diff_hunk"].endswith("+2"), pull.requested_reviewers) == (2, True, [])
    await app.post(f"{PULL}/comments/{comment['id']}/replies", json={"body": "Done"})
    await repo.commit({"README.md": "one\ntwo!\n"}, "topic")
    await review.dismiss()
    assert [each.get("line") for each in await app.read(f"{PULL}/comments")] == [None, None]
    assert [each["state"] for each in await app.read(f"{PULL}/reviews")] == ["DISMISSED", "COMMENTED"]
    assert [each["filename"] for each in await app.read(f"{PULL}/files")] == ["README.md"]


async def test_a_fork_can_use_the_same_branch_name(repo, app, pull):
    await repo.open_pull("topic", by="stranger", fork=pull.head_sha)
    assert len(await app.read(f"{REPO}/pulls", head="acme:topic")) == 1
    assert [each["head"]["label"] for each in await app.read(f"{REPO}/pulls")] == [
        "stranger:topic",
        "acme:topic",
    ]
    await repo.delete_branch("topic")
    assert [each.state for each in repo.pulls] == ["closed", "open"]


async def test_statuses_and_check_runs_are_read_apart(github, repo, app, connect, pull):
    commit = f"{REPO}/commits/{pull.head_sha}"
    await pull.check("ci", None)
    run = await pull.check("ci", "failure", log="1 failed")
    assert (await app.read(f"{commit}/status"))["state"] == "pending"
    await repo.status(pull.head_sha, "legacy", "error")
    assert (await app.read(f"{commit}/status"))["state"] == "failure"
    assert [each["conclusion"] for each in (await app.read(f"{commit}/check-runs"))["check_runs"]] == [
        "failure"
    ]
    suites = (await app.read(f"{commit}/check-suites"))["check_suites"]
    assert [suite["status"] for suite in suites] == ["queued", "completed"]

    assert (await app.read(f"{REPO}/actions/jobs/{run.id}"))["name"] == "ci"
    location = (await app.get(f"{REPO}/actions/jobs/{run.id}/logs")).headers["location"]
    anyone = await connect(None)
    assert (await anyone.get(location)).text == "1 failed"
    github.clock.time += 60
    assert (await anyone.get(location)).status_code == 403


async def test_buttons_show_only_on_a_completed_check(github, app, pull):
    button = {"label": "Retry", "identifier": "retry", "description": "Again"}
    fields = {"name": "Hostler", "head_sha": pull.head_sha, "actions": [button]}
    too_long = {"output": {"title": "Long", "summary": "é" * 40_000}}
    assert (await app.post(f"{REPO}/check-runs", json=fields | too_long)).status_code == 422
    url = (await app.post(f"{REPO}/check-runs", json=fields)).json()["url"]
    (run,) = pull.checks
    with pytest.raises(Refused, match="no button"):
        await run.click("retry")
    await app.patch(url, json={"conclusion": "neutral"})
    await run.rerequest()
    await run.click("retry")
    assert github.deliveries[-1].payload["requested_action"] == {"identifier": "retry"}


async def test_github_signs_an_apps_commit_unless_it_names_an_author(repo, app):
    repo.protect("*", signed=True, pull_request=False)
    base = await repo.head()
    blob = (await app.post(f"{REPO}/git/blobs", json={"content": "AP8=", "encoding": "base64"})).json()["sha"]
    rows = [
        {"path": "a/b", "mode": "100755", "sha": blob},
        {"path": "README.md", "mode": "100644", "sha": None},
    ]
    tree = (await app.post(f"{REPO}/git/trees", json={"base_tree": base, "tree": rows})).json()["sha"]
    for extra, status in (({"author": {"name": "writer", "email": "writer@example.com"}}, 422), ({}, 201)):
        commit = await app.post(
            f"{REPO}/git/commits", json={"message": "M", "tree": tree, "parents": [base]} | extra
        )
        made = await app.post(f"{REPO}/git/refs", json={"ref": "refs/heads/a/b", "sha": commit.json()["sha"]})
        assert made.status_code == status

    compared = await app.read(f"{REPO}/compare/main...a/b")
    assert [(file["filename"], file["status"]) for file in compared["files"]] == [
        ("README.md", "removed"),
        ("a/b", "added"),
    ]
    assert base64.b64decode((await app.read(f"{REPO}/contents/a/b", ref="a/b"))["content"]) == b"\0\xff"
    assert (await app.patch(f"{REPO}/git/refs/heads/a/b", json={"sha": base})).status_code == 422


async def test_a_line_comment_takes_reactions_and_edits(app, pull):
    await pull.request_review("admin")
    await pull.withdraw_review_request("admin")
    [comment] = (await pull.review("COMMENTED", "", [("README.md", 2, "Why?")])).comments
    await comment.edit("Why a digit?")
    path = f"{REPO}/pulls/comments/{comment.id}"
    replies = [await app.post(f"{path}/reactions", json={"content": "eyes"}) for _ in range(2)]
    assert [reply.status_code for reply in replies] == [201, 200]
    assert ((await app.read(path))["body"], pull.requested_reviewers) == ("Why a digit?", [])
