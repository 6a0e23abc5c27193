"""From what GitHub holds to a Conversation: only writers' words, and only what a reader could see. Pure."""

import hashlib
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from dispatch.conversation.model import Conversation, ReviewFacts, ReviewThread, Text, TextKind, Version
from dispatch.conversation.phrases import has_words, only_links
from dispatch.conversation.references import image_addresses
from frontier.github.discussion import Edit, IssueText, Post, PostedThread, PullDiscussion
from frontier.rules.markdown import legible, visible

LONG_TEXT = 4000
"""In characters. Parsing a longer one can stall the event loop."""
MOST_EDITS = 100
"""Who made any before those is not read."""
TICKED = re.compile(r"(?<=[-+*.)] )\[[xX]\]")


class Said(NamedTuple):
    """Words that came through the API or the Dashboard."""

    by: str
    words: str
    at: float


def revision_of(source: str) -> str:
    """A digest that line ends and trailing spaces do not change, since editors rewrite those."""
    return _digest("\n".join(line.rstrip() for line in source.strip().splitlines()))


def posts_of(issue: IssueText, pull: PullDiscussion | None) -> list[Post]:
    if pull is None:
        return list(issue.comments)
    lines = (post for thread in pull.threads if not thread.resolved for post in thread.posts)
    return [*issue.comments, *pull.comments, *(review.post for review in pull.reviews), *lines]


def conversation_of(
    issue: IssueText,
    pull: PullDiscussion | None,
    said: Mapping[int, Said],
    writers: Container[str],
    hostler: str,
) -> Conversation:
    comments = comments_in(issue.comments, writers)
    comments += [
        Text(TextKind.SAID, number, each.by, legible(each.words), revision_of(each.words), each.at)
        for number, each in said.items()
    ]
    threads, reviews = [], {}
    if pull:
        comments += comments_in(pull.comments, writers, on_pull=True)
        summaries = (each.post for each in pull.reviews if each.state not in ("DISMISSED", "PENDING"))
        comments += comments_in(summaries, writers, TextKind.REVIEW, on_pull=True)
        threads = [_thread(each, writers, hostler) for each in pull.threads if not each.resolved]
        reviews = {
            each.post.id: ReviewFacts(
                each.state in ("CHANGES_REQUESTED", "COMMENTED"), each.commit == pull.head
            )
            for each in pull.reviews
        }
    title = legible(issue.title)
    return Conversation(
        title=Text(TextKind.TITLE, 0, "", title, revision_of(issue.title), versions=_versions(issue.renames)),
        body=body_of(issue),
        comments=tuple(sorted(comments, key=lambda text: text.created)),
        threads=tuple(each for each in threads if any(text.kind is TextKind.LINE for text in each.texts)),
        reviews=reviews,
        pull=pull.number if pull else None,
        pull_opened=pull.created if pull else None,
        edited=max((edit.at for edit in (*issue.edits, *issue.renames)), default=0),
        digest=_digest(f"{issue.title}\n{issue.body}"),
        hostler=hostler,
    )


def is_vouched_for(issue: IssueText, writers: Container[str], ready_label: str, granted_at: float) -> bool:
    """Whether writers alone wrote its title and body, or one approved them as they now read.

    `granted_at` is the time of an Approval that no label may show.
    """
    labelled = (each for each in issue.labellings if each.label.casefold() == ready_label.casefold())
    approved = int(max([granted_at, *(each.at for each in labelled if each.by in writers)]))
    # An edit in the very second of an Approval is taken to follow it.
    edits = (each for each in (*issue.edits, *issue.renames) if each.by not in writers)
    if any(each.at >= approved for each in edits) or len(issue.edits) >= MOST_EDITS:
        return False
    return issue.author in writers or approved >= issue.created


def body_of(issue: IssueText) -> Text:
    words, images = _shown(issue.body)
    return Text(
        TextKind.BODY,
        0,
        issue.author,
        words,
        revision_of(issue.body),
        node_id=issue.node_id,
        images=images,
        versions=_versions(issue.edits),
    )


def comments_in(
    posts: Iterable[Post],
    writers: Container[str],
    kind: TextKind = TextKind.COMMENT,
    *,
    on_pull: bool = False,
) -> list[Text]:
    texts = (
        _text(post, kind, on_pull) for post in posts if post.author in writers and post.editor in writers
    )
    return [text for text in texts if has_words(text.words)]


def _text(post: Post, kind: TextKind, on_pull: bool) -> Text:
    words, images = _shown(post.body)
    return Text(
        kind=kind,
        id=post.id,
        author=post.author,
        words=words.strip(),
        revision=revision_of(post.body),
        created=post.created,
        editor=post.editor,
        node_id=post.node_id,
        on_pull=on_pull,
        review=post.review,
        images=images,
    )


def _thread(thread: PostedThread, writers: Container[str], hostler: str) -> ReviewThread:
    own = [post for post in thread.posts if post.author == hostler]
    texts = comments_in(thread.posts, writers, TextKind.LINE, on_pull=True)
    texts += comments_in(own, {hostler}, TextKind.REPLY, on_pull=True)
    return ReviewThread(
        root=thread.root,
        path=thread.path,
        line=thread.line,
        hunk=legible(thread.hunk),
        texts=tuple(sorted(texts, key=lambda text: (text.created, text.id))),
        markers=frozenset(post.body.partition("\n")[0].strip() for post in own),
    )


def _versions(edits: Iterable[Edit]) -> tuple[Version, ...]:
    return tuple(map(_version, edits))


def _version(edit: Edit) -> Version:
    if edit.text is None:
        return Version(edit.by, "", str(edit.at), str(edit.at))
    gist = "\n".join(line for line in edit.text.splitlines() if line.strip() and not only_links(line))
    return Version(edit.by, revision_of(edit.text), revision_of(gist), revision_of(TICKED.sub("[ ]", gist)))


def _shown(source: str) -> tuple[str, tuple[str, ...]]:
    return _parsed_once(source) if len(source) > LONG_TEXT else _parsed(source)


def _parsed(source: str) -> tuple[str, tuple[str, ...]]:
    words = visible(source)
    return words, image_addresses(words)


_parsed_once = lru_cache(maxsize=64)(_parsed)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
