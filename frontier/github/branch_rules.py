"""Whether the rules of a branch let the App push to it and merge into it unattended."""

import asyncio

from frontier.github import merge_rules
from frontier.github.repository import Repository

REFUSING = {
    "creation": "Restrict creations",
    "update": "Restrict updates",
    "pull_request": "Require a pull request before merging",
    "required_status_checks": "Require status checks to pass",
    "required_linear_history": "Require linear history",
    "required_deployments": "Require deployments to succeed",
    "merge_queue": "Require merge queue",
    "workflows": "Require workflows to pass before merging",
    "code_scanning": "Require code scanning results",
}
"""The types of rule that refuse a push of a merge commit, with their names in a ruleset's settings."""


async def against_pushes(repo: Repository, branch: str) -> str | None:
    """Name a rule that would refuse, as a clause. Rulesets can be read before the branch exists."""
    rules, classic = await asyncio.gather(
        merge_rules.rulesets(repo, branch), merge_rules.classic(repo, branch)
    )
    if kind := next((kind for kind, _ in rules if kind in REFUSING), None):
        return f'a ruleset has the rule "{REFUSING[kind]}"'
    demands = {
        "restricts who may push": classic.get("viewerCanPush") is False,
        "requires a pull request": classic.get("requiredApprovingReviewCount") is not None,
        "requires status checks": classic.get("requiredStatusCheckContexts"),
        "requires linear history": classic.get("requiresLinearHistory"),
    }
    found = (f'the protection of "{classic["pattern"]}" {words}' for words, holds in demands.items() if holds)
    return next(found, None)
