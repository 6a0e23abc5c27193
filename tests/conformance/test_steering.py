"""Messages and images for an agent at work, on the real programs."""

import base64
import struct
import zlib

import pytest

from dispatch.runner.harness.inputs import QUEUED
from dispatch.runner.spec import RunMessage
from tests.conformance.stable import PROMPT
from tests.model import Hold, Say, Shell, Write

KEEP = RunMessage(id="comment-1", text="/keep the table @README.md")
RENAME = RunMessage(id="comment-2", text="Rename the column.")
steerable = pytest.mark.parametrize("harness", ["claude", "codex"])


def png(red):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, pixels = struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0), (b"\0" + bytes([red, 0, 0]) * 8) * 8
    parts = [chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(pixels)), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def address(image):
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"


def told(request):
    return request.system + "\n".join(text for _, text in request.messages)


async def queued(run, count=1):
    await run.reports(lambda _: run.texts("step").count(QUEUED) == count)


async def in_a_long_command(stable, *after):
    stable.model.script(Shell('until [ -e "$HOME/go" ]; do sleep 0.02; done'), *after)
    run = stable.start()
    await run.reports(lambda event: event.kind == "tool" and "until" in event.text)
    return run


def end_the_command(stable):
    (stable.folder / "data/workspaces/issue-12/home/go").touch()


@steerable
async def test_messages_sent_during_a_command_are_in_the_next_request(stable):
    run = await in_a_long_command(stable)
    shot = stable.runner.attachments.put("shot.png", png(1))
    for message in (KEEP, KEEP, RENAME.model_copy(update={"attachments": (shot,)})):
        run.inbox.put(message)
        await queued(run, len(run.inbox.messages))
    assert run.texts("heard") == []
    end_the_command(stable)
    outcome = await run

    request = stable.model.requests[1]
    assert [told(request).count(each.text) for each in (KEEP, RENAME)] == [1, 1]
    assert "An app." not in told(request)
    assert request.images == [address(png(1))]
    assert (outcome.kind, outcome.heard) == ("done", (KEEP.id, RENAME.id))
    assert run.texts("heard") == [KEEP.id, RENAME.id]


async def test_a_message_sent_during_the_final_reply_is_acted_on_before_the_run_ends(stable, harness):
    stable.model.script(Write("a.txt", "drop"), hold := Hold(), Say("Title: Drop the table\n\nDropped."))
    stable.model.script(Write("a.txt", "keep"), Say("Title: Keep the table\n\nKept."), text=KEEP.text)
    run = stable.start()
    await run.during(hold.reached())
    run.inbox.put(KEEP)
    if harness != "acp":
        await queued(run)
    hold.release()
    outcome = await run

    assert (outcome.title, outcome.text, outcome.heard) == ("Keep the table", "Kept.", (KEEP.id,))
    assert await stable.read(outcome, "a.txt") == "keep"
    assert [told(stable.model.requests[-1]).count(text) for text in (PROMPT, KEEP.text)] == [1, 1]


@pytest.mark.parametrize("harness", ["claude"])
async def test_a_bare_acknowledgement_keeps_the_title_and_the_description(stable):
    stable.model.script(hold := Hold(), Say("Title: Add the table\n\nAdded."))
    stable.model.script(Say("Noted."), text=KEEP.text)
    run = stable.start()
    await run.during(hold.reached())
    run.inbox.put(KEEP)
    await queued(run)
    hold.release()
    outcome = await run

    assert (outcome.title, outcome.text) == ("Add the table", "Added.\n\nNoted.")


@steerable
@pytest.mark.parametrize("ending", ["killed", "paused"])
async def test_a_message_that_was_still_queued_is_given_to_the_resumed_thread(stable, ending):
    run = await in_a_long_command(stable)
    run.inbox.put(KEEP)
    await queued(run)
    if ending == "killed":
        stable.kill_the_agent()
    else:
        run.stop.set()
    ended = await run
    assert (ended.heard, len(stable.model.requests)) == ((), 1)

    resumed = await stable.start(thread=ended.thread, messages=(KEEP,))
    assert (resumed.kind, resumed.heard) == ("done", (KEEP.id,))
    assert told(stable.model.requests[-1]).count(KEEP.text) == 1


async def test_a_message_that_reached_the_thread_just_before_a_crash_is_not_repeated(stable):
    first = await stable.start()
    stable.model.script(hold := Hold())
    run = stable.start(thread=first.thread, messages=(KEEP,))
    await run.during(hold.reached())
    await run.during(stable.saved(KEEP.text))
    stable.kill_the_agent()
    killed = await run
    assert killed.heard == ()

    resumed = await stable.start(thread=killed.thread, messages=(KEEP, RENAME))
    assert (resumed.kind, resumed.heard) == ("done", (KEEP.id, RENAME.id))
    last = told(stable.model.requests[-1])
    assert [last.count(text) for text in (PROMPT, KEEP.text, RENAME.text)] == [1, 1, 1]


async def test_the_prompts_image_reaches_the_model_and_its_file_can_be_read(stable):
    store = stable.runner.attachments
    attachments = (store.put("shot.jpg", png(2)), store.put("rest.md", b"What did not fit.\n"))
    rest = f"{stable.folder}/data/workspaces/issue-12/attachments/{attachments[1].digest[:12]}-rest.md"
    stable.model.script(Shell(f"cat {rest}; echo more >> {rest} || echo read-only"))
    outcome = await stable.start(attachments=attachments)

    [prompt] = stable.model.prompts
    assert prompt.requests[0].images == [address(png(2))]
    assert f"rest.md: {rest}" in prompt.history
    assert "What did not fit." in prompt.outputs[0]
    assert "read-only" in prompt.outputs[0]
    assert (outcome.kind, outcome.head) == ("done", None)
