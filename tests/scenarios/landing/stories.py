"""What the stories about Landing share."""

import pytest

IN_REVIEW = {"agent-in-review"}
STOPPED = {"ready-for-human"}
merging = pytest.mark.config(defaults={"landing": "merge", "checks": ["ci"]})


async def noticed(world):
    """Hostler has heard of what just happened: by webhook, or else by the next sweep."""
    await world.settle()
    if world.github.faults.drop_webhooks:
        await world.advance(60)


async def in_review(world, title="Add the table", body="", **more):
    issue = await world.approve(title, body, **more)
    await noticed(world)
    assert issue.labels == IN_REVIEW
    return issue, issue.pull_request


def the_check(pull):
    [check] = [check for check in pull.checks if check.name == "Hostler"]
    return check


def buttons(pull):
    return [action["identifier"] for action in the_check(pull).actions]


def said_on(issue):
    """Hostler's comments as they read once rendered."""
    text = "\n".join(comment.body for comment in issue.comments if comment.author == "hostler[bot]")
    return "".join(letter for letter in text if letter not in "\\\u200b\u2060")


def repairs(world, issue):
    return [prompt.text for prompt in world.model.prompts_for(issue.ref)[1:]]
