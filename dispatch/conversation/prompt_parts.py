"""Shares a RunBriefing out between a Run's prompt, its messages and its files."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dispatch.conversation import wording
from dispatch.conversation.briefing import RunBriefing
from dispatch.conversation.messages import attachments_of, messages_for, receipt_for
from dispatch.conversation.model import RelatedIssue, Text, TextKind
from dispatch.conversation.overflow import Allowance
from dispatch.conversation.phrases import fix_request
from dispatch.conversation.unheard import unheard_texts
from dispatch.runner.notes import GO_ON
from dispatch.runner.spec import Attachment, RunMessage
from dispatch.task.model import Task
from frontier.reports import Delivered

Fields = dict[str, object]


class PromptParts(NamedTuple):
    variables: Fields
    """For the prompt's template."""
    followup: str
    attachments: tuple[Attachment, ...]
    messages: tuple[RunMessage, ...]


def prompt_parts(
    task: Task,
    briefing: RunBriefing,
    store: Callable[[str, bytes], Attachment],
    *,
    resumes: bool,
    requested: Sequence[str] = (),
) -> PromptParts:
    """`requested` are the texts of the `/fix` commands that wait for a later repair.

    The prompt has what is old, for a Thread that begins anew, and the messages have what is news. To the
    first Run of a Thread with no pull request, nothing is news.
    """
    conversation, images, heard = briefing.conversation, briefing.images, task.heard
    parts = _Assembly(briefing, Allowance(store))
    body = parts.text("issue", conversation.body)
    followup, followup_files = parts.allowance.fit("request", task.followup or GO_ON * resumes)

    def is_news(text: Text) -> bool:
        return resumes or (task.delivered and text.kind not in (TextKind.TITLE, TextKind.BODY))

    def is_carried(text: Text) -> bool:
        request = fix_request(text.words)
        return bool(request) and any(request in each for each in (task.followup, *requested))

    unheard = unheard_texts(conversation, heard)
    news = [text for text in unheard if is_news(text) and not is_carried(text)]
    messages = messages_for(news, conversation, heard, images, parts.allowance)
    told, carried = {text.key for text in news}, [text for text in unheard if is_carried(text)]
    messages += [
        receipt_for(text, heard, attachments_of([text], images) if text in carried else ())
        for text in unheard
        if text.key not in told
    ]
    if followup_files:
        messages.append(RunMessage(id=followup_files[0].name, attachments=followup_files))
    left_out = told | {text.key for text in carried}
    variables: Fields = {
        "title": conversation.title.words,
        "body": body,
        "comments": parts.comments("comments", [c for c in conversation.comments if c.key not in left_out]),
        "threads": parts.threads(left_out),
        "delivered": parts.delivered(briefing.context.delivered),
        "plan": briefing.context.plan and parts.issue("plan", briefing.context.plan),
        "siblings": [_heading(each) for each in briefing.context.siblings],
        "linked": [parts.issue(f"issue-{each.ref.number}", each) for each in briefing.context.linked],
    }
    return PromptParts(variables, followup, tuple(dict.fromkeys(parts.files)), tuple(messages))


class _Assembly:
    """Words texts for the prompt within its cap, and collects the files that go with them."""

    def __init__(self, briefing: RunBriefing, allowance: Allowance) -> None:
        self._conversation = briefing.conversation
        self._images = briefing.images
        self.allowance = allowance
        self.files: list[Attachment] = []

    def text(self, name: str, text: Text) -> str:
        self.files += attachments_of([text], self._images)
        return self._fit(name, wording.with_images(text, self._images))

    def comments(self, name: str, texts: Sequence[Text]) -> list[Fields]:
        self.files += attachments_of(texts, self._images)
        bodies = [wording.with_images(text, self._images) for text in texts]
        entries = [f"{text.author} wrote:\n{body}" for text, body in zip(texts, bodies, strict=True)]
        kept: list[Fields] = [{"author": t.author, "body": b} for t, b in zip(texts, bodies, strict=True)]
        if not (over := self.allowance.newest(entries)):
            return kept
        return [{"author": "Hostler", "body": self._spill(name, entries[:over])}, *kept[over:]]

    def threads(self, besides: set[str]) -> list[str]:
        threads = [
            each for each in self._conversation.threads if not any(text.key in besides for text in each.texts)
        ]
        self.files += attachments_of((text for each in threads for text in each.texts), self._images)
        entries = [wording.thread(each, self._images) for each in threads]
        over = self.allowance.newest(entries)
        return [self._spill("threads", entries[:over]), *entries[over:]] if over else entries

    def delivered(self, blockers: Sequence[Delivered]) -> list[Fields]:
        return [
            {"issue": str(each.ref), "title": each.title, "summary": self._fit("blocker", each.summary)}
            for each in blockers
        ]

    def issue(self, name: str, issue: RelatedIssue) -> Fields:
        body = self.text(name, issue.body) if issue.body else ""
        return _heading(issue) | {"body": body, "comments": self.comments(f"{name}-comments", issue.comments)}

    def _fit(self, name: str, text: str) -> str:
        text, files = self.allowance.fit(name, text)
        self.files += files
        return text

    def _spill(self, name: str, entries: Sequence[str]) -> str:
        self.files.append(file := self.allowance.file(name, "\n\n".join(entries)))
        return f"The earlier ones do not fit here. Read them in {file.name}."


def _heading(issue: RelatedIssue) -> Fields:
    state = "merged into the plan's branch" if issue.is_in else "open" if issue.open else "closed"
    return {"issue": str(issue.ref), "title": issue.title, "state": state}
