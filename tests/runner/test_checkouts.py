import pytest

from tests.runner.yard import BRANCH, commit, git, new_repo

COMMITTED = "touch committed; git add -A; git commit -qm 'Own commit'"
MALFORMED = "git cat-file commit HEAD | sed 's/^author.*/author broken/'"


@pytest.mark.parametrize(
    "mischief",
    [
        "git checkout -qb elsewhere",
        "git checkout -q --detach",
        "git checkout -q --orphan alone",
        "git reset -q --soft HEAD~2; git commit -q --amend -m Rewritten",
        "touch .git/index.lock .git/HEAD.lock",
        "echo junk >.git/index",
        "echo [junk >.git/config",
        "echo junk >.git/HEAD",
        "rm -rf .git",
        "rm -rf .git; git init -q",
        "rm -rf .git; ln -s /nowhere .git",
        "chmod 0 .git/objects",
        f"git update-ref HEAD $({MALFORMED} | git hash-object -w --literally -t commit --stdin)",
    ],
)
async def test_an_agent_that_upsets_git_loses_no_work(yard, mischief):
    first = await yard.done("touch earlier")

    outcome = await yard.done(f"{COMMITTED}; {mischief}; touch loose", pushed=first.head)

    assert await yard.changed(outcome) == {"earlier", "committed", "loose"}
    assert await yard.mirror.is_ancestor(first.head, outcome.head)
    after = await yard.done("git status --short --branch", pushed=outcome.head)
    assert (after.text, after.head) == (f"## {BRANCH}", outcome.head)


async def test_committed_and_odd_files_arrive_in_one_commit_of_hostlers(yard):
    script = f"""{COMMITTED}; rm README.md; mkdir README.md; touch README.md/in ':(odd) é*' ./-f
        echo true >run; chmod +x run; ln -s /etc/hosts link"""

    outcome = await yard.done(script)

    raw = await yard.mirror.git("diff", "--raw", "--no-renames", "-z", yard.base, outcome.head)
    fields = raw.split("\0")[:-1]
    modes = {path: change.split()[1] for change, path in zip(fields[::2], fields[1::2], strict=True)}
    plain = dict.fromkeys(("committed", "README.md/in", ":(odd) é*", "-f"), "100644")
    others = {"README.md": "000000", "run": "100755", "link": "120000"}
    assert modes == plain | others
    assert await yard.mirror.git("log", "--format=%s", f"{yard.base}..{outcome.head}") == "Do the work"


async def test_a_kept_checkout_follows_a_persons_commit(yard):
    first = await yard.done("touch first")
    await yard.mirror.push(await yard.remote(), first.head, BRANCH)
    git(yard.origin, "checkout", "-q", BRANCH)
    theirs = commit(yard.origin, {"theirs": ""})

    outcome = await yard.done("touch second", start=first.head, pushed=theirs)

    assert await yard.changed(outcome) == {"first", "theirs", "second"}


async def test_a_checkout_moves_to_work_that_went_on_elsewhere_and_keeps_its_own(yard):
    here = await yard.done("touch here")
    there = await yard.done("touch there", workspace="two")

    outcome = await yard.done("touch more", start=there.head)

    assert await yard.changed(outcome) == {"there", "more"}
    assert await yard.mirror.resolve(f"refs/hostler/left/{here.head}") == here.head
    assert here.head in yard.prompts[-1]


async def test_a_kept_checkout_with_no_work_moves_to_the_newer_base(yard):
    await yard.done("true", setup="echo patched >README.md")
    commit(yard.origin, {"README.md": "newer\n"})

    outcome = await yard.done("cat README.md")

    assert (outcome.text, outcome.head) == ("newer", None)


async def test_a_clean_merge_is_made_before_the_agent_starts(yard):
    first = await yard.done("touch mine")
    newer = commit(yard.origin, {"theirs": ""})

    outcome = await yard.done("test -f theirs", start=first.head, merge=[newer])

    assert await yard.mirror.is_ancestor(newer, outcome.head)
    assert yard.prompts[-1] == "Do the work."


