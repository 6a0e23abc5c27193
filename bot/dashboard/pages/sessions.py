"""The live sessions, and one session with its draft."""

import re

from bot.dashboard.pages.page import PageRequest, RenderedPage
from dispatch.controls.sessions import FINAL, MOST_ISSUES, Session, Stage, as_text, has_plan
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal
from dispatch.views.visibility import Visibility
from frontier.rules.refs import Ref

DRAFT_BEGINS = re.compile(r"^`{3,}draft", re.MULTILINE | re.IGNORECASE)


def seen_session(dispatcher: Dispatcher, visibility: Visibility, name: str) -> Session:
    """One that is hidden is refused in the same words as one that does not exist."""
    found = dispatcher.sessions.find(name)
    if found is None or not visibility.sees(found.project):
        raise Refusal("unknown_session", "there is no such session; it may have been deleted")
    return found


async def sessions(page_request: PageRequest) -> RenderedPage:
    latest = page_request.snapshot.dispatcher.sessions.latest(page_request.visibility.projects)
    return page_request.show("Sessions", "sessions.html", paged=page_request.paged(latest))


async def session(page_request: PageRequest) -> RenderedPage:
    dispatcher = page_request.snapshot.dispatcher
    found = seen_session(dispatcher, page_request.visibility, page_request.asked["session"])
    streamed, project = dispatcher.sessions.streamed(found), dispatcher.frontier.projects().get(found.project)
    reply, *drafting = DRAFT_BEGINS.split(streamed.said + streamed.saying)
    return page_request.show(
        found.title,
        "session.html",
        session=found,
        url=project.url if project else "",
        reply=reply.strip(),
        doing="Writing the draft" if drafting else streamed.doing,
        waiting=dispatcher.sessions.why_waiting(found, page_request.visibility)
        if found.stage == Stage.WAITING
        else None,
        final=found.stage in FINAL,
        has_plan=has_plan(found),
        saved_draft=as_text(found.draft),
        states=[page_request.views.tasks.state(Ref(found.project, number)) for number in found.issues],
        most_issues=MOST_ISSUES,
    )
