"""Cuts a plan's branch, and sees that it holds what a child needs before the child starts."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from dispatch.landing.access import ProjectAccess
from dispatch.landing.judge.words import quoted
from dispatch.landing.landings import Landings
from dispatch.landing.model import LandingView
from dispatch.refusal import Refusal
from dispatch.runs.specs import missing_base
from dispatch.settings import Settings
from frontier.github import branch_rules, branches, pulls
from frontier.github.errors import Forbidden, GitHubError, NotFound, Rejected
from frontier.reports import Brief
from frontier.rules.branch_names import next_branch
from frontier.rules.issue_status import IssueStatus, Together
from frontier.rules.refs import Ref
from frontier.service import Frontier

RULES_REFUSE = "together_refused"
NOT_YET = "plan_branch"
"""The code of a child's wait for its plan's branch."""


class PlanBranches:
    def __init__(self, frontier: Frontier, landings: Landings, settings: Callable[[], Settings]) -> None:
        self._frontier = frontier
        self._landings = landings
        self._settings = settings
        self._cutting = asyncio.Lock()
        self._ready: dict[Together, set[Ref]] = {}
        """The branches that are known to be usable, each with the outside blockers whose code it holds."""
        self._needed: defaultdict[Together, dict[Ref, str]] = defaultdict(dict)
        """For a blocker that a branch may lack, a commit of the base that has its code."""

    def forget_all_but(self, in_use: set[Together], project: str) -> None:
        for together in [each for each in self._ready if each.plan.project == project and each not in in_use]:
            del self._ready[together]
            self._needed.pop(together, None)

    async def cut(self, plan: Ref, branch: str) -> str:
        """Make a branch for the plan at the base's head. Returns its name, or raises a Refusal.

        The name is `branch`, or a later one if a pull request from that branch has been closed or merged.
        """
        access = self._access(plan)
        while (earlier := await pulls.from_branch(access.repo, branch)) and not earlier[0].open:
            branch = next_branch(branch)
        base = self._settings().project(plan.project).base_or(access.project.default_branch)
        base_tip, tip, rule = await asyncio.gather(
            branches.tip(access.repo, base),
            branches.tip(access.repo, branch),
            branch_rules.against_pushes(access.repo, branch),
        )
        if base_tip is None:
            raise missing_base(base)
        if rule:
            raise _refused(branch, rule)
        if tip is None:
            await _create(access, branch, base_tip)
        elif tip != base_tip and not earlier:
            with suppress(Rejected):  # it has commits of its own
                await branches.move(access.repo, branch, base_tip, exists=True)
        return branch

    async def ensure(self, together: Together) -> None:
        """Cut the branch, unless that has been done. The plan may get another name for it."""
        async with self._cutting:
            if together not in self._ready and self._frontier.plans.tree.together(together.plan) == together:
                branch = together.branch if self._landing(together) else await self.cut(*together)
                self._ready[together._replace(branch=branch)] = set()
                self._frontier.plans.set_branch(together.plan, branch)

    async def prepare(self, child: IssueStatus, together: Together, brief: Brief) -> bool:
        """True if it asked GitHub, which outdates the Brief. Raises a Refusal while the child must wait."""
        if (landing := self._landing(together)) and not landing.pull:
            raise Refusal(NOT_YET, "its plan's pull request is being opened")
        if together not in self._ready:
            await self.ensure(together)
            return True
        if brief.base_sha is None:
            del self._ready[together]
            raise Refusal(NOT_YET, f"GitHub does not show its plan's branch, {quoted(together.branch)}")
        lacking = {ref for ref in child.blockers if self._is_on_the_base(ref, child.ref)} - self._ready[
            together
        ]
        if lacking and brief.setup_sha:
            wanted = {self._needed[together].setdefault(ref, brief.setup_sha) for ref in lacking}
            await self._catch_up(together, brief.base_sha, wanted, brief.setup_sha)
            self._ready.get(together, set()).update(lacking)
            return True
        return False

    def _landing(self, together: Together) -> LandingView | None:
        landing = self._landings.view(together.plan)
        return None if landing is None or landing.state.concluded else landing

    def _is_on_the_base(self, blocker: Ref, child: Ref) -> bool:
        known = self._frontier.describe(blocker)
        return blocker.project == child.project and known is not None and not known[1]

    async def _catch_up(self, together: Together, tip: str, wanted: set[str], base_tip: str) -> None:
        """A blocker outside the plan may have reached the base after the branch was cut."""
        access = self._access(together.plan)
        await access.mirror.ensure(access.remote, tip, base_tip)
        if all([await access.mirror.is_ancestor(commit, tip) for commit in wanted]):
            return
        if await access.mirror.is_ancestor(tip, base_tip):
            await branches.move(access.repo, together.branch, base_tip, exists=True)
            return
        self._needed[together].clear()  # a force-push may have dropped one of those commits
        self._landings.bring_base_in(together.plan)
        raise Refusal(
            NOT_YET, "its blocker's code is on the base, which is being merged into its plan's branch"
        )

    def _access(self, plan: Ref) -> ProjectAccess:
        if access := self._landings.access(plan.project):
            return access
        raise NotFound(None, f"{plan.project} is not watched")


async def _create(access: ProjectAccess, branch: str, commit: str) -> None:
    try:
        await branches.move(access.repo, branch, commit, exists=False)
    except (Rejected, Forbidden) as refusal:
        raise _refused(branch, f"GitHub refuses to create it: {quoted(refusal.message, 300)}") from None
    # Classic protection can be read only of a branch that exists.
    if rule := await branch_rules.against_pushes(access.repo, branch):
        with suppress(GitHubError):
            await branches.delete(access.repo, f"refs/heads/{branch}")
        raise _refused(branch, rule)


def _refused(branch: str, rule: str) -> Refusal:
    return Refusal(
        RULES_REFUSE,
        f"the plan cannot land together on {quoted(branch)}, since {rule}; exempt that branch from the rule, "
        "set another `branch_prefix`, or type `/dispatch all` to have each child land on its own",
    )
