"""What the agent is told: only what the approver could see, and only writers' words."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from dispatch.runner.harness.message import CONVENTION
from dispatch.runner.notes import GO_ON
from dispatch.settings import ProjectSettings
from dispatch.task.model import Heard, Task
from frontier.reports import Brief, Comment
from frontier.rules.markdown import legible, visible

TEMPLATE = files("dispatch.runs").joinpath("prompt.md.jinja").read_text(encoding="utf-8")
ONLY_COMMANDS = re.compile(r"(/[a-z]+( +[a-z]+){0,2}\s*)*", re.IGNORECASE)
SUMMARY_LENGTH = 2000


@lru_cache(maxsize=32)
def _compile(source: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True).from_string(source)


def heard_in(brief: Brief) -> Heard:
    """What an agent has heard once it has been given this Brief."""
    digest = hashlib.sha256(f"{brief.title}\n{brief.body}".encode()).hexdigest()[:16]
    return Heard(digest, max((comment.id for comment in brief.comments), default=0))


def prompt_for(task: Task, brief: Brief, project: ProjectSettings) -> str:
    """Raises OSError, UnicodeError or TemplateError for a Project's broken template."""
    source = project.prompt_template.read_text(encoding="utf-8-sig") if project.prompt_template else TEMPLATE
    return _compile(source).render(
        issue=str(task.ref),
        project=task.ref.project,
        branch=brief.branches.own,
        title=legible(brief.title),
        body=visible(brief.body),
        comments=_said(brief.comments),
        delivered=[
            {
                "issue": str(each.ref),
                "title": legible(each.title),
                "summary": visible(each.summary)[:SUMMARY_LENGTH],
            }
            for each in brief.delivered
        ],
        verify=project.verify,
        earlier_work=bool(task.head or brief.branch_sha),
        convention=CONVENTION,
    )


def followup_for(task: Task, brief: Brief) -> str:
    """What is pending, and whatever has changed on the Issue since the Thread last heard of it."""
    news = [task.followup]
    if task.heard.issue != heard_in(brief).issue:
        news.append(
            f"The Issue has been edited. It now reads:\n\n# {legible(brief.title)}\n\n{visible(brief.body)}"
        )
    unseen = _said(comment for comment in brief.comments if comment.id > task.heard.last_comment)
    news += [f"{comment['author']} wrote on the Issue:\n{comment['body']}" for comment in unseen]
    return "\n\n".join(filter(None, news)) or GO_ON


def _said(comments: Iterable[Comment]) -> list[dict[str, str]]:
    texts = ((comment.author, visible(comment.body).strip()) for comment in comments)
    return [{"author": author, "body": text} for author, text in texts if not ONLY_COMMANDS.fullmatch(text)]
