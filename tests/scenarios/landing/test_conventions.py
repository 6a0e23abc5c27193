"""A pull request follows its repository's conventions, and the Project's."""

import re

import pytest

from tests.model import Say, Shell, Work, Write
from tests.scenarios.landing.stories import in_review, merging, the_check

CONVENTIONAL = re.compile(r"(feat|fix)(\([\w#@/]+\))?: \S.*")
TEMPLATE = "## What\n\n<!-- One sentence -->\n\n## Checklist\n\n- [ ] I ran the tests\n"
PRE_COMMIT = """#!/bin/sh
if git diff --cached | grep '^+.*print('; then echo Remove the debugging; exit 1; fi
"""
STRICT = {
    "setup": "git config core.hooksPath .hooks",
    "sign_off": True,
    "landing": "merge",
    "checks": ["title", "messages", "sign-off", "template"],
}


async def run_checks(world, pull):
    """As the usual checks do, these read every commit, and excuse git's own wording for a merge."""
    listed = await world.repo.git("log", "-z", "--format=%an <%ae>%n%B", f"main..{pull.head}")
    commits = [each.strip().split("\n") for each in listed.split("\0") if each.strip()]
    results = {
        "title": CONVENTIONAL.fullmatch(pull.title),
        "messages": all(
            CONVENTIONAL.fullmatch(each[1]) or each[1].startswith("Merge branch '") for each in commits
        ),
        "sign-off": all(each[-1] == f"Signed-off-by: {each[0]}" for each in commits),
        "template": "## What" in pull.body and "- [x] I ran the tests" in pull.body,
    }
    for name, passed in results.items():
        await pull.check(
            name, "success" if passed else "failure", log=f"##[error]The {name} must follow the rules"
        )
    await world.settle()
    return [name for name, passed in results.items() if not passed]


@pytest.mark.config(defaults=STRICT)
@pytest.mark.parametrize("signed", [False, True])
async def test_a_strict_repositorys_checks_pass_through_a_repair_and_a_conflict(world, signed):
    files = {
        ".github/pull_request_template.md": TEMPLATE,
        ".hooks/pre-commit": PRE_COMMIT,
        "app.py": "x = 1\n",
    }
    await world.repo.commit(files)
    world.repo.protect(signed=signed)
    described = "## What\n\nIt sets x.\n\n## Checklist\n\n- [x] I ran the tests"
    world.model.script(Write("app.py", "x = 2\n"), Say("Removed."), text="Remove the debugging")
    world.model.script(
        Write("app.py", "x = 2\nprint(x)\n"), Say(f"Title: Set x\nCommit: feat: set x\n\n{described}")
    )
    _, pull = await in_review(world)
    assert TEMPLATE in world.model.prompts[0].text
    assert await world.repo.read("app.py", pull.head) == "x = 2\n"

    retitled = f"Commit: fix: say why\nTitle: feat(#1): set x\n\n{described}"
    world.model.script(Write("why.md", "Because.\n"), Say(retitled))
    assert await run_checks(world, pull) == ["title"]

    world.model.script(Write("app.py", "x = 2 + 3\n"), Say("Kept both."))
    await world.repo.commit({"app.py": "x = 3\n"}, by="admin")
    await world.settle()
    assert all(commit.sha in world.repo.verified for commit in pull.commits()) == signed
    assert await run_checks(world, pull) == []
    squashed = await world.repo.git("log", "-1", "--format=%an <%ae>%n%B", "main")
    author, *_, trailer = squashed.strip().split("\n")
    assert trailer == f"Signed-off-by: {author}"
    assert (pull.merged, pull.title) == (True, "feat(#1): set x")
    assert await world.repo.read("app.py") == "x = 2 + 3\n"


@pytest.mark.parametrize("edited", ["title", "body"])
async def test_a_repair_replaces_neither_title_nor_description_that_a_person_has_edited(world, edited):
    _, pull = await in_review(world)
    await pull.edit(**{edited: "Mine"})
    world.model.script(Work(), Say("Title: Add two tables\n\nNow there are two."))
    await pull.comment("/fix add another")
    await world.settle()

    expected = {"title": "Add two tables", "body": "Closes #1\n\nNow there are two."} | {edited: "Mine"}
    assert {"title": pull.title, "body": pull.body} == expected


@merging
@pytest.mark.config(defaults={"draft": True, "reviewers": ["@admin", "Writer"], "instructions": "Use tabs."})
async def test_the_projects_conventions_reach_the_agent_and_the_pull_request(world):
    world.model.script(
        Shell("touch work; git add -A; git commit -qm 'Fixes #9'"), Say("Title: Add it [skip ci]")
    )
    _, pull = await in_review(world)

    assert "Use tabs." in world.model.prompts[0].text
    assert (pull.draft, sorted(pull.requested_reviewers)) == (True, ["admin", "writer"])
    assert [commit.message.strip() for commit in pull.commits()] == ["Add it (skip ci)"]


@merging
@pytest.mark.config(defaults={"reviewers": ["@acme/unseen", "@acme/backend"]})
async def test_a_team_is_asked_for_a_review_and_only_a_persons_request_holds_the_merge(world):
    world.repo.teams = {"backend": ["writer"], "security": ["admin"]}
    _, pull = await in_review(world)
    assert pull.requested_teams == ["backend"]
    assert [each["reviewer"] for each in world.logged("could not be asked")] == ["acme/unseen"]

    await pull.request_team_review("security")
    await pull.check("ci")
    await world.settle()
    assert "Waiting for security to review it" in the_check(pull).title

    await pull.review(by="admin")
    await world.settle()
    assert pull.merged


@pytest.mark.parametrize(("pattern", "runs"), [("**", 0), ("hostler/*", 1)])
async def test_classic_protection_against_new_branches_costs_one_run_at_most(world, pattern, runs):
    world.repo.protect(pattern, pushers=("writer",), classic=True)
    for _ in range(2):
        issue = await world.approve()
        await world.settle()
    assert len(world.model.prompts) == runs
    assert "those who may push" in (await world.api.get("/api/queue")).text

    world.repo.protections.clear()
    await world.advance(300)
    assert issue.pull_request
    assert "hostler/issue-0" not in await world.repo.branches()
