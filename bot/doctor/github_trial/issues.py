"""The trial's probes of Issues: opening, labels, comments, links, and the lists that sweeps read."""

from functools import partial

from bot.doctor.github_trial.probe import Probe
from bot.doctor.github_trial.scratch import NOTICE, ScratchRepository, Unmet
from frontier.github.issues_rest import ListedComment
from frontier.github.issues_shapes import Json, Revisions, Snapshot
from frontier.github.lag import caught_up
from frontier.github.transport import Reply
from frontier.rules.history import EventKind
from frontier.rules.labels import Label

FIRST_TEXT = "The first text of this comment."
RETRY_PAUSES = (1, 2, 4)
"""For a comparison that other activity, such as a running server's, can spoil."""


async def open_issues(scratch: ScratchRepository) -> str:
    await scratch.endpoints.create_label(scratch.name, "ededed", "Removed when the trial ends")
    for part, labels in (("plan", [scratch.name]), ("blocker", []), ("work", [])):
        title, body = f"Hostler's trial: {part}", f"{NOTICE}\n\n<!-- {scratch.name} -->"
        scratch.numbers[part] = await scratch.endpoints.open_issue(title, body, labels)
    await scratch.issue_shows(
        "work", "the new Issue", lambda issue: issue.history.author == scratch.app.login
    )
    return "opened three, and read one as Hostler does before a Run"


def _has_event(scratch: ScratchRepository, issue: Snapshot, kind: EventKind) -> bool:
    return any(event[1:] == (kind, scratch.app.login, Label.READY) for event in issue.history.events)


async def label_at_creation(scratch: ScratchRepository) -> str:
    what = "an event for the label that the Issue was opened with"
    await scratch.issue_shows("plan", what, lambda issue: _has_event(scratch, issue, EventKind.LABELED))
    return "a label set as an Issue is opened has an event that names who set it"


async def labels(scratch: ScratchRepository) -> str:
    number = scratch.numbers["work"]
    await scratch.endpoints.add_labels(number, [scratch.name])
    await scratch.issue_shows(
        "work", "who added the label", lambda issue: _has_event(scratch, issue, EventKind.LABELED)
    )
    await scratch.endpoints.remove_label(number, scratch.name)
    await scratch.issue_shows(
        "work", "who removed the label", lambda issue: _has_event(scratch, issue, EventKind.UNLABELED)
    )
    return "added one and removed it, and the Issue's history says who did"


async def _own_comment(scratch: ScratchRepository, text: str) -> ListedComment:
    async def ask() -> ListedComment | None:
        listed = await scratch.endpoints.comments_by(scratch.app.login, scratch.numbers["work"])
        return next((each for each in listed if each.body == text), None)

    return await scratch.shown("the comment as it was written", ask)


async def comments(scratch: ScratchRepository) -> str:
    comment = await scratch.endpoints.comment(scratch.numbers["work"], FIRST_TEXT)
    await _own_comment(scratch, FIRST_TEXT)
    await scratch.endpoints.edit_comment(comment, _edited_text(scratch))
    await _own_comment(scratch, _edited_text(scratch))
    await scratch.endpoints.react(comment, "eyes")
    return "wrote one, edited it with a hidden key, and reacted to it"


def _edited_text(scratch: ScratchRepository) -> str:
    return f"<!-- {scratch.name} -->\nThe second text of this comment."


async def edit_history(scratch: ScratchRepository) -> str:
    comment = await _own_comment(scratch, _edited_text(scratch))

    async def has_first_text() -> bool:
        [revisions] = await scratch.queries.revisions([comment.node_id], scratch.clock)
        return revisions == Revisions(FIRST_TEXT, frozenset([scratch.app.login]))

    await scratch.shown("the edited comment's first text, and who edited it", has_first_text)
    return "the App can read an edited comment's first text"


async def links(scratch: ScratchRepository) -> str:
    endpoints, numbers = scratch.endpoints, scratch.numbers
    blocker, work = [(await endpoints.issue(numbers[part])).data for part in ("blocker", "work")]
    for _ in range(2):  # the second time is as after a crash
        await endpoints.add_blocker(numbers["work"], blocker["id"])
        await endpoints.add_child(numbers["plan"], work["id"])
    await scratch.issue_shows("work", "the blocker", lambda issue: len(issue.blockers) == 1)
    await scratch.issue_shows("plan", "the sub-issue", lambda issue: len(issue.children) == 1)
    return "added a blocker and a sub-issue; adding them again changed nothing"


async def conditional_reads(scratch: ScratchRepository) -> str:
    lists: dict[str, tuple[str, Json]] = {
        "Issues": (f"{scratch.repo.path}/issues", {"state": "all", "sort": "updated", "per_page": 100}),
        "repositories": ("/installation/repositories", {"per_page": 100}),
    }
    for what, (path, params) in lists.items():
        ask = partial(_cost_of_reading_again, scratch, path, params)
        if cost := await caught_up(ask, bool, scratch.clock, RETRY_PAUSES):
            raise Unmet(f"the list of {what} {cost}")
    return "reading an unchanged list of Issues or repositories costs nothing"


async def _cost_of_reading_again(scratch: ScratchRepository, path: str, params: Json) -> str:
    """Empty if it is free."""
    client, urgency = scratch.repo.client, scratch.repo.urgency
    first = await client.request("GET", path, params=params, urgency=urgency)
    again = await client.request("GET", path, params=params, urgency=urgency, etag=first.etag)
    if again.status != 304:
        return "differs each time that it is read"
    return (
        "counts toward the rate limit even when unchanged" if _quota_used(again) > _quota_used(first) else ""
    )


def _quota_used(reply: Reply) -> int:
    """An Enterprise server may have no rate limit."""
    return int(reply.response.headers.get("x-ratelimit-used", 0))


async def own_issues(scratch: ScratchRepository) -> str:
    async def lists_all() -> bool:
        listed = {each.number for each in await scratch.endpoints.opened_by(scratch.app.login)}
        return listed >= set(scratch.numbers.values())

    await scratch.shown("the App's own Issues in their list", lists_all)
    return "the App finds the Issues that it opened"


async def closing(scratch: ScratchRepository) -> str:
    await scratch.endpoints.close_issue(scratch.numbers["blocker"], "completed")
    await scratch.issue_shows(
        "work", "that the blocker is closed", lambda issue: [each.open for each in issue.blockers] == [False]
    )
    return "closed the blocker, and the Issue that waits for it shows that"


ISSUE_PROBES = (
    Probe("issues", open_issues, "Hostler can do no work at all"),
    Probe(
        "first label",
        label_at_creation,
        "An Issue that is labelled as it is opened is not approved until it is labelled again",
        ("issues",),
        is_vital=False,
    ),
    Probe("labels", labels, "Hostler cannot tell who approved an Issue, or show its state", ("issues",)),
    Probe("comments", comments, "Hostler cannot report or ask, or may say things twice", ("issues",)),
    Probe(
        "edit history",
        edit_history,
        "A comment that is edited before Hostler reads it runs no command",
        ("comments",),
        is_vital=False,
    ),
    Probe("links", links, "Sessions cannot link Issues, and GitHub's own links may be missed", ("issues",)),
    Probe("closing", closing, "Merged work does not free the Issues that wait for it", ("links",)),
    Probe(
        "own issues",
        own_issues,
        "A session that is cut short may open an Issue twice",
        ("issues",),
        is_vital=False,
    ),
    Probe(
        "free polling",
        conditional_reads,
        "Looking for changes uses up the rate limit, so give Hostler a public address for webhooks",
        is_vital=False,
    ),
)
