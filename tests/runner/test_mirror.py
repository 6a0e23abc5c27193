import asyncio
import base64

import psutil
import pytest

from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors, PushRefused, Remote
from dispatch.runner.secrets import Secrets
from tests.folders import contents_under
from tests.runner.yard import KEY, commit, git


async def test_ensure_asks_the_remote_once_and_only_for_what_is_missing(yard):
    asked = []

    async def remote():
        asked.append(1)
        return await yard.remote()

    await asyncio.gather(*(yard.mirror.ensure(remote, yard.base) for _ in range(5)))
    await yard.mirror.ensure(remote, yard.base)

    assert len(asked) == 1
    assert await yard.mirror.resolve("refs/heads/trunk") == yard.base
    assert await yard.mirror.resolve("refs/heads/other") is None


async def test_ensure_finds_a_commit_on_no_branch_and_fails_for_one_that_is_nowhere(yard):
    dropped = commit(yard.origin, {"a": ""})
    git(yard.origin, "reset", "-q", "--hard", "HEAD~")

    await yard.mirror.ensure(yard.remote, dropped)

    assert await yard.mirror.is_ancestor(yard.base, dropped)
    with pytest.raises(GitError):
        await yard.mirror.ensure(yard.remote, "1" * 40)


async def test_the_token_travels_in_a_header_and_the_operators_config_is_ignored(yard):
    (yard.folder / "operator/.gitconfig").write_text("[http]\n\textraHeader = Operator: yes\n")
    seen = {}

    async def answer(reader, writer):
        seen["head"] = (await reader.readuntil(b"\r\n\r\n")).decode()
        seen["lines"] = str([process.cmdline() for process in psutil.Process().children(recursive=True)])
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/app.git"
        with pytest.raises(GitError, match="502"):
            await yard.mirror.fetch(Remote(url, "ghs_token"))

    encoded = base64.b64encode(b"x-access-token:ghs_token").decode()
    assert f"Authorization: Basic {encoded}" in seen["head"]
    assert "Operator" not in seen["head"]
    elsewhere = seen["lines"] + str(contents_under(yard.data))
    assert "ghs_token" not in elsewhere
    assert encoded not in elsewhere


async def test_a_push_never_overwrites(yard):
    outcome = await yard.done("touch work")
    git(yard.origin, "checkout", "-qb", "topic")
    theirs = commit(yard.origin, {"theirs": ""})

    with pytest.raises(PushRefused) as refused:
        await yard.mirror.push(await yard.remote(), outcome.head, "topic")

    assert (refused.value.code, git(yard.origin, "rev-parse", "topic")) == ("not_fast_forward", theirs)


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("refusing to allow a GitHub App to create or update workflow ci.yml", "workflows"),
        ("GH006: Protected branch update failed. Commits must have verified signatures.", "unsigned"),
        ("GH013: Repository rule violations found", "protected"),
        ("File is too large", "other"),
    ],
)
async def test_a_refused_push_says_why(yard, said, code):
    hook = yard.origin / ".git/hooks/pre-receive"
    hook.write_text(f"#!/bin/sh\necho '{said}'; exit 1\n")
    hook.chmod(0o755)
    await yard.mirror.fetch(await yard.remote())

    with pytest.raises(PushRefused, match=said) as refused:
        await yard.mirror.push(await yard.remote(), yard.base, "topic")

    assert refused.value.code == code


async def test_changes_and_diffs_count_from_the_merge_base(yard):
    outcome = await yard.done("git mv README.md 'new\tname'; printf '\\0' >binary; seq 100000 >long")
    newer = commit(yard.origin, {"theirs": ""})
    await yard.mirror.ensure(yard.remote, newer)

    assert await yard.mirror.changed_paths(newer, outcome.head) == [
        "README.md",
        "binary",
        "long",
        "new\tname",
    ]
    assert await yard.mirror.diff(newer, outcome.head, 10) == "diff --git"
    assert "theirs" not in await yard.mirror.diff(newer, outcome.head, 10**7)


async def test_a_bundle_carries_commits_to_another_mirror_unless_it_is_incomplete(yard):
    outcome = await yard.done("touch work")
    other, file = GitMirrors(yard.folder / "other").of(1), yard.folder / "bundle"
    await yard.mirror.bundle(file, [outcome.head], not_=[yard.base, "1" * 40])
    with pytest.raises(GitError):
        await other.unbundle(file)
    assert await other.resolve(outcome.head) is None

    await other.ensure(yard.remote, yard.base)
    await other.unbundle(file)

    assert await other.git("show", f"{outcome.head}:work") == ""


async def test_a_malformed_commit_is_not_taken_in(yard):
    text = f"tree {git(yard.origin, 'rev-parse', 'HEAD^{tree}')}\nauthor broken\n\nBroken\n"
    (yard.folder / "commit").write_text(text)
    await yard.mirror.fetch(await yard.remote())
    broken = await yard.mirror.git("hash-object", "-w", "--literally", "-tcommit", f"{yard.folder}/commit")
    await yard.mirror.bundle(yard.folder / "bundle", [broken])

    with pytest.raises(GitError, match="fsck"):
        await GitMirrors(yard.folder / "other").of(1).unbundle(yard.folder / "bundle")


async def test_tidying_keeps_what_checkouts_borrow(yard, monkeypatch):
    outcome = await yard.done("touch work")
    await yard.mirror.drop("refs/hostler/runs/run-1")
    await yard.mirror.git("config", "gc.autoPackLimit", "1")
    monkeypatch.setattr(yard.mirror, "_tidy_due", 0)

    await yard.mirror.tidy()

    assert len(list(yard.mirror.objects.glob("pack/*.pack"))) == 1
    assert await yard.changed(outcome) == {"work"}


def test_secrets_are_recognised_as_programs_write_them():
    secrets = Secrets()
    secrets.learn("pass/word+123 \n", "-----BEGIN KEY-----\nfirstlineofkey\n-----END KEY-----", "short", None)

    assert secrets.scrub("pass/word+123 pass%2Fword%2B123 firstlineofkey") == "[secret] [secret] [secret]"
    encoded = [base64.b64encode(b"?" * n + b"pass/word+123!").decode() for n in range(3)]
    assert all("[secret]" in secrets.scrub(text) for text in encoded)
    assert secrets.scrub("-----BEGIN KEY----- short") == "-----BEGIN KEY----- short"


@pytest.mark.parametrize("cut", [1, 9, len(KEY) - 1])
def test_a_secret_that_arrives_in_two_pieces_is_still_removed(cut):
    secrets = Secrets()
    secrets.learn(KEY)

    shown, held = secrets.split(f"is {KEY[:cut]}")

    assert (shown, secrets.split(f"{held}{KEY[cut:]}.")) == ("is ", ("[secret].", ""))


async def test_the_tags_are_the_remotes_after_every_fetch_whatever_their_names(yard):
    for name in ("v1", "it's/odd", "d\u00e9j\u00e0", "gone"):
        git(yard.origin, "tag", name)
    git(yard.origin, "tag", "-am", "With a message", "v2")
    await yard.mirror.fetch(await yard.remote())
    git(yard.origin, "tag", "-d", "gone")

    for _ in range(2):
        await yard.mirror.fetch(await yard.remote())
        listed = git(yard.origin, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        assert yard.mirror.tags().decode().splitlines() == listed.splitlines()
