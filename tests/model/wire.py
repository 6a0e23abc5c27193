"""What the three protocols have in common."""

import json
from dataclasses import dataclass, field

from starlette.responses import Response

from tests.model.steps import PRICES

INPUT_TOKENS = 100


@dataclass
class Request:
    key: str | None
    model: str | None
    effort: str | None
    thread: str | None
    messages: list[tuple[str, str]]
    """Each role and text. The roles are user, assistant and tool."""
    answers: str | None = None
    """The call whose result is the last message."""
    issue: str | None = None
    system: str = ""
    """Everything that the program adds to what it was told."""
    tools: list[str] = field(default_factory=list)
    tool_texts: dict[str, str] = field(default_factory=dict)
    """Each tool's whole declaration."""
    images: list[str] = field(default_factory=list)
    """Each as a `data:` address."""
    aside: bool = False
    """The program's own housekeeping, such as naming the Thread."""


def output_tokens(usd):
    return round(usd / PRICES["output"] * 1e6) or 10


def pieces(text):
    middle = len(text) // 2
    return [text[:middle], text[middle:]]


def event_stream(events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(body, media_type="text/event-stream")
