"""What the branches of an Issue and of a plan are called."""

import re

from frontier.rules.refs import Ref

BRANCH_PREFIX = "hostler/"


def branch_for(ref: Ref, prefix: str = BRANCH_PREFIX) -> str:
    return f"{prefix}issue-{ref.number}"


def first_branch(plan: Ref, prefix: str) -> str:
    return f"{prefix}plan-{plan.number}"


def is_plan_branch(branch: str, plan: int) -> bool:
    return bool(re.search(rf"plan-{plan}(?:-\d+)?$", branch))


def next_branch(branch: str) -> str:
    """`hostler/plan-7` is followed by `hostler/plan-7-2`, and that by `hostler/plan-7-3`."""
    numbered = re.fullmatch(r"(.*plan-\d+)-(\d+)", branch)
    return f"{numbered[1]}-{int(numbered[2]) + 1}" if numbered else f"{branch}-2"
