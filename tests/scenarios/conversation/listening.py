"""What the stories about the Conversation share."""

import struct
import zlib

from tests.model import Hold, Say, Work
from tests.scenarios.landing.stories import noticed

KEEP = "Keep the table, and only rename it."
FINISHED = Say("Title: Change the table\n\nChanged it.")


def prompts(world, issue):
    return [prompt.text for prompt in world.model.prompts_for(issue.ref)]


def runs(world, issue):
    return world.dispatcher.views.runs.of(world.dispatcher.views.tasks.named(issue.ref))


def times_said(request):
    """How often KEEP is in the Thread that a request to the model carries."""
    return "".join([request.system, *(text for _, text in request.messages)]).count(KEEP)


def transcript(world):
    return "".join(file.read_text() for file in world.data_dir.glob("transcripts/*"))


async def at_work(world, body="Drop the table.", last=FINISHED, **more):
    """An Issue whose agent waits at the Hold that comes with it."""
    world.model.script(Work(), hold := Hold(), last)
    issue = await world.approve("The table", body, **more)
    await noticed(world)
    assert world.model.held
    return issue, hold


async def asking(world, **more):
    world.model.script(Say("Question: Which colour?"))
    issue = await world.open_issue("Paint it", **more)
    await issue.label("ready-for-agent")
    await noticed(world)
    assert issue.labels == {"needs-info"}
    return issue


async def green(world, pull):
    await pull.check("ci")
    await noticed(world)


def png(shade=0):
    """A valid image of four by four pixels."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 4, 4, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + bytes([shade]) * 12) * 4))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
