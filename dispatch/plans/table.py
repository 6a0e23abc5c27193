"""A plan's table of its children, for its status comment. Pure."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence

from dispatch.plans.progress import ChildProgress, PlanProgress
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref
from frontier.wording import dollars, first_few, shortened

MOST_ROWS = 100
MOST_NAMED = 20
REASON_LENGTH = 300


def children_table(plan: PlanProgress, public: Container[str]) -> str:
    """`public` holds the Projects whose work anyone may see. Of the others, only this one's is told."""
    if not plan.children:
        return ""

    def may_tell(project: str) -> bool:
        return project == plan.ref.project or project in public

    told = [each for each in plan.children if may_tell(each.ref.project)]
    cost = plan.cost_usd - sum(each.cost_usd for each in plan.children if each not in told)
    lines = [
        f"{_summary(plan, told, cost)}\n",
        "| Child | State | Pull request | Cost | Waits for |\n|---|---|---|---|---|",
        *(_row(child, plan.ref, may_tell) for child in told[:MOST_ROWS]),
    ]
    if untold := len(plan.children) - len(told[:MOST_ROWS]):
        lines.append(f"| and {untold} more | | | | |")
    approvable = [each.ref for each in told if each.state == "not approved" and not each.why]
    if unapproved := [_name(ref, plan.ref) for ref in approvable]:
        offer = f"`/dispatch all` approves {'it' if len(unapproved) == 1 else 'them'}."
        if not plan.branch:
            offer += " `/dispatch together` also lands all in one pull request, with no merge to wait for."
        lines.append(f"\n**Not approved:** {first_few(unapproved, MOST_NAMED)}. {offer}")
    return "\n".join(lines)


def _summary(plan: PlanProgress, told: Sequence[ChildProgress], cost: float) -> str:
    brought: defaultdict[str, list[str]] = defaultdict(list)
    for child in told:
        if child.plan_pull:
            pull = Ref(child.ref.project, child.plan_pull)
            brought[_name(pull, plan.ref)].append(_name(child.ref, plan.ref))
    count = f"**{plan.finished} of {len(plan.steps)} finished**"
    if [len(children) for children in brought.values()] == [len(plan.steps)]:
        return f"{count} and on the base through {next(iter(brought))}, for {dollars(cost)}."
    where = f" on `{plan.branch}`" if plan.branch else ""
    so_far = " so far" if plan.branch or plan.finished < len(plan.steps) else ""
    return f"{count}{where}, for {dollars(cost)}{so_far}." + "".join(
        f" On the base through {pull}: {first_few(names, MOST_NAMED)}." for pull, names in brought.items()
    )


def _name(ref: Ref, plan: Ref) -> str:
    return f"#{ref.number}" if ref.project == plan.project else str(ref)


def _row(child: ChildProgress, plan: Ref, may_tell: Callable[[str], bool]) -> str:
    pull = _name(Ref(child.ref.project, child.pull), plan) if child.pull else ""
    cost = dollars(child.cost_usd) if child.cost_usd else ""
    why = sentence(shortened(child.why.told_to(may_tell), REASON_LENGTH)) if child.why else ""
    cell = " ".join(why.replace("\\|", "|").replace("|", "\\|").split())
    return f"| {_name(child.ref, plan)} | {child.state} | {pull} | {cost} | {cell} |"
