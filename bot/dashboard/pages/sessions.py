"""The live sessions, and one session with its draft."""

import hashlib
import json
import re

from bot.dashboard.pages.page import Look, Shown
from bot.dashboard.sight import Sight
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal
from dispatch.sessions.draft import MOST_ISSUES
from dispatch.store.sessions import Session, Stage

DRAFT_BEGINS = re.compile(r"^`{3,}draft", re.MULTILINE | re.IGNORECASE)


def seen_session(dispatcher: Dispatcher, sight: Sight, name: str) -> Session:
    """One that is hidden is refused in the same words as one that does not exist."""
    found = dispatcher.core.db.first(Session, id=name)
    if found is None or not sight.sees(found.project):
        raise Refusal("unknown_session", "there is no such session; it may have been deleted")
    return found


async def sessions(look: Look) -> Shown:
    latest = look.scene.dispatcher.sessions.latest(look.sight.projects)
    return look.show("Sessions", "sessions.html", paged=look.paged(latest))


async def session(look: Look) -> Shown:
    dispatcher = look.scene.dispatcher
    found = seen_session(dispatcher, look.sight, look.asked["session"])
    streamed, project = dispatcher.sessions.streamed(found), dispatcher.frontier.projects().get(found.project)
    reply, *drafting = DRAFT_BEGINS.split(streamed.said + streamed.saying)
    return look.show(
        found.title,
        "session.html",
        session=found,
        url=project.url if project else "",
        reply=reply.strip(),
        doing="Writing the draft" if drafting else streamed.doing,
        waiting=dispatcher.sessions.why_waiting(found) if found.stage == Stage.WAITING else None,
        # A new draft gets a new editor, since a field that was typed in ignores a new value.
        edition=hashlib.sha256(json.dumps(found.draft).encode()).hexdigest()[:12],
        most_issues=MOST_ISSUES,
    )
