"""What the Frontier's stories share."""

import pytest

from bot.data_folder import STORE
from frontier.rules.refs import Ref

BLOCKED, HUMAN, NEXT, HOLD = "agent-blocked", "ready-for-human", "priority-next", "agent-hold"
labels_only = pytest.mark.config("[fleet]\nauto_dispatch = false")


def ref(issue):
    return Ref.parse(issue.ref)


def issue_status(world, issue):
    return world.dispatcher.frontier.issue_status(ref(issue))


def approval(world, issue):
    found = issue_status(world, issue)
    return found and found.approval


def said(issue):
    return [comment.body for comment in issue.comments if comment.author == "hostler[bot]"]


def status(issue):
    (only,) = [body for body in said(issue) if body.startswith("<!-- hostler:status")]
    return only


async def restart_with_a_new_store(world):
    await world.stop()
    (world.data_dir / STORE).unlink()
    await world.start()
