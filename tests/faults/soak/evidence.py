"""Keeps what is needed to explain a soak that went wrong."""

import json
import re
import shutil
import time
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from tests.faults.soak.cast import pulls_of

MOST_STORIES = 50


def keep(soak, keep_in):
    """Writes a summary, each suspect Issue's story, and copies of the logs, store and repositories."""
    keep_in.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix=time.strftime("soak-%Y%m%d-%H%M-"), dir=keep_in))
    found = soak.faults | {"left to a person": list(soak.left_to_a_person)}
    lines = [
        f"{kind}: {each} {soak.left_to_a_person.get(each, '') if _is_issue(each) else ''}"
        for kind, some in found.items()
        for each in some
    ]
    (folder / "summary.txt").write_text("\n".join([repr(soak.size), *lines, ""]))
    # The rarest kinds come first, since one fault can leave many other Issues waiting.
    suspects = (each for some in sorted(found.values(), key=len) for each in some if _is_issue(each))
    events = [event for server in soak.world.servers for event in server.events]
    for issue in list(dict.fromkeys(suspects))[:MOST_STORIES]:
        (folder / f"{issue.repo.name}-{issue.number}.txt").write_text(_story(soak, issue, events))
    for path in (*soak.world.folder.glob("serve-*.log"), *soak.world.data_dir.glob("*.db*")):
        shutil.copy(path, folder)
    shutil.copytree(soak.world.folder / "github", folder / "repositories")
    return folder


def _is_issue(subject):
    return hasattr(subject, "pull_requests")


def _story(soak, issue, events):
    texts = [f"{issue.ref}: {issue.state}, labelled {sorted(issue.labels)}", repr(soak.plots[issue])]
    for each in (issue, *pulls_of(issue)):
        texts.append(f"== #{each.number}, {each.state}\n{each.body}")
        for comment in each.comments:
            revisions = [edit.text for edit in comment.history] or [comment.body]
            texts.append(
                f"-- comment {comment.id} by {comment.author}\n" + "\n-- edited to\n".join(revisions)
            )
    moments = sorted(_moments(soak, issue, events))
    timeline = (f"{at - soak.world.clock.origin:9.3f} {what}" for at, what in moments)
    return "\n\n".join([*texts, "== What happened, in seconds of real time\n" + "\n".join(timeline), ""])


def _moments(soak, issue, events):
    """The kills, and the agents, the log lines and the calls to GitHub that concern the Issue."""
    world, to_wall_time = soak.world, time.time() - time.monotonic()
    yield from ((at, "KILLED") for at in soak.kills)
    for prompt in world.model.prompts_for(issue):
        yield prompt.started, f"agent told {prompt.text[-600:]!r}, and saw {prompt.outputs}"
    for event in events:
        if re.search(rf"{re.escape(issue.ref)}\b", line := json.dumps(event)):
            yield datetime.fromisoformat(event["timestamp"]).timestamp(), f"log {line}"
    numbers = [each.number for each in (issue, *pulls_of(issue))]
    ids = [comment.id for each in (issue, *pulls_of(issue)) for comment in each.comments]
    concerns = re.compile(rf"/({'|'.join(map(str, numbers + ids))})(/|$)|/(issue|plan)-{issue.number}$")
    for call in world.github.calls:
        opens = call.method == "POST" and call.path.endswith("/pulls")
        if call.repo == issue.repo.full_name and (opens or concerns.search(call.path)):
            effect = ", though it took effect" if call.write and call.status >= 500 else ""
            yield call.started + to_wall_time, f"{call.method} {call.path} → {call.status}{effect}"
