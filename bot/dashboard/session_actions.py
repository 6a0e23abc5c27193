"""What the forms of a session do."""

from bot.dashboard.drafts import draft_from
from bot.dashboard.pages.sessions import seen_session
from bot.dashboard.submission import Action, Done, Submission
from dispatch.controls.sessions import DraftEdit
from dispatch.refusal import NeedsConsent, Refusal
from dispatch.views.names import project_in, task_named
from frontier.rules.refs import Ref

UNSENT = "leave-message-unsent"


async def begin(act: Submission) -> Done:
    project, issue = act.project(), None
    if act.field("kind") == "ticketing" and act.field("issue").strip():
        project, issue = _issue_to_split(act.field("issue"), project, act.projects())
    session = await act.dispatcher.sessions.begin(
        act.field("kind"), project, act.field("text"), act.by, issue
    )
    return Done(go=f"/sessions/{session.id}")


async def say(act: Submission) -> Done:
    return Done(revision=await act.dispatcher.sessions.say(_session(act), act.field("text"), _edit(act)))


async def stop(act: Submission) -> Done:
    await act.dispatcher.sessions.stop(_session(act))
    return Done("the Turn is stopped")


async def save(act: Submission) -> Done:
    name = _session(act)
    if (edit := _edit(act)) is None:
        raise Refusal("bad_draft", "there is no draft to save yet")
    return Done("the draft is saved", revision=act.dispatcher.sessions.edit(name, edit))


async def confirm(act: Submission) -> Done:
    name, edit = _session(act), _edit(act)
    if act.field("text").strip() and UNSENT not in act.form:
        raise NeedsConsent(
            UNSENT, "your message has not been sent to the agent. Confirm the draft without it?"
        )
    act.dispatcher.sessions.confirm(
        name, edit, act.by, approve="approve" in act.form, together="together" in act.form
    )
    return Done()


async def retry(act: Submission) -> Done:
    act.dispatcher.sessions.retry(
        _session(act), without_parent=act.field("parent") == "none", apart=act.field("together") == "false"
    )
    return Done()


async def delete(act: Submission) -> Done:
    await act.dispatcher.sessions.delete(_session(act))
    return Done(go="/sessions")


def _session(act: Submission) -> str:
    return seen_session(act.dispatcher, act.viewer.visibility, act.field("session")).id


def _edit(act: Submission) -> DraftEdit | None:
    """The draft as it is on the person's screen, if there is one."""
    if "title-1" not in act.form:
        return None
    revision = act.field("revision")
    began_from = int(revision) if revision.isdecimal() and len(revision) < 10 else -1
    return DraftEdit(draft_from(act.form), act.by.name, began_from, agreed=act.form.keys())


def _issue_to_split(typed: str, chosen: str, projects: list[str]) -> Ref:
    """A bare number is in the chosen Project. An address that names its Project goes there."""
    try:
        return task_named(typed, [chosen])
    except Refusal:
        named = project_in(typed)
        if named and all(named not in (project, project.partition("/")[2]) for project in projects):
            raise Refusal(
                "unknown_project", f"Hostler does not watch {named}, or you cannot write to it"
            ) from None
        return task_named(typed, projects)


SESSION_ACTIONS: dict[str, Action] = {
    action.__name__: action for action in (begin, say, stop, save, confirm, retry, delete)
}
