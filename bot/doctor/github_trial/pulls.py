"""The trial's probes of code: pushes, signed commits, a pull request, its Check and its merge."""

from functools import partial

from bot.doctor.github_trial.probe import Probe
from bot.doctor.github_trial.scratch import NOTICE, ScratchRepository, Unmet
from dispatch.runner.git.mirror import PushRefused
from dispatch.wording import rescue_ref
from frontier.github import branches, checks, merge_rules, pull_editing, pulls
from frontier.github.errors import Rejected
from frontier.github.issues_repositories import Installed
from frontier.github.pulls import Pull

HEADS = "refs/heads/"
IDLE_WORKFLOW = "on: workflow_call\njobs: {}\n"


async def _shows_tip(scratch: ScratchRepository, part: str, sha: str) -> None:
    async def is_there() -> bool:
        return await branches.tip(scratch.repo, scratch.branch(part)) == sha

    await scratch.shown(f"the commit on {scratch.branch(part)}", is_there)


async def push(scratch: ScratchRepository) -> str:
    base = await scratch.commit({"README.md": f"{NOTICE}\n"})
    scratch.commits = {"base": base, "work": await scratch.commit({"work.md": "Some work.\n"}, base)}
    for part, sha in scratch.commits.items():
        await scratch.push(sha, HEADS + scratch.branch(part))
        await _shows_tip(scratch, part, sha)
    return "pushed two branches with git"


async def time_of_push(scratch: ScratchRepository) -> str:
    installed = Installed(scratch.repo.client)

    async def pushed_at() -> float:
        listed, _ = await installed.repositories(scratch.repo.urgency)
        return max((each.pushed_at for each in listed if each.id == scratch.found.id), default=0)

    async def has_risen() -> bool:
        return await pushed_at() > before

    before = await pushed_at()
    await scratch.clock.sleep(1)  # the time is in whole seconds
    await scratch.push(scratch.commits["work"], HEADS + scratch.branch("later"))
    await scratch.shown("the time of the last push", has_risen, is_lag=False)
    return "the list of repositories tells of a push"


async def rescue(scratch: ScratchRepository) -> str:
    ref = rescue_ref(scratch.name)
    await scratch.push(await scratch.commit({"rescued.md": "Unfinished.\n"}, scratch.commits["base"]), ref)
    await scratch.shown(ref, lambda: scratch.has_ref(ref))
    await branches.delete(scratch.repo, ref)
    return "pushed a ref under refs/hostler/, and deleted it"


async def signed_commit(scratch: ScratchRepository) -> str:
    """As in a delivery, the files travel by git to a ref that no branch rule covers."""
    repo, base = scratch.repo, scratch.commits["base"]
    unsigned = await scratch.commit({"signed.md": "Signed by GitHub.\n"}, base)
    await scratch.push(unsigned, f"refs/hostler/staging/{scratch.name}")
    tree = await scratch.mirror.git("rev-parse", f"{unsigned}^{{tree}}")
    sha, _ = await branches.signed_commit(repo, tree, [base], scratch.name)
    scratch.own(HEADS + scratch.branch("signed"))
    await branches.move(repo, scratch.branch("signed"), sha, exists=False)
    verification = await repo.get(f"/git/commits/{sha}", lambda commit: commit["verification"])
    if not verification["verified"]:
        raise Unmet(f"GitHub did not sign the App's commit ({verification['reason']})")
    return "GitHub signs a commit that the App makes"


async def branch_rules(scratch: ScratchRepository) -> str:
    branch = scratch.found.default_branch
    await scratch.repo.query(merge_rules.CLASSIC, ref=HEADS + branch)  # Hostler itself ignores a refusal
    demands = await branches.demands_signatures(scratch.repo, branch)
    return f"the App can read those of {branch}, which {'demand' if demands else 'do not demand'} signatures"


async def workflows(scratch: ScratchRepository) -> str:
    if "workflows" in scratch.app.permissions:
        return "the App has the permission to change them, so there is no refusal to recognise"
    sha = await scratch.commit({".github/workflows/trial.yml": IDLE_WORKFLOW}, scratch.commits["base"])
    try:
        await scratch.push(sha, HEADS + scratch.branch("workflow"))
    except PushRefused as refusal:
        if refusal.code == "workflows":
            return "GitHub refuses the App's push of a workflow, in words that Hostler knows"
        raise Unmet(
            f"GitHub refused a workflow in words that Hostler does not know: {refusal.message}"
        ) from None
    raise Unmet("GitHub let the App push a workflow, though it lacks that permission")


async def _open_pull(scratch: ScratchRepository) -> Pull:
    body = f"{NOTICE}\n\nCloses #{scratch.numbers['work']}" if "work" in scratch.numbers else NOTICE
    head, base = scratch.branch("work"), scratch.branch("base")
    return await pulls.create(scratch.repo, head, base, "Hostler's trial", body)


async def pull_request(scratch: ScratchRepository) -> str:
    scratch.numbers["pull"] = (await _open_pull(scratch)).number
    await scratch.shown("it by its branch", lambda: pulls.from_branch(scratch.repo, scratch.branch("work")))
    try:
        await _open_pull(scratch)
    except Rejected as refusal:
        if "already exists" not in refusal.message:
            raise
        return f"opened #{scratch.numbers['pull']} and found it by its branch; GitHub refuses a second"
    raise Unmet("GitHub opened a second pull request from the same branch")


