"""Approving a whole plan: `/dispatch all` and `/dispatch together`."""

from collections.abc import Callable, Collection
from itertools import groupby

from dispatch.controls.base import Actor, Answer, IssueLookup, asking_github
from dispatch.landing.landings import Landings
from dispatch.plans.branches import PlanBranches
from dispatch.plans.service import Plans
from dispatch.refusal import Refusal
from dispatch.settings import Settings
from frontier.plan_survey import Descendant
from frontier.rules.branch_names import first_branch
from frontier.rules.issue_status import IssueStatus, Why, naming
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref
from frontier.service import Frontier
from frontier.wording import counted

MOST_NAMED = 50


def passed_over(found: Collection[Descendant], project: str) -> list[Why]:
    """One reason for each kind of objection."""
    objections = sorted((each.objection, each.ref) for each in found if each.objection)
    return [
        naming(why.code, f"passed over {{}}: {why.text}", [ref for _, ref in group], project, most=MOST_NAMED)
        for why, group in groupby(objections, lambda each: each[0])
    ]


class PlanControls:
    def __init__(
        self,
        lookup: IssueLookup,
        plans: Plans,
        branches: PlanBranches,
        landings: Landings,
        frontier: Frontier,
        settings: Callable[[], Settings],
    ) -> None:
        self._lookup = lookup
        self._plans = plans
        self._branches = branches
        self._landings = landings
        self._frontier = frontier
        self._settings = settings

    async def dispatch(self, ref: Ref, by: Actor, *, together: bool, post: bool = False) -> Answer:
        """Approve a plan and its open descendants. `post` names those that are passed over in a comment."""
        await self._lookup.open_issue(ref)
        with asking_github(ref):
            found = await self._frontier.plans.survey(ref, by.login)
            if not found:
                advice = (
                    "a task list makes none, so add them as sub-issues, or write "
                    f"`Parent: #{ref.number}` in each. Plain `/dispatch` has one agent do this Issue itself"
                )
                raise Refusal("not_a_plan", f"{ref} has no open children; {advice}")
            self._plans.flush()
            plan = await self._lookup.open_issue(ref)
            branch = await self._branch(plan, found) if together else self._no_branch(plan)
            wanted = [each for each in found if not each.objection]
            await self._frontier.plans.approve(ref, wanted, by.login, by.at, branch)
        self._plans.flush()
        plan = self._lookup.approved(ref)
        reasons = passed_over(self._frontier.plans.unapproved(found), ref.project)
        if post and reasons:
            lines = "".join(f"\n- {sentence(why.text.removeprefix('passed over '))}" for why in reasons)
            text = f"The plan is approved, but for these. A writer can approve each on its own.\n{lines}"
            self._frontier.announce(ref, f"passed over {by.request}", text)
        approved = sum(
            bool((issue := self._frontier.issue_status(each.ref)) and issue.approval) for each in found
        )
        how = f"land together on {plan.together.branch}" if plan.together else "land each on its own"
        lead = f"{ref} is approved with {counted(approved, 'Issue')} below it, which {how}"
        return Answer("; ".join([lead, *map(by.visibility.text, reasons)]), str(ref), plan.url)

    async def _branch(self, plan: IssueStatus, found: Collection[Descendant]) -> str | None:
        """The branch to land together on. None where the plan has one in use, or a plan above it has."""
        ref, task = plan.ref, self._lookup.active_task(plan.ref)
        if plan.joins or (plan.together and task and task.claimed):
            return None
        if task and task.claimed:
            raise Refusal("already_started", f"an agent has worked on {ref} itself; abort that first")
        if not any(each.ref.project == ref.project for each in found):
            raise Refusal(
                "not_a_plan", f"all the children of {ref} are in other repositories, and land on their own"
            )
        if below := self._plans.begun_below(ref):
            raise Refusal(
                "already_started", f"its sub-plan {below} is landing together; let that finish first"
            )
        prefix = self._settings().project(ref.project).branch_prefix
        return await self._branches.cut(
            ref, plan.together.branch if plan.together else first_branch(ref, prefix)
        )

    def _no_branch(self, plan: IssueStatus) -> str | None:
        """A plan that has stopped may go back to landing each child. One that is under way stays as it is."""
        landing = self._landings.facts(plan.ref)
        return None if plan.approval or (landing and landing.fixable) else ""
