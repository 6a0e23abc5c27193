"""A check of commit messages can be met after the push, and nobody's commits are lost by that."""

import pytest

from dispatch.landing.rewording import BranchCommit, CannotReword, new_messages
from dispatch.runner.git import GitError
from dispatch.runner.git.messages import commit_message
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.harness import message
from dispatch.runner.spec import Rewording
from tests.model import Say, Work, Write
from tests.scenarios.landing.stories import IN_REVIEW, in_review, merging, said_on

REWORD = Say("Reword: feat: add the table\n\nThe message has a type now.")
BRANCH = [
    BranchCommit("aaaaaaa1", [], "hostler", "Add it"),
    BranchCommit("bbbbbbb2", [], "hostler", "fix: more"),
    BranchCommit("ccccccc3", [], "hostler", "Merge branch 'main' into hostler/issue-1"),
    BranchCommit("ddddddd4", [], "writer", "Add it"),
    BranchCommit("eeeeeee5", [], "hostler", "Add it", is_pushed=False),
    BranchCommit("fffffff6", [], "hostler", "fix: new", is_pushed=False),
]


def subjects(pull):
    return [commit.message.partition("\n")[0] for commit in pull.commits()]


async def with_a_bad_message(world):
    world.model.script(Write("table.sql", "one"), Say("Title: Add the table"))
    return await in_review(world)


async def object_to_it(world, pull, *steps):
    world.model.script(*steps)
    await pull.check("ci", "failure", log="##[error]type may not be empty")
    await world.settle()


@merging
@pytest.mark.config(defaults={"sign_off": True})
@pytest.mark.parametrize("signed", [False, True])
async def test_a_repair_rewords_a_pushed_commit_and_the_next_builds_on_that(world, signed):
    world.repo.protect(signed=signed)
    issue, pull = await with_a_bad_message(world)
    [before] = pull.commits()

    await object_to_it(world, pull, Say(f"Reword: {before.sha[:7]} feat: add the table\n  It is needed."))
    [after] = pull.commits()
    trailer = f"Signed-off-by: {after.author.name} <{after.author.email}>"
    assert after.message.strip() == f"feat: add the table\n\nIt is needed.\n\n{trailer}"
    assert (after.tree, after.sha in world.repo.verified) == (before.tree, signed)
    assert f"force-pushed over {before.sha[:7]}" in said_on(pull)

    await pull.comment("/fix add an index")
    await world.settle()
    assert [each.sha == after.sha for each in pull.commits()] == [True, False]
    await pull.check("ci")
    await world.settle()
    assert (pull.merged, issue.state) == (True, "closed")
    assert not [ref for ref in await world.repo.refs() if "/hostler/staging/" in ref]


@pytest.mark.parametrize("obstacle", ["other people's commits", "refused the force-push"])
async def test_messages_that_cannot_be_reworded_go_to_a_person_and_the_work_is_pushed(world, obstacle):
    issue, pull = await with_a_bad_message(world)
    if "people" in obstacle:
        await world.repo.commit({"mine.sql": "1"}, pull.head)
    else:
        world.repo.protect("hostler/*", pull_request=False)
    await world.settle()
    before = [each.sha for each in pull.commits()]

    await object_to_it(world, pull, Work(), REWORD)

    assert [each.sha for each in pull.commits()][:-1] == before
    assert obstacle in said_on(pull)
    assert "feat: add the table" in said_on(pull)
    assert issue.labels == IN_REVIEW


async def test_a_commit_that_arrives_just_before_the_force_push_is_kept(world, monkeypatch):
    _, pull = await with_a_bad_message(world)
    push, theirs = GitMirror.push, []

    async def overtaken(*arguments, **options):
        if options.get("lease"):
            theirs.append(await world.repo.commit({"mine.sql": "1"}, pull.head))
        await push(*arguments, **options)

    monkeypatch.setattr(GitMirror, "push", overtaken)
    await object_to_it(world, pull, REWORD)
    await world.advance(60)

    assert [pull.head_sha] == theirs
    assert "other people's commits" in said_on(pull)


async def test_a_force_push_whose_answer_is_lost_costs_no_second_repair(world, monkeypatch):
    issue, pull = await with_a_bad_message(world)
    push = GitMirror.push

    async def unanswered(*arguments, **options):
        await push(*arguments, **options)
        raise GitError("git push failed: the connection was reset")

    monkeypatch.setattr(GitMirror, "push", unanswered)
    await object_to_it(world, pull, Say("Reword: feat: add the table"))
    await world.advance(60)

    assert (subjects(pull), issue.labels) == (["feat: add the table"], IN_REVIEW)
    assert len(world.model.prompts) == 2


@pytest.mark.parametrize(("commit", "changed"), [("aaaaaaa", "ae"), ("bbbbbbb", "b"), ("", "abe")])
def test_a_rewording_covers_hostlers_commits_that_share_the_message(commit, changed):
    messages = new_messages(BRANCH, [Rewording(commit=commit, message="Fixes #2")], "hostler", 1)

    assert "".join(sha[0] for sha in messages) == changed
    assert set(messages.values()) == {"Fixes issue #2"}


@pytest.mark.parametrize("commit", ["ddddddd", "1234567"])
def test_only_hostlers_own_commits_can_be_named(commit):
    with pytest.raises(CannotReword, match=commit):
        new_messages(BRANCH, [Rewording(commit=commit, message="feat: x")], "hostler", 1)


@pytest.mark.parametrize(
    ("said", "commit", "rewordings"),
    [
        ("Reword: feat: a\nDone.", "", [("", "feat: a")]),
        ("Done.\n**Reword:** `ABC1234` -> `feat: a`", "", [("abc1234", "feat: a")]),
        (
            "reword abc1234: feat: a\nReword: def5678: b\nDone.",
            "",
            [("abc1234", "feat: a"), ("def5678", "b")],
        ),
        ("Reword: defaced pages load\nDone.", "", [("", "defaced pages load")]),
        ("Commit: b\r\n  Why.\r\n\r\n  Refs: 4\r\nReword: a\r\n\r\nDone.", "b\nWhy.\n\nRefs: 4", [("", "a")]),
    ],
)
def test_commit_messages_are_read_from_the_final_message(said, commit, rewordings):
    read = message.updated(message.parse(said), message.FinalMessage(""))

    assert (read.text, read.commit) == ("Done.", commit)
    assert [(each.commit, each.message) for each in read.rewordings] == rewordings


def test_a_commits_body_is_as_harmless_as_its_subject():
    said = "fix\n#2 is next [skip ci] for @octocat\nCo-authored-by: Octocat <o@example.com>\nFixes #1"

    assert commit_message(said, 1) == "fix\n\nissue #2 is next (skip ci) for `@octocat`\nFixes #1"
