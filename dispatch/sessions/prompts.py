"""What the agent of a session is told. Pure."""

import json
from typing import Literal

from dispatch.store.sessions import Session

Kind = Literal["intake", "charting", "ticketing"]
AIMS: dict[str, str] = {
    "intake": (
        "Question the person's idea until it is one clear Issue that a coding agent could finish unaided: "
        "the problem, the behaviour wanted, what is out of scope, and how to tell that it is done."
    ),
    "charting": (
        "Map the person's large effort. The draft's first Issue is the plan, and is the parent of all the "
        "others. Those are the open decisions, each with its options and marked as a decision, and the parts "
        "of the work, each blocked by the decisions and the parts that it needs."
    ),
    "ticketing": (
        "Split the Issue below into small Issues, each of which one pull request can finish and a test can "
        "prove. They become its sub-issues. Give each only the blockers that it truly needs."
    ),
}
MANNER = """\
You are in a live chat with a maintainer of {project}, in a read-only checkout of it. {aim}

Read the code before you ask what it could tell you. Ask one or two questions at a time, say which answer \
you would choose, and keep your replies short.

Once you know enough, end your reply with the whole draft, as a JSON list in a fenced block marked `draft`. \
Each item has a "title" and a Markdown "body", and may have "parent" and "blocked_by", which name other \
items by their place in the list, counted from 1, and "decision": true. It has no other fields. \
The person edits and confirms the draft; you open no Issue yourself."""


def _split_conversation(session: Session) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """The messages up to the agent's last reply, and those that it has yet to answer."""
    messages = [each for each in session.messages if each["role"] != "note"]
    answered = max((place for place, each in enumerate(messages, 1) if each["role"] == "agent"), default=0)
    return messages[:answered], messages[answered:]


def prompt_for(session: Session) -> str:
    """For a Thread that has heard nothing yet: all but the unanswered messages."""
    answered, _ = _split_conversation(session)
    earlier = [f"The {each['role']} said:\n{each['text']}" for each in answered]
    manner = MANNER.format(project=session.project, aim=AIMS[session.kind])
    return "\n\n".join(filter(None, (manner, session.subject, *earlier)))


def followup_for(session: Session) -> str:
    _, unanswered = _split_conversation(session)
    said = [each["text"] for each in unanswered]
    if session.draft:
        said.append(
            f"The draft, with any edits of mine, stands as:\n{json.dumps(session.draft, ensure_ascii=False)}"
        )
    return "\n\n".join(said)