@pytest.mark.parametrize("careless", ["true", "git merge --abort || true", "sed -i '/^>>>/d' README.md"])
async def test_conflicts_are_named_to_the_agent_and_markers_left_behind_fail(yard, careless):
    first = await yard.done("echo mine >README.md")
    newer = commit(yard.origin, {"README.md": "theirs\n"})

    left = await yard.run(careless, start=first.head, merge=[newer])
    assert "conflicts in: README.md." in yard.prompts[-1]
    assert (left.failure.code, left.failure.message) == (
        "conflict_left",
        "Conflict markers are left in README.md.",
    )

    mended = await yard.done("echo both >README.md", start=left.head, workspace="two")
    assert "conflicts in: README.md." in yard.prompts[-1]
    assert await yard.mirror.is_ancestor(newer, mended.head)


async def test_work_survives_a_force_pushed_base(yard):
    first = await yard.done("touch mine")
    git(yard.origin, "commit", "-q", "--amend", "-m", "Another root")

    outcome = await yard.done("true", start=first.head)

    assert await yard.mirror.git("rev-parse", f"{outcome.head}^") == yard.base
    assert await yard.changed(outcome) == {"mine"}


async def test_what_a_force_push_dropped_does_not_come_back_as_work(yard):
    commit(yard.origin, {"dropped": ""})
    await yard.done("true")
    git(yard.origin, "reset", "-q", "--hard", "HEAD~")

    assert await yard.changed(await yard.done("touch work")) == {"work"}


async def test_a_run_that_ends_before_it_moves_still_answers_with_the_newest_work(yard):
    here = await yard.done("touch here")
    there = await yard.done("touch there", start=here.head, workspace="two")

    outcome = await yard.run("true", start=there.head, mounts=["/no/such/folder"])

    assert (outcome.kind, outcome.head) == ("failed", there.head)


async def test_lfs_pointers_stay_pointers(yard):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 12\n"
    commit(yard.origin, {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "big.bin": pointer})

    outcome = await yard.done("touch big.bin work; cat big.bin")

    assert outcome.text == pointer.strip()
    assert await yard.changed(outcome) == {"work"}


@pytest.mark.parametrize("reachable", [True, False])
async def test_submodules_are_fetched_from_the_web_only_and_their_pointers_survive(yard, web, reachable):
    library = new_repo(yard.folder / "www/library", {"code": "library"})
    git(library, "update-server-info")
    url = f"http://{web()}/library/.git" if reachable else library
    git(yard.origin, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    commit(yard.origin, {".gitmodules": f'[submodule "lib"]\n\tpath = lib\n\turl = {url}\n'})

    first = await yard.done("touch work; ls lib", verify="true")
    assert first.text == ("code" if reachable else "")

    commit(yard.origin / "lib", {"code": "newer"})
    merged = await yard.done("touch more", start=first.head, merge=[commit(yard.origin, {})])
    assert await yard.changed(merged) == {"work", "more"}


async def test_a_spare_checkout_is_brought_up_to_date_and_used_once(yard):
    commit(yard.origin, {"dropped": "", "kept": ""})
    await yard.done("true", kind="prepare")
    (inode,) = (file.stat().st_ino for file in yard.data.glob("spares/*/checkout/kept"))
    (yard.origin / "dropped").unlink()
    commit(yard.origin, {"README.md": "newer\n"})

    first = await yard.done("ls; cat README.md; touch private")
    second = await yard.done("ls", workspace="two")

    assert (yard.checkout / "kept").stat().st_ino == inode
    assert (first.text.split(), second.text.split()) == (
        ["README.md", "kept", "newer"],
        ["README.md", "kept"],
    )


async def test_a_run_on_a_large_repository_leaves_a_spare_for_the_next(yard):
    commit(yard.origin, {f"files/{number}": "" for number in range(1000)})

    await yard.done("touch private")

    await yard.idle()
    assert {path.name for path in yard.data.glob("spares/*/checkout/*")} == {".git", "README.md", "files"}
