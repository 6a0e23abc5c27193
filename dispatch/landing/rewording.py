"""Gives commits that Hostler has pushed other messages, where a check or a person objects to them.

This is the only force-push. Every commit keeps its files, only Hostler's own are written anew, and the push
is refused if the branch has moved meanwhile.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.judge import quoted
from dispatch.landing.model import Work
from dispatch.landing.pushing import Pushed, Target, signed_in_the_mirror
from dispatch.runner.git.commits import CommitWriter, contains, same_files
from dispatch.runner.git.lineage import Footing
from dispatch.runner.git.messages import MERGE, commit_message, without_sign_off
from dispatch.runner.git.mirror import GitMirror, PushRefused
from dispatch.runner.spec import Rewording
from dispatch.wording import code
from frontier.rules.markdown import fenced, sentence

OTHERS_COMMITS = "other people's commits would have to be written anew too"


class CannotReword(Exception):
    """Its text says why."""


class BranchCommit(NamedTuple):
    sha: str
    parents: list[str]
    author: str
    message: str
    """Without its sign-off."""
    is_signed_off: bool = False
    is_pushed: bool = True


def new_messages(
    commits: Sequence[BranchCommit], asked: Sequence[Rewording], author: str, issue: int | None
) -> dict[str, str]:
    """By commit. Repairs inherit a message, so the author's other commits with the same one change too."""
    own = [each for each in commits if each.author == author]
    pushed, messages = [each for each in own if each.is_pushed], dict[str, str]()
    for rewording in sorted(asked, key=lambda each: bool(each.commit)):
        if not rewording.commit:
            old = {each.message for each in pushed if not each.message.startswith(MERGE)}
        elif not (old := {each.message for each in pushed if each.sha.startswith(rewording.commit)}):
            raise CannotReword(f"{rewording.commit} is none of Hostler's own commits on this branch")
        if message := commit_message(rewording.message, issue):
            messages |= {each.sha: message for each in own if each.message in old}
    return messages


async def reword(
    access: ProjectAccess, handle: LandingHandle, work: Work, place: Footing, *, signed: bool
) -> Pushed | None:
    """Push the work with its new messages. None if they change nothing. Can be repeated."""
    mirror, tip = access.mirror, place.pushed
    assert tip
    if work.reworded and await contains(mirror, work.reworded, tip):
        return Pushed(tip, await same_files(mirror, work.head, tip))
    if handle.landing.plan:
        raise CannotReword("the plan's Issues are built on these commits")
    if not await contains(mirror, tip, work.head):
        raise CannotReword(OTHERS_COMMITS)
    if not (head := await _rewritten(mirror, work, place)):
        return None

    async def push(*, signed: bool) -> Pushed:
        target = Target(place.branch, tip, place.base, signed)
        sha = await signed_in_the_mirror(access, head, target) if signed else head
        handle.update(work=replace(work, reworded=sha))
        await mirror.push(await access.remote(), sha, place.branch, lease=tip)
        return Pushed(sha, exact=True)

    try:
        try:
            return await push(signed=signed)
        except PushRefused as refusal:
            if signed or refusal.code != "unsigned":
                raise
            return await push(signed=True)
    except PushRefused as refusal:
        if refusal.code == "not_fast_forward":
            raise
        raise CannotReword(f"GitHub refused the force-push ({quoted(refusal.message, 300)})") from None


async def _commits_of(mirror: GitMirror, head: str, place: Footing) -> list[BranchCommit]:
    """Those that the target lacks, parents first."""
    order = ("-z", "--reverse", "--topo-order", "--format=%H %P%n%an%n%B")
    listed = await mirror.git("log", *order, head, f"^{place.base}")
    unpushed, commits = (await mirror.git("rev-list", head, f"^{place.pushed}")).split(), []
    for entry in listed.split("\0")[:-1]:
        shas, author, message = entry.split("\n", 2)
        (sha, *parents), bare = shas.split(), without_sign_off(message)
        commits.append(BranchCommit(sha, parents, author, bare, bare != message.strip(), sha not in unpushed))
    return commits


async def _rewritten(mirror: GitMirror, work: Work, place: Footing) -> str | None:
    commits = await _commits_of(mirror, work.head, place)
    messages = new_messages(commits, work.rewordings, place.author[0], place.number)
    writer, copies = CommitWriter(mirror, place.author, sign_off=place.sign_off), dict[str, str]()
    for each in commits:
        parents = [copies.get(sha, sha) for sha in each.parents]
        is_as_asked = (messages.get(each.sha), place.sign_off) == (each.message, each.is_signed_off)
        if parents == each.parents and (is_as_asked or each.sha not in messages):
            continue
        if each.author != place.author[0]:
            raise CannotReword(OTHERS_COMMITS)
        copies[each.sha] = await writer.commit(each.sha, parents, messages.get(each.sha, each.message))
    return copies.get(work.head)


def done_notice(was: str) -> str:
    return (
        f"Hostler reworded its own commits, and force-pushed over {was[:7]}. Each commit has the same files "
        "as before. If you have this branch checked out, run `git pull --rebase`."
    )


def refused_notice(work: Work, reason: str, issue: int) -> str:
    asked = (
        f"{code(each.commit) if each.commit else 'For its commits'}:\n\n"
        f"{fenced(commit_message(each.message, issue))}"
        for each in work.rewordings
    )
    lead = f"The agent gave new commit messages, but Hostler has left the old ones, since {sentence(reason)}."
    return "\n\n".join((f"{lead} You can set them with `git rebase -i`.", *asked))
