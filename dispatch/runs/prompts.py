"""The prompt with which a Thread begins."""

from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import SandboxedEnvironment

from dispatch.runner.harness.message import CONVENTION
from dispatch.settings import ProjectSettings
from dispatch.task.model import Task
from frontier.reports import Brief

TEMPLATE = files("dispatch.runs").joinpath("prompt.md.jinja").read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _compile(source: str) -> Template:
    return SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True).from_string(source)


def built_on(task: Task, brief: Brief) -> str | None:
    """The tip of the Task's branch, if that has an open pull request. No other branch is built on."""
    # GitHub's lists lag, and the Landing knows better.
    return brief.branch_sha if (task.pull if task.delivered else brief.has_open_pull) else None


def prompt_for(task: Task, brief: Brief, project: ProjectSettings, said: Mapping[str, object]) -> str:
    """`said` has the template's variables for all that people wrote.

    Raises OSError, UnicodeError or TemplateError for a Project's broken template.
    """
    source = project.prompt_template.read_text(encoding="utf-8-sig") if project.prompt_template else TEMPLATE
    return _compile(source).render(
        said,
        issue=str(task.ref),
        project=task.ref.project,
        branch=brief.branches.own,
        verify=project.verify,
        earlier_work=bool(task.head or built_on(task, brief)),
        convention=CONVENTION,
    )
