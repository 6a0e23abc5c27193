"""The one builder of a Run's specification, for Tasks and for Turns."""

import uuid
from collections.abc import Callable
from typing import Any

from jinja2 import TemplateError

from dispatch.conversation.briefing import RunBriefing
from dispatch.conversation.prompt_parts import prompt_parts
from dispatch.queue.model import Start
from dispatch.refusal import Refusal
from dispatch.runner import notes
from dispatch.runner.attachments import AttachmentStore
from dispatch.runner.spec import AgentSpec, EnvironmentSpec, RunSpec
from dispatch.runs.prompts import built_on, prompt_for
from dispatch.settings import Activity, ProjectSettings, Settings, Tuning
from dispatch.task.facts import LandingFacts
from dispatch.task.model import Task, Thread
from frontier.service import Frontier


def new_run_id() -> str:
    """Random, so that refs and folders named after it stay apart even when the store is new."""
    return uuid.uuid4().hex[:12]


def environment_of(project: ProjectSettings) -> EnvironmentSpec:
    return EnvironmentSpec(**{key: getattr(project, key) for key in EnvironmentSpec.model_fields})


def agent_for(settings: Settings, name: str, activity: Activity) -> AgentSpec:
    credential = settings.credentials[name]
    tuning = credential.activities.get(activity, Tuning())
    same = {key: value for key, value in credential if key in AgentSpec.model_fields}
    return AgentSpec.model_validate(same | tuning.model_dump(exclude_none=True) | {"credential": name})


def missing_base(base: str) -> Refusal:
    return Refusal("no_base", f'its base "{base}" is no branch of the repository; push it, or correct `base`')


def activity_of(task: Task) -> Activity:
    return "repair" if task.delivered else "implement"


class RunSpecs:
    def __init__(
        self,
        settings: Callable[[], Settings],
        frontier: Frontier,
        left_today: Callable[[str], float],
        attachments: AttachmentStore,
    ) -> None:
        self._settings = settings
        self._frontier = frontier
        self._left_today = left_today
        self._attachments = attachments

    def thread_for(self, start: Start, earlier: Thread | None) -> Thread:
        """The earlier Thread if this start can continue it, and else a new one."""
        new = Thread(None, self._settings().credentials[start.credential].harness, start.machine)
        return (
            earlier if earlier and (earlier.harness, earlier.machine) == (new.harness, new.machine) else new
        )

    def build(self, start: Start, activity: Activity, spent_usd: float, /, **particular: Any) -> RunSpec:
        """Fill in what every Run takes from its Project, its Credential and the budgets."""
        settings, name = self._settings(), start.entry.project
        project = settings.project(name)
        return RunSpec(
            project=name,
            project_id=self._frontier.projects()[name].id,
            agent=agent_for(settings, start.credential, activity),
            environment=environment_of(project),
            timeout=project.timeout,
            budget_usd=min(project.issue_budget_usd - spent_usd, self._left_today(name)),
            **particular,
        )

    def for_task(
        self, task: Task, start: Start, briefing: RunBriefing, thread: Thread, landing: LandingFacts | None
    ) -> RunSpec:
        """Raises a Refusal when the Project turns out to be unable to run anything."""
        brief, branches = briefing.brief, briefing.brief.branches
        if branches.base and (brief.setup_sha if branches.target else brief.base_sha) is None:
            raise missing_base(branches.base)
        if brief.base_sha is None:
            raise Refusal("empty_repository", "the repository has no commit; push one")
        if brief.push_obstacle and not task.delivered:
            raise Refusal("cannot_push", brief.push_obstacle)
        project, pushed = self._settings().project(task.ref.project), built_on(task, brief)
        requested = landing.requests if landing else ()
        parts = prompt_parts(
            task, briefing, self._attachments.put, resumes=bool(thread.id), requested=requested
        )
        try:
            prompt = prompt_for(task, brief, project, parts.variables)
        except (OSError, UnicodeError, TemplateError) as error:
            raise Refusal("bad_template", f"its prompt_template cannot be used: {error}") from None
        run = new_run_id()
        reviews_afresh = not task.delivered or bool(landing and landing.review_again)
        # No person sees a repair that Hostler merges, and it may pass a check by weakening a test.
        merges_unseen = project.landing == "merge" and not (landing and landing.fails_review)
        reviewer = project.reviewer if reviews_afresh or merges_unseen else None
        return self.build(
            start,
            activity_of(task),
            task.spent_usd,
            run=run,
            workspace=task.workspace or f"issue-{task.ref.number}-{run}",
            issue=str(task.ref),
            branch=branches.own,
            base_branch=brief.base_branch,
            base=brief.base_sha,
            setup_commit=brief.setup_sha,
            start=task.head or pushed,
            fork=task.base,
            findings=task.findings,
            pushed=pushed,
            merge=task.merge,
            prompt=notes.joined(prompt, notes.on_instructions(project.instructions)),
            thread=thread.id,
            followup=parts.followup,
            attachments=parts.attachments,
            messages=parts.messages,
            commit_message=brief.title,
            sign_off=project.sign_off,
            reviewer=agent_for(self._settings(), reviewer, "review") if reviewer else None,
            reviewed=None if reviews_afresh else pushed,
        )