async def description(scratch: ScratchRepository) -> str:
    number = scratch.numbers["pull"]
    before = await pull_editing.text(scratch.repo, number)
    wanted = before._replace(
        title=f"{before.title}, edited", body=f"{before.body}\n\n<!-- {scratch.name} -->"
    )
    await pull_editing.edit(scratch.repo, number, title=wanted.title, body=wanted.body)

    async def is_stored() -> bool:
        return await pull_editing.text(scratch.repo, number) == wanted

    await scratch.shown("the title and the description as they were written", is_stored)
    return "changed the pull request's title and description, which read back the same"


async def draft(scratch: ScratchRepository) -> str:
    pull = await pulls.read(scratch.repo, scratch.numbers["pull"])

    async def is_draft(wanted: bool) -> bool:
        return (await pulls.read(scratch.repo, pull.number)).draft == wanted

    for wanted, state in ((True, "a draft"), (False, "ready for review")):
        await pull_editing.set_draft(scratch.repo, pull, draft=wanted)
        await scratch.shown(f"the pull request as {state}", partial(is_draft, wanted))
    return "made the pull request a draft, and then ready for review"


async def check(scratch: ScratchRepository) -> str:
    repo, sha = scratch.repo, scratch.commits["work"]
    run = await checks.post(repo, sha, None, {"name": scratch.name, "status": "in_progress"})
    await checks.post(repo, sha, run, {"status": "completed", "conclusion": "success"})

    async def has_passed() -> bool:
        return (run, checks.Result.PASSED) in [
            (each.id, each.result) for each in await checks.read(repo, sha)
        ]

    await scratch.shown("that the check run has passed", has_passed)
    return "posted one, completed it, and read it among the commit's checks"


async def _mergeable(scratch: ScratchRepository) -> Pull:
    async def ask() -> Pull | None:
        pull = await pulls.read(scratch.repo, scratch.numbers["pull"])
        return pull if pull.mergeable else None

    return await scratch.shown("that the pull request can be merged", ask, is_lag=False)


async def update_branch(scratch: ScratchRepository) -> str:
    moved = await scratch.commit({"moved.md": "The base moves on.\n"}, scratch.commits["base"])
    await scratch.push(moved, HEADS + scratch.branch("base"))
    await _shows_tip(scratch, "base", moved)
    pull = await _mergeable(scratch)
    await pulls.update_branch(scratch.repo, pull)

    async def has_moved() -> bool:
        return (await pulls.read(scratch.repo, pull.number)).head != pull.head

    await scratch.shown("a new head on the pull request", has_moved, is_lag=False)
    return "GitHub merged the moved base into the pull request"


async def merge(scratch: ScratchRepository) -> str:
    repo, pull = scratch.repo, await _mergeable(scratch)
    await pulls.merge_queue(repo, pull.number)
    await merge_rules.read(repo, pull)
    try:
        await pulls.merge(repo, pull._replace(head=scratch.commits["base"]), scratch.name, "")
    except Rejected:
        await _shows_tip(scratch, "base", await pulls.merge(repo, pull, scratch.name, ""))
        return f"merged it into {scratch.branch('base')}; GitHub refuses to when another head is named"
    raise Unmet("GitHub merged a head other than the one that was named")


async def closing_words(scratch: ScratchRepository) -> str:
    await scratch.clock.sleep(5)  # GitHub closes Issues a moment after the merge
    if (await scratch.endpoints.issue(scratch.numbers["work"])).data["state"] != "open":
        raise Unmet("a merge into a branch other than the default one closed an Issue")
    return "a merge into a branch other than the default one closes no Issue"


PULL_PROBES = (
    Probe("push", push, "No work can be delivered"),
    Probe(
        "time of push",
        time_of_push,
        "With no webhook, a change of `.github/hostler.toml` is seen only when an Issue next starts",
        ("push",),
        is_vital=False,
    ),
    Probe("rescue ref", rescue, "Unfinished work stays on the server, and is not on GitHub", ("push",)),
    Probe(
        "signed commit",
        signed_commit,
        "Work cannot land on a branch that demands signatures",
        ("push",),
        is_vital=False,
    ),
    Probe(
        "branch rules",
        branch_rules,
        "A demand for signatures is noticed only when a push or a merge is refused",
        is_vital=False,
    ),
    Probe(
        "workflows",
        workflows,
        "An agent's change to a workflow is not stopped, or not explained, as the manual says",
        ("push",),
    ),
    Probe("pull request", pull_request, "Work cannot be offered for review, or is offered twice", ("push",)),
    Probe(
        "description",
        description,
        "A repair cannot update a pull request's text",
        ("pull request",),
        is_vital=False,
    ),
    Probe(
        "draft",
        draft,
        "A plan that lands together cannot show whether it is finished",
        ("pull request",),
        is_vital=False,
    ),
    Probe("check", check, "Pull requests get no Check, and Hostler cannot judge their CI", ("push",)),
    Probe(
        "update branch",
        update_branch,
        "Where the rules want a branch up to date, a person must update it",
        ("pull request",),
        is_vital=False,
    ),
)
MERGE_PROBES = (
    Probe("merge", merge, 'Do not set landing = "merge", and land no plan together', ("pull request",)),
    Probe(
        "closing words",
        closing_words,
        "An Issue may close, and free its dependents, before its work is on the base",
        ("issues", "merge"),
    ),
)
