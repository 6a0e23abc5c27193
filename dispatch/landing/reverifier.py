"""`verify` for a Landing, with no agent: on its branch merged with its target, or on any one commit."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle, Superseded
from dispatch.landing.judge import Blocked, Waiting, quoted
from dispatch.landing.judge.verdicts import LASTING_FAULT, github_failing, within_limit
from dispatch.landing.model import Landing, MergeVerification
from dispatch.landing.pushing import Target, send
from dispatch.landing.speculation import Speculator
from dispatch.landing.trial_merge import trial_merge
from dispatch.runner.git import GitError
from dispatch.runner.git.commits import tree_of
from dispatch.runner.git.mirror import PushRefused
from dispatch.runs.agentless import AgentlessRuns
from dispatch.runs.specs import environment_of
from dispatch.settings import ProjectSettings, Settings
from frontier.background import Background
from frontier.github import branches, pulls
from frontier.github.errors import GitHubError, Rejected
from frontier.rules.issue_status import EndedBy, Why
from frontier.rules.refs import Ref

RETRY_AFTER = 60
REMEMBERED_PASSES = 200
GIVE_UP_AFTER = 6 * 3600
VERIFYING = Why("verifying", "running verify on the branch merged with its target, with no agent")


class CannotVerify(Exception):
    """Something other than the code kept `verify` from giving a result."""


def cannot_verify(cause: str, landing: Landing, until: float, now: float) -> Waiting | Blocked:
    why = Why("cannot_verify", f"verify cannot be run: {quoted(cause, 300)}", EndedBy.OPERATOR)
    return within_limit(Waiting(why, GIVE_UP_AFTER, until), landing, now)


async def _has_the_verified_tip(access: ProjectAccess, landing: Landing) -> bool:
    result = landing.verification
    if not (result and result.passed and landing.base):
        return True
    return await access.read(branches.tip(access.repo, landing.base)) == result.target


async def _has_the_same_target(access: ProjectAccess, landing: Landing) -> bool:
    """A request to merge names the head, but not the branch that it goes into."""
    assert landing.pull
    return (await access.read(pulls.read(access.repo, landing.pull))).base == landing.base


@dataclass
class _Job:
    commits: tuple[str, str]
    stop: asyncio.Event = field(default_factory=asyncio.Event)


class _Setback(NamedTuple):
    """Why the last job gave no result."""

    cause: str
    may_pass: bool
    """GitHub failed, and refused nothing."""
    since: float
    """When the first of the jobs that failed in a row did."""
    retry_at: float

    def verdict(self, landing: Landing, now: float) -> Waiting | Blocked:
        until = self.retry_at if self.retry_at > now else now + RETRY_AFTER
        if not self.may_pass:
            return cannot_verify(self.cause, landing, until, now)
        ended_by = EndedBy.OPERATOR if now >= self.since + LASTING_FAULT else EndedBy.HOSTLER
        return Waiting(github_failing(self.cause, ended_by), until=until)


class Reverifier:
    def __init__(
        self,
        runs: AgentlessRuns,
        settings: Callable[[], Settings],
        background: Background,
        look_again: Callable[[Ref], object],
    ) -> None:
        self._runs = runs
        self._settings = settings
        self._background = background
        self._look_again = look_again
        self._merging: defaultdict[tuple[str, str | None], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._jobs: dict[Ref, _Job] = {}
        self._setbacks: dict[Ref, _Setback] = {}
        self._passes: dict[tuple[int, str, str, str], str | None] = {}
        """The command that passed, by Project, files, commit of the base and settings."""
        self.speculator = Speculator(self._verify_early, settings, background)

    def start(self, access: ProjectAccess, handle: LandingHandle, *, push: bool) -> Waiting | Blocked:
        """Have `Landing.verification` found in the background. With `push`, a merge that passes is pushed."""
        landing, now = handle.landing, access.clock.now()
        assert landing.head
        assert landing.base_tip
        wanted, setback = (landing.head, landing.base_tip), self._setbacks.get(landing.ref)
        if job := self._jobs.get(landing.ref):
            if job.commits != wanted:
                job.stop.set()
        elif not setback or now >= setback.retry_at:
            job = self._jobs[landing.ref] = _Job(wanted)
            self._background.spawn(self._see_through(access, handle, job, push), f"verify {landing.ref}")
        return setback.verdict(landing, now) if setback else Waiting(VERIFYING)

    @asynccontextmanager
    async def before_a_merge(
        self, access: ProjectAccess, landing: Landing, into_a_plan: bool
    ) -> AsyncIterator[bool]:
        """Lets one merge into a target go at a time. False if the target is not what was judged."""
        async with self._merging[landing.ref.project, landing.base]:
            checks = [_has_the_verified_tip(access, landing)]
            checks += [_has_the_same_target(access, landing)] if into_a_plan else []
            yield all(await asyncio.gather(*checks))

    def stop(self, ref: Ref) -> None:
        """The Landing needs no result any more."""
        self._setbacks.pop(ref, None)
        self.speculator.stop(ref)
        if job := self._jobs.get(ref):
            job.stop.set()

    async def of_commit(
        self, access: ProjectAccess, landing: Landing, commit: str, target: str, stop: asyncio.Event
    ) -> MergeVerification:
        """Verify a commit in the mirror that holds the target's. Raises CannotVerify."""
        settings = self._project(landing)
        if settings.verify == "":
            return MergeVerification(commit, target)
        setup_commit, tree = await asyncio.gather(
            self._setup_commit(access, landing), tree_of(access.mirror, commit)
        )
        judged = access.project.id, tree, setup_commit or target, environment_of(settings).model_dump_json()
        if judged in self._passes:
            return MergeVerification(commit, target, passed=True, command=self._passes[judged])
        places = {"branch": landing.branch, "base_branch": landing.base, "setup_commit": setup_commit}
        outcome = await self._runs.verify(
            access.project, landing.ref, stop, base=target, start=commit, **places
        )
        failure = outcome.failure
        if outcome.kind == "interrupted" or (failure and failure.code not in ("verify_failed", "timeout")):
            raise CannotVerify(failure.message if failure else "it was interrupted")
        if outcome.verified and not failure:
            self._passes[judged] = outcome.verify_command
            if len(self._passes) > REMEMBERED_PASSES:
                del self._passes[next(iter(self._passes))]
        return MergeVerification(
            commit,
            target,
            passed=False if failure else outcome.verified,
            command=outcome.verify_command,
            complaint=access.secrets.scrub(failure.message) if failure else "",
            fails_on_target=outcome.fails_on_target,
        )

    async def _setup_commit(self, access: ProjectAccess, landing: Landing) -> str | None:
        """The base's tip, unless that is the target. `setup` and its secrets are for the base alone."""
        base = self._project(landing).base_or(access.project.default_branch)
        if landing.base == base:
            return None
        if not (tip := await access.read(branches.tip(access.repo, base))):
            raise CannotVerify(f"the base {base} does not exist")
        await access.mirror.ensure(access.remote, tip)
        return tip

    async def _verify_early(
        self, access: ProjectAccess, landing: Landing, commit: str, target: str, stop: asyncio.Event
    ) -> None:
        with suppress(CannotVerify):
            await self.of_commit(access, landing, commit, target, stop)

    async def _see_through(self, access: ProjectAccess, handle: LandingHandle, job: _Job, push: bool) -> None:
        ref = handle.ref
        try:
            with suppress(Superseded):
                await self._merge_and_verify(access, handle, job, push)
            self._setbacks.pop(ref, None)
        except (CannotVerify, GitError, GitHubError) as error:
            if not job.stop.is_set():
                now, cause = access.clock.now(), access.secrets.scrub(str(error))
                since = self._setbacks[ref].since if ref in self._setbacks else now
                may_pass = not isinstance(error, CannotVerify | PushRefused | Rejected)
                self._setbacks[ref] = _Setback(cause, may_pass, since, now + RETRY_AFTER)
        finally:
            del self._jobs[ref]
        self._look_again(ref)

    async def _merge_and_verify(
        self, access: ProjectAccess, handle: LandingHandle, job: _Job, push: bool
    ) -> None:
        (head, target), landing = job.commits, handle.landing
        merged, conflicts = await trial_merge(access, landing, self._project(landing), head, target)
        await self.speculator.settle(access, landing.ref, merged, job.stop)
        if conflicts:
            handle.update(reverified=MergeVerification(head, target, conflicts=conflicts))
            return
        result = landing.verification or await self.of_commit(access, landing, merged, target, job.stop)
        is_sound = result.passed is not False
        if not (push and is_sound and merged != head) or job.stop.is_set():
            handle.update(reverified=replace(result, head=head))
            return
        signed = await access.demands_signatures(landing.base or "", self._project(landing))
        if not handle.landing.phase.concluded:
            tip = await send(access, merged, Target(landing.branch, head, target, signed))
            replaced = head, access.clock.now()
            handle.update(reverified=replace(result, head=tip), head=tip, fork=target, replaced=replaced)

    def _project(self, landing: Landing) -> ProjectSettings:
        return self._settings().project(landing.ref.project)
