import graphql
import pytest

from tests.standin.graph.planning import schema
from tests.standin.graph.resolving import FIELDS, type_of


def within(selection):
    return f'{{ repository(owner: "acme", name: "app") {{ {selection} }} }}'


async def ask(app, selection):
    answer = await app.graphql(within(selection))
    assert "errors" not in answer
    return answer["data"]["repository"]


async def test_an_issue_tells_who_labelled_and_who_edited_it(github, repo, app):
    issue = await repo.open_issue("One", "First", by="stranger")
    await issue.label("ready-for-agent", by=github.app.login)
    await issue.edit("Two", "Second", by="stranger")
    found = await ask(
        app,
        """issue(number: 1) {
          editor { login } userContentEdits(first: 5) { nodes { diff } }
          timelineItems(last: 5, itemTypes: [LABELED_EVENT]) {
            nodes { ... on LabeledEvent { label { name } actor { __typename login } } } } }""",
    )
    assert found["issue"] == {
        "editor": {"login": "stranger"},
        "userContentEdits": {"nodes": [{"diff": "Second"}, {"diff": "First"}]},
        "timelineItems": {
            "nodes": [
                {"label": {"name": "ready-for-agent"}, "actor": {"__typename": "Bot", "login": "hostler"}}
            ]
        },
    }


async def test_one_field_may_have_two_types_as_gh_asks_for_it(app, pull):
    both = "issueOrPullRequest(number: 1) { ... on Issue { state } ... on PullRequest { state } }"
    assert await ask(app, both) == {"issueOrPullRequest": {"state": "OPEN"}}


async def test_a_missing_issue_is_an_error_beside_the_rest_of_the_data(repo, app):
    issue = await repo.open_issue("One")
    answer = await app.graphql(within("a: issue(number: 1) { number } b: issue(number: 2) { number }"))
    assert answer["data"]["repository"] == {"a": {"number": 1}, "b": None}
    assert [(error["type"], error["path"]) for error in answer["errors"]] == [
        ("NOT_FOUND", ["repository", "b"])
    ]
    answer = await app.graphql("query($ids: [ID!]!) { nodes(ids: $ids) { id } }", ids=[issue.node_id, "I_x"])
    assert answer["data"]["nodes"] == [{"id": issue.node_id}, None]


async def test_connections_page_and_cost_as_github_says(repo, app):
    repo.seed(150)
    query = """query($after: String) { rateLimit { cost } repository(owner: "acme", name: "app") {
      issues(first: 100, after: $after) { pageInfo { hasNextPage endCursor }
        nodes { labels(first: 10) { totalCount } blockedBy(first: 50) { nodes { number } } } } } }"""
    first = (await app.graphql(query))["data"]
    cursor = first["repository"]["issues"]["pageInfo"]["endCursor"]
    second = (await app.graphql(query, after=cursor))["data"]["repository"]["issues"]
    assert (first["rateLimit"]["cost"], len(second["nodes"]), second["pageInfo"]["hasNextPage"]) == (
        2,
        50,
        False,
    )


@pytest.mark.parametrize(
    ("selection", "words"),
    [
        ("issues(first: 101) { totalCount }", "exceeds the limit"),
        ("issues { nodes { id } }", "must provide"),
        (
            "issues(first: 100) { nodes { " + "blockedBy(first: 100) { nodes { " * 2 + "id" + " } }" * 3,
            "nodes",
        ),
        ("nonsense", "Cannot query"),
        ("homepageUrl", "does not implement Repository.homepageUrl"),
    ],
)
async def test_a_query_that_cannot_be_answered_is_a_violation(github, app, selection, words):
    assert words in (await app.graphql(within(selection)))["errors"][0]["message"]
    assert words in github.violations.pop()


async def test_a_commit_is_made_only_on_the_expected_head(repo, app):
    mutation = (
        "mutation($in: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $in) { commit { oid } } }"
    )
    given = {
        "branch": {"repositoryNameWithOwner": "acme/app", "branchName": "main"},
        "expectedHeadOid": await repo.head(),
        "message": {"headline": "Add"},
        "fileChanges": {"additions": [{"path": "new.txt", "contents": "bmV3"}]},
    }
    made = await app.graphql(mutation, **{"in": given})
    assert (made["data"]["createCommitOnBranch"]["commit"]["oid"], await repo.read("new.txt")) == (
        await repo.head(),
        "new",
    )
    assert (await app.graphql(mutation, **{"in": given}))["errors"][0]["type"] == "STALE_DATA"


def everything(kind, depth):
    """A selection of each implemented field that needs no argument."""
    if graphql.is_abstract_type(kind):
        members = (member for member in schema().get_possible_types(kind) if FIELDS.get(member.name))
        return "__typename " + " ".join(f"... on {m.name} {{ {everything(m, depth)} }}" for m in members)
    if kind.name.endswith("Connection"):
        return f"nodes {{ {everything(graphql.get_named_type(kind.fields['nodes'].type), depth)} }}"
    parts = ["__typename"]
    for name in FIELDS.get(kind.name, ()):
        field = kind.fields[name]
        inner = graphql.get_named_type(field.type)
        if name in ("object", "isRequired") or any(map(graphql.is_required_argument, field.args.values())):
            continue
        if graphql.is_leaf_type(inner):
            parts.append(f"{kind.name}_{name}: {name}")
        elif depth and inner.name != "Repository":
            size = "(first: 20)" if "first" in field.args else ""
            parts.append(f"{kind.name}_{name}: {name}{size} {{ {everything(inner, depth - 1)} }}")
    return " ".join(parts)


async def test_every_implemented_field_gives_what_the_schema_promises(github, repo, app, pull):
    issue, other, part = [
        await repo.open_issue(title, labels=["bug"], assignees=["writer"]) for title in "ABC"
    ]
    await issue.add_blocker(other)
    await issue.add_sub_issue(part)
    await issue.edit("Renamed", "Edited")
    await other.close(duplicate_of=issue)
    await pull.edit(body="Fixes #2")
    review = await pull.review("COMMENTED", "Hm", [("README.md", 1, "Here")], by="admin")
    run = await pull.check("ci")
    await repo.status(pull.head_sha, "legacy")
    things = [repo, issue, other, part, pull, review, pull.threads[0], run, await issue.comment("Hello")]
    ids = [thing.node_id for thing in things] + [
        f"{repo.node_id}:{n}" for n in (pull.head_sha, "refs/heads/main")
    ]
    github.strict = False  # checking so large a query for overlapping fields takes seconds
    kinds = [type_of(thing) for thing in things] + ["Commit", "Ref"]
    selection = " ".join(
        f"... on {kind} {{ {everything(schema().type_map[kind], 1)} }}" for kind in set(kinds)
    )
    answer = await app.graphql(f"query($ids: [ID!]!) {{ nodes(ids: $ids) {{ {selection} }} }}", ids=ids)
    assert answer.get("errors") is None
    assert all(len(node) > 5 for node in answer["data"]["nodes"])
    assert all(table.keys() <= schema().type_map[kind].fields.keys() for kind, table in FIELDS.items())
