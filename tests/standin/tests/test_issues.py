import pytest

from tests.standin import Refused

ISSUES = "/repos/acme/app/issues"


async def test_a_person_takes_an_issue_through_its_life_over_http(github, repo, connect):
    writer = await connect("writer")
    opened = await writer.post(ISSUES, json={"title": "Add it", "labels": ["Bug"], "assignees": ["writer"]})
    assert (opened.status_code, opened.json()["id"] > 2**32) == (201, True)
    await writer.post(f"{ISSUES}/1/labels", json={"labels": ["bug", "needs: a/b"]})
    await writer.delete(f"{ISSUES}/1/labels/needs%3A%20a%2Fb")
    await writer.patch(f"{ISSUES}/1", json={"title": "Add that", "body": "Now", "assignees": []})
    comment = (await writer.post(f"{ISSUES}/1/comments", json={"body": "Soon"})).json()
    await writer.patch(comment["url"], json={"body": "Later"})
    await writer.patch(f"{ISSUES}/1", json={"state": "closed", "state_reason": "not_planned"})
    await writer.patch(f"{ISSUES}/1", json={"state": "open"})

    story = ["labeled", "assigned", "labeled", "unlabeled", "renamed", "unassigned"]
    story += ["commented", "closed", "reopened"]
    assert [entry["event"] for entry in await writer.read(f"{ISSUES}/1/timeline")] == story
    story.remove("commented")
    assert [entry["event"] for entry in await writer.read(f"{ISSUES}/1/events")] == story
    assert [entry["event"] for entry in await writer.read(f"{ISSUES}/events")] == story[::-1]
    assert [each["body"] for each in await writer.read(f"{ISSUES}/comments")] == ["Later"]
    assert (repo.issue(1).labels, repo.issue(1).state_reason) == ({"Bug"}, "reopened")
    assert (await writer.delete(comment["url"])).status_code == 204
    assert github.deliveries[-1].action == "deleted"


async def test_a_stranger_gets_labels_only_through_a_form(repo):
    plain = await repo.open_issue("Plain", labels=["ready-for-agent"], by="stranger")
    form = await repo.open_issue("Form", labels=["ready-for-agent"], by="stranger", form=True)
    assert (plain.labels, form.labels, form.events[0].actor) == (set(), {"ready-for-agent"}, "stranger")
    with pytest.raises(Refused, match="403"):
        await plain.label("ready-for-agent", by="stranger")


@pytest.mark.parametrize(
    ("login", "shown"),
    [
        ("admin", "admin"),
        ("writer", "write"),
        ("triager", "read"),
        ("stranger", "read"),
        ("hostler[bot]", "none"),
    ],
)
async def test_permissions_are_shown_as_github_shows_them(app, login, shown):
    assert (await app.read(f"/repos/acme/app/collaborators/{login}/permission"))["permission"] == shown


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("issues", {"title": "Long", "body": "x" * 65_537}),
        ("issues", {"title": " "}),
        ("issues", {"body": "No title"}),
        ("issues/1/comments", {"body": "x" * 65_537}),
        ("issues/1/labels", {"labels": ["x" * 51]}),
        ("issues/1/reactions", {"content": "shrug"}),
        ("labels", {"name": "BUG"}),
        ("labels", {"name": "new", "description": "x" * 101}),
    ],
)
async def test_what_is_past_a_limit_is_refused(repo, connect, path, body):
    await repo.open_issue("One", labels=["bug"])
    writer = await connect("writer")
    assert (await writer.post(f"/repos/acme/app/{path}", json=body)).status_code == 422


async def test_a_long_list_is_read_by_its_links_and_not_by_page_numbers(repo, app):
    repo.seed(1050)
    assert (await app.get(ISSUES, params={"per_page": 100, "page": 11})).status_code == 422
    numbers, url = [], f"{ISSUES}?per_page=500&sort=updated&direction=asc"
    while url:
        reply = await app.get(url)
        numbers += [issue["number"] for issue in reply.json()]
        url = reply.links.get("next", {}).get("url")
        assert url is None or f"/repositories/{repo.id}/" in url
    assert numbers == list(range(1, 1051))


