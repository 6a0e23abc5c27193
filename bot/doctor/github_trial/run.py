"""Runs the trial's probes in order, and cleans up whatever happens."""

from collections.abc import Callable, Mapping

from bot.doctor.finding import Finding, fault, ok, warning
from bot.doctor.github import unanswered
from bot.doctor.github_trial.conversation import CONVERSATION_PROBES
from bot.doctor.github_trial.issues import ISSUE_PROBES
from bot.doctor.github_trial.probe import Probe
from bot.doctor.github_trial.pulls import MERGE_PROBES, PULL_PROBES
from bot.doctor.github_trial.scratch import ScratchRepository, Unmet
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from frontier.clock import Clock
from frontier.github import lag
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError, Rejected, Unavailable
from frontier.github.issues_repositories import InstalledRepository

MOST_LAG = sum(lag.PAUSES)
REFUSED = "check the App's permissions, and the repository's settings and rules"
DIFFERS = "this GitHub differs from what Hostler was built for; send this line to Hostler's maintainers"


async def _lag(scratch: ScratchRepository) -> str:
    if scratch.longest_lag > MOST_LAG:
        raise Unmet(f"a write took over {MOST_LAG:.0f} s to show")
    return f"each write showed {f'within {scratch.longest_lag:g} s' if scratch.longest_lag else 'at once'}"


PROBES = (
    *ISSUE_PROBES,
    *PULL_PROBES,
    *CONVERSATION_PROBES,
    *MERGE_PROBES,
    Probe(
        "lag",
        _lag,
        "A label may wait for a sweep, and a command or a review request may be lost",
        ("issues",),
        is_vital=False,
    ),
)


async def run_trial(
    typed: str,
    watched: Mapping[str, InstalledRepository],
    github: GitHub,
    mirrors: GitMirrors,
    clock: Clock,
    report: Callable[[Finding], None],
) -> None:
    """Writes only to the repository that `typed` names in full."""
    if (found := watched.get(typed.strip().lower())) is None:
        remedy = "make a repository with a README, give the App access to it, and name it as owner/repo"
        report(fault("trial", f"the App is not installed on a repository named {typed[:100]!r}", remedy))
        return
    try:
        scratch = ScratchRepository(github, await github.app(), found, mirrors.of(found.id), clock)
        # The first branch pushed to an empty repository becomes its default, which cannot be deleted.
        if not await _has_commits(scratch):
            report(fault("trial", f"{found.name} is empty", "add a README to it"))
            return
    except GitHubError as error:
        report(unanswered("trial", error))
        return
    try:
        held: set[str] = set()
        for probe in PROBES:
            finding = await _try(probe, scratch, held)
            held |= {probe.name} if finding.state == "ok" else set()
            report(finding)
    finally:
        report(_cleaned(scratch, await scratch.clean_up()))


async def _has_commits(scratch: ScratchRepository) -> bool:
    try:
        return await scratch.has_ref(f"refs/heads/{scratch.found.default_branch}")
    except Rejected:  # GitHub answers 409 about the refs of an empty repository
        return False


async def _try(probe: Probe, scratch: ScratchRepository, held: set[str]) -> Finding:
    if missing := [name for name in probe.needs if name not in held]:
        return warning(probe.name, f"not tried, since it needs `{missing[0]}`", "put that right first")
    try:
        return ok(probe.name, await probe.attempt(scratch))
    except Unavailable as error:
        return unanswered(probe.name, error)
    except (Unmet, GitHubError, GitError) as error:
        text = f"{' '.join(str(error).split()).rstrip('.')}. {probe.consequence}"
        return (fault if probe.is_vital else warning)(
            probe.name, text, DIFFERS if isinstance(error, Unmet) else REFUSED
        )


def _cleaned(scratch: ScratchRepository, left: list[str]) -> Finding:
    if left:
        return warning("clean-up", f"left in {scratch.found.name}: {', '.join(left)}", "remove that by hand")
    return ok(
        "clean-up", "its branches, refs and label are deleted; its Issues and pull request stay, closed"
    )
