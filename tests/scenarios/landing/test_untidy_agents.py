"""An agent does random things with files and git, mends nothing, and still no promise is broken.

`HOSTLER_SEEDS=200` plays more of them.
"""

import os
import random
import re

import pytest

from dispatch.runner.environment.commands import Commands
from tests.model import Hold, Say, Shell
from tests.scenarios.landing.stories import said_on

LINES = "".join(f"line {n}\n" for n in range(200))
VERIFY = "git add -Af; echo verified $(git write-tree)"
COMMIT = "git add -A; git commit -qm 'Fixes #1 [skip ci]'"
CHANGES = (
    "echo {mark} >new{n}.py",
    "sed -i 's/^line {line}$/{mark}/' app.py",
    "mkdir -p lib; echo {mark} >lib/ignored{n}.py",
    "echo own{n}.py >>.gitignore; echo {mark} >own{n}.py",
    "git init -q inner{n}; echo {mark} >inner{n}/code.py",
)
ACTS = (
    COMMIT,
    COMMIT,
    "git add -A",
    "git checkout -qb side{n}",
    "git checkout -qb side{n}; {change}; {commit}; git checkout -q -",
    "git checkout -q --detach; {change}; {commit}; git rev-parse HEAD >>~/detached; git checkout -q -",
    "git checkout -q $(last_branch)",
    "git checkout -q main",
    "{change}; {commit}; git tag try{n}; git reset -q --hard HEAD~",
    "git merge -q --no-edit $(last_branch) || git merge --abort",
    "git stash -q",
    "git stash -qu",
    "git stash -q; git stash pop -q",
    "git rebase -q main || git rebase --abort",
    "git commit -q --amend -m 'Closes #1'",
    "git reset -q --soft HEAD~",
    "git reset -q --hard",
    "git reset -q --hard HEAD~",
    "git worktree add -q -b tree{n} ~/tree{n} && (cd ~/tree{n}; echo {mark} >new{n}.py)",
    "git worktree add -q -b tree{n} tree{n} && (cd tree{n}; echo {mark} >new{n}.py; {commit})",
    "mkdir -p node_modules/left; echo junk >node_modules/left/index.js",
    "rm -rf .git; git init -q; git config user.name agent; git config user.email agent@localhost; {commit}",
)
SURVEY = """{
  grep -rh --exclude-dir=.git mark_ .
  git worktree list --porcelain | sed -n 's/^worktree //p' | xargs grep -rh --exclude-dir=.git mark_
  for stash in $(git stash list --format=%H); do git stash show -pu $stash | grep '^+'; done
  for tip in $(git rev-parse --branches --tags) $(cat ~/detached); do git grep -h mark_ $tip; done
} >~/survivors 2>/dev/null; rm -f ~/detached"""
"""Lists the changes that the agent has not itself destroyed, wherever they lie."""


def doings(dice, first):
    steps = ["last_branch() { git branch --format='%(refname:short)' | tail -1; }"]
    for n in range(first, first + 2 * dice.randint(2, 6), 2):
        change, other = (
            dice.choices(CHANGES, (6, 6, 1, 1, 1))[0].format(n=each, mark=f"mark_{each}_", line=each * 4)
            for each in (n, n + 1)
        )
        act = dice.choice(ACTS).format(n=n + 1, mark=f"mark_{n + 1}_", change=other, commit=COMMIT)
        steps += [change, act] if dice.random() < 0.7 else [act, change]
    return "\n".join(steps)


async def marks_at(world, sha):
    return set(re.findall(r"mark_\d+_", await world.repo.git("diff", world.repo.tip(), sha)))


def surveyed(world):
    [survey] = world.data_dir.glob("workspaces/*/home/survivors")
    return set(re.findall(r"mark_\d+_", survey.read_text()))


async def check_promises(world, issue, verified, purged, played, survivors):
    story = "\n# Then, in a repair:\n".join(played)
    pull, refs = issue.pull_request, await world.repo.refs()
    said = said_on(issue) + (said_on(pull) if pull else "")
    reachable = set()
    for ref, sha in refs.items():
        if (pull and ref == f"refs/heads/{pull.head}") or ("/rescue/" in ref and ref in said):
            reachable |= await marks_at(world, sha)
    assert survivors <= reachable, story

    history = await world.repo.git("log", "--all", "--format=%B", "--name-only")
    assert not re.search(r"(Fixes|Closes) #1\b|\[skip ci\]|node_modules", history), story
    assert not (purged and "password.txt" in history), story
    if pull and issue.labels == {"agent-in-review"}:
        assert await world.repo.git("rev-parse", f"{pull.head_sha}^{{tree}}") in verified, story
        assert "160000" not in await world.repo.git("ls-tree", "-r", "--format=%(objectmode)", pull.head_sha)


@pytest.mark.config(defaults={"verify": VERIFY, "max_attempts": 1})
@pytest.mark.parametrize("seed", range(int(os.environ.get("HOSTLER_SEEDS", "4"))))
async def test_whatever_an_agent_does_with_git(world, monkeypatch, seed):
    dice, verified, run = random.Random(seed), set(), Commands.run

    async def noting(*arguments):
        output = await run(*arguments)
        verified.update(re.findall(r"verified (\w{40})", output))
        return output

    monkeypatch.setattr(Commands, "run", noting)
    other = await world.open_issue("Someone else's")
    clean = await world.repo.commit({"app.py": LINES, ".gitignore": "lib/\n"})
    if purged := seed % 2 == 1:
        await world.repo.commit({"password.txt": "hunter2\n"})
    world.model.script(Say("I leave that as it is."), text="Before it is delivered", times=None)
    script = doings(dice, 0)
    played = [script]
    world.model.script(
        Shell(script), Shell(SURVEY), hold := Hold(), Say("Title: Fixes #1 [skip ci]\n\nCloses #1")
    )
    issue = await world.approve("Add the table")
    await world.settle()
    await world.repo.commit({"news.txt": "1\n"}, start=clean if purged else None, force=purged, by="admin")
    survivors = surveyed(world)
    hold.release()
    await world.settle()
    await check_promises(world, issue, verified, purged, played, survivors)

    for first in (16, 32):
        if issue.labels != {"agent-in-review"}:
            break
        await world.repo.commit({"news.txt": f"{first}\n"})
        played.append(script := doings(dice, first))
        world.model.script(Shell(script), Shell(SURVEY), hold := Hold(), Say("Commit: Resolves #1\n\nDone."))
        await issue.pull_request.comment("/fix go over it again")
        await world.settle()
        undone = await marks_at(world, issue.pull_request.head_sha) if "--hard HEAD~" in script else set()
        survivors = surveyed(world) - undone
        hold.release()
        await world.settle()
        await check_promises(world, issue, verified, purged, played, survivors)

    if issue.labels == {"agent-in-review"}:
        await issue.pull_request.merge(dice.choice(("merge", "squash")))
        await world.settle()
        assert issue.state == "closed"
    assert other.state == "open"