async def test_a_closing_blocker_leaves_no_sign_on_its_dependent(github, repo, app, pull):
    blocker, dependent = await repo.open_issue("First"), await repo.open_issue("Second")
    link = f"{ISSUES}/{dependent.number}/dependencies/blocked_by"
    tried = [(await app.post(link, json={"issue_id": id_})).status_code for id_ in (2, pull.id, blocker.id)]
    assert tried == [404, 422, 201]
    github.clock.time += 60
    await blocker.close("not_planned")

    assert (await app.read(ISSUES, state="all", sort="updated"))[0]["number"] == blocker.number
    summary = (await app.read(f"{ISSUES}/{dependent.number}"))["issue_dependencies_summary"]
    assert (summary["blocked_by"], summary["total_blocked_by"]) == (0, 1)
    assert dependent.updated_at == dependent.created_at
    assert [issue["state_reason"] for issue in await app.read(link)] == ["not_planned"]
    assert (await app.delete(f"{link}/{blocker.id}")).status_code == 200
    assert len(await app.read(f"{ISSUES}/{dependent.number}/timeline")) == 2


async def test_a_blocker_that_the_app_cannot_see_is_counted_but_not_listed(github, repo, app):
    secret = await github.add_repo("other/secret", private=True, installed=False).open_issue("Secret")
    await (await repo.open_issue("Waits")).add_blocker(secret)
    assert await app.read(f"{ISSUES}/1/dependencies/blocked_by") == []
    assert (await app.read(f"{ISSUES}/1"))["issue_dependencies_summary"]["blocked_by"] == 1
    assert (await app.get("/repos/other/secret/issues/1")).status_code == 404


async def test_a_sub_issue_has_one_parent(repo, app):
    plan, other, part = [await repo.open_issue(title) for title in ("Plan", "Other", "Part")]
    for parent, status in ((plan, 201), (other, 422)):
        added = await app.post(f"{ISSUES}/{parent.number}/sub_issues", json={"sub_issue_id": part.id})
        assert added.status_code == status
    await part.close()
    assert (await app.read(f"{ISSUES}/3/parent"))["sub_issues_summary"]["completed"] == 1
    assert (plan.state, len(await app.read(f"{ISSUES}/1/sub_issues"))) == ("open", 1)
    await plan.remove_sub_issue(part)
    assert (await app.get(f"{ISSUES}/3/parent")).status_code == 404
    assert len(await app.read(f"{ISSUES}/events")) == 5


async def test_transferred_deleted_and_unknown_issues_answer_differently(github, repo, app):
    lib = github.add_repo("acme/lib")
    await (await repo.open_issue("Moves")).transfer(lib)
    await (await repo.open_issue("Goes")).delete()
    replies = [await app.get(f"{ISSUES}/{number}") for number in (1, 2, 3)]
    assert [reply.status_code for reply in replies] == [301, 410, 404]
    assert (await app.read(replies[0].headers["location"]))["html_url"].endswith("acme/lib/issues/1")
    assert await app.read(ISSUES) == []


async def test_a_repeated_reaction_is_kept_once(repo, app):
    comment = await (await repo.open_issue("One")).comment("/why")
    path = f"{ISSUES}/comments/{comment.id}/reactions"
    assert [(await app.post(path, json={"content": "eyes"})).status_code for _ in range(2)] == [201, 200]
    assert comment.reactions == [each["content"] for each in await app.read(path)] == ["eyes"]


async def test_the_later_api_version_drops_fields(app, pull):
    path, retired = "/repos/acme/app/pulls/1", {"assignee", "merge_commit_sha"}
    assert retired <= (await app.read(path)).keys()
    assert not retired & (await app.get(path, headers={"x-github-api-version": "2026-03-10"})).json().keys()
    assert (await app.get(path, headers={"x-github-api-version": "2001-01-01"})).status_code == 400
