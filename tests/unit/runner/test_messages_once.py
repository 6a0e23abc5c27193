"""Random crashes and repeated sending, against a Thread that is a list of what its program saved."""

import hashlib

from hypothesis import given, settings
from hypothesis import strategies as st

from dispatch.runner.attachments import MAX_IMAGE_BYTES, MAX_IMAGES, AttachmentStore, hand_over
from dispatch.runner.inbox import Inbox
from dispatch.runner.spec import Attachment, RunMessage, RunSpec
from dispatch.runner.steering import Steering
from dispatch.runner.workspace import Workspace

PNG = b"\x89PNG\r\n\x1a\n"
# A program saves an input and its model answers it, in either order. A crash can follow any step.
STEPS = [(), ("save",), ("answer",), ("save", "answer"), ("save", "answer", "finish")]
RUNS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from(STEPS), st.booleans()), max_size=6)


def steering_for(folder, messages, heard, inbox=None):
    spec = RunSpec.model_construct(messages=tuple(messages))
    workspace = Workspace(folder, "one")
    workspace.folder.mkdir(exist_ok=True)
    workspace.record = workspace.stored_record()
    return Steering(
        spec, workspace, inbox or Inbox(), AttachmentStore(folder), lambda event: heard.add(event.text)
    )


@settings(derandomize=True, max_examples=150, deadline=None)
@given(runs=RUNS)
def test_a_thread_ends_with_each_message_once(tmp_path_factory, runs):
    folder = tmp_path_factory.mktemp("workspaces")
    sent, thread, known_to_the_server = [], [], set()
    for new, steps, is_reported in [*runs, (0, STEPS[-1], True)]:
        sent += [RunMessage(id=f"id{n}", text=f"<words {n}>") for n in range(len(sent), len(sent) + new)]
        unheard = [each for each in sent if each.id not in known_to_the_server]
        steering = steering_for(folder, unheard, known_to_the_server if is_reported else set())
        history = "\n".join(thread) if steering.has_doubts else None
        opening = steering.opening("Go on.", resumed=True, history=history)
        if "save" in steps:
            thread.append(opening.text)
        if "answer" in steps:
            steering.confirm(opening)
        if "finish" in steps:
            steering.settle()
            assert not steering.has_unheard()

    assert ["\n".join(thread).count(each.text) for each in sent] == [1] * len(sent)
    assert known_to_the_server == {each.id for each in sent}


def test_a_new_thread_is_given_again_what_the_one_before_it_heard(tmp_path):
    steering = steering_for(tmp_path, [RunMessage(id="1", text="Keep it.")], set())
    steering.confirm(steering.opening("The task.", resumed=False, history=None))
    steering.settle()

    assert "Keep it." not in steering.opening("Mend it.", resumed=True, history=None).text
    assert "Keep it." in steering.opening("The task.", resumed=False, history=None).text
    assert steering.heard == ["1"]


def test_images_past_the_limits_are_files_and_a_missing_file_is_named(tmp_path):
    store = AttachmentStore(tmp_path)
    absent = Attachment(name="absent.png", digest=hashlib.sha256(b"never stored").hexdigest())
    huge, fake = store.put("huge.png", PNG + bytes(MAX_IMAGE_BYTES)), store.put("fake.png", b"<svg/>")
    small = [store.put(f"{n}.png", PNG + bytes(n)) for n in range(MAX_IMAGES + 1)]
    listing, images = hand_over(store, [absent, huge, fake, small[0], *small], tmp_path)

    assert [image.content for image in images] == [PNG + bytes(n) for n in range(MAX_IMAGES)]
    lines = listing.splitlines()
    assert lines[1].startswith("- absent.png could not be passed on")
    assert lines[2] == f"- huge.png: {tmp_path}/{huge.digest[:12]}-huge.png"
    assert len(lines) == 4 + len(small)


def test_a_message_sent_while_a_run_starts_follows_those_that_it_started_with(tmp_path):
    inbox = Inbox()
    inbox.put(RunMessage(id="later", text="No, use spaces"))
    steering = steering_for(tmp_path, [RunMessage(id="earlier", text="Use tabs")], set(), inbox)

    text = steering.opening("Go on.", resumed=True, history=None).text

    assert text.index("Use tabs") < text.index("No, use spaces")
