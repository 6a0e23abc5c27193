"""Codex, through its SDK's pinned program and protocol types.

The SDK's client is left aside: it starts the program itself with all of Hostler's environment, reads lines
of any length, and ties up a thread for each Run.
"""

import asyncio
import itertools
import json
import shlex
from collections import deque
from typing import Any

from openai_codex.generated import v2_all as wire
from pydantic import BaseModel

from dispatch.runner.harness import codex_config, locate
from dispatch.runner.harness.agent_files import making
from dispatch.runner.harness.base import Assignment, HarnessError, ThreadUnusableError
from dispatch.runner.harness.failures import classify
from dispatch.runner.harness.message import parse
from dispatch.runner.harness.program import Json, Program, started
from dispatch.runner.harness.progress import Progress, clipped
from dispatch.runner.harness.skills import guidance
from dispatch.runner.spec import FailureCode
from dispatch.runner.steering import UserInput

KEY = "HOSTLER_MODEL_KEY"
ERRORS: dict[str, FailureCode] = {
    "unauthorized": "key_refused",
    "usageLimitExceeded": "usage_limit",
    "rateLimitExceeded": "usage_limit",
    "apiKeySpendLimitExceeded": "usage_limit",
    "projectSpendLimitExceeded": "usage_limit",
    "organizationSpendLimitExceeded": "usage_limit",
}
UNUSABLE = ("contextWindowExceeded", "cyberPolicy", "bioPolicy", "misalignmentPolicyViolation")
NOT_THE_MODELS = (wire.UserMessageThreadItem, wire.HookPromptThreadItem, wire.ContextCompactionThreadItem)
# A shell snapshot would write the token to disk. The others call other hosts, or outlast the Run.
FEATURES_OFF = ("shell_snapshot", "plugins", "apps", "goals", "skill_mcp_dependency_install")


class RefusedError(HarnessError):
    pass


class Connection:
    """JSON-RPC with `codex app-server`, for one reader."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._ids = itertools.count()
        self._early: deque[Json] = deque(maxlen=1000)

    async def send(self, method: str, params: BaseModel) -> int:
        number = next(self._ids)
        body = params.model_dump(mode="json", by_alias=True, exclude_none=True)
        await self._program.send({"id": number, "method": method, "params": body})
        return number

    async def request(self, method: str, params: BaseModel) -> Any:
        number = await self.send(method, params)
        while "method" in (message := await self._receive()) or message.get("id") != number:
            self._early.append(message)
        if error := message.get("error"):
            raise RefusedError("agent_failed", f"Codex refused {method}: {error['message']}")
        return message["result"]

    async def notification(self) -> Json:
        return self._early.popleft() if self._early else await self._receive()

    async def _receive(self) -> Json:
        while message := await self._program.receive():
            if "method" not in message or "id" not in message:
                return message
            error = {"code": -32601, "message": "Nobody is there to answer."}
            await self._program.send({"id": message["id"], "error": error})
        raise await self._program.death()


class CodexConversation:
    def __init__(self, assignment: Assignment, progress: Progress, thread: str) -> None:
        self._assignment = assignment
        self._progress = progress
        self._thread = thread
        self._final: str | None = None
        self._questions: list[str] = []
        """Those that it asked with a tool, which returns at once and leaves it to work on."""

    async def follow(self, connection: Connection) -> wire.Turn:
        while True:
            message = await connection.notification()
            params = message.get("params") or {}
            ours = params.get("threadId") == self._thread
            match message.get("method"):
                case "turn/completed" if ours:
                    return wire.TurnCompletedNotification.model_validate(params).turn
                case None if "turnId" in (message.get("result") or {}):  # the answer to `turn/steer`
                    self._progress.inputs.acknowledged()
                case "error" if ours:
                    self._on_error(wire.ErrorNotification.model_validate(params))
                case "item/agentMessage/delta" if ours:
                    self._progress.stream("delta", params["delta"])
                case "item/started" if ours:
                    self._on_start(wire.ItemStartedNotification.model_validate(params).item.root)
                case "item/completed" if ours:
                    self._on_end(wire.ItemCompletedNotification.model_validate(params).item.root)

    def conclude(self, turn: wire.Turn) -> str:
        if turn.status is wire.TurnStatus.completed:
            return self._reply()
        if turn.error:
            raise self._classify(turn.error)
        raise HarnessError("agent_failed", "Codex stopped before it had finished.")

    def _reply(self) -> str:
        final = self._final or ""
        if not self._questions:
            return final
        if self._assignment.read_only:
            return "\n\n".join([final, *self._questions]).strip()
        return "Question: " + "\n\n".join([*self._questions, parse(final).text]).strip()

    def _on_start(self, item: BaseModel) -> None:
        if not isinstance(item, NOT_THE_MODELS):
            self._progress.inputs.answered()
        elif self._final:
            self._progress.overtaken(self._final)
        self._final = None
        if isinstance(item, wire.CommandExecutionThreadItem):
            self._progress.note("tool", item.command)
        elif isinstance(item, wire.FileChangeThreadItem):
            self._progress.note("tool", f"Edit: {', '.join(change.path for change in item.changes)}")

    def _on_end(self, item: BaseModel) -> None:
        if isinstance(item, wire.UserMessageThreadItem):
            self._progress.resumable(self._thread)
            self._progress.inputs.taken_up(item.client_id)
        elif isinstance(item, wire.AgentMessageThreadItem) and item.questions:
            self._questions.append(item.text)
            self._progress.note("text", item.text)
        elif isinstance(item, wire.AgentMessageThreadItem):
            self._final = None if item.phase is wire.MessagePhase.commentary else item.text
            self._progress.note("text", item.text)
        elif isinstance(item, wire.CommandExecutionThreadItem):
            self._progress.note("output", item.aggregated_output or "")

    def _on_error(self, notice: wire.ErrorNotification) -> None:
        if notice.will_retry:
            self._progress.note("step", f"Codex is trying again. {self._classify(notice.error)}")

    def _classify(self, error: wire.TurnError) -> HarnessError:
        info = error.model_dump(mode="json", by_alias=True)["codexErrorInfo"] or "other"
        kind = info if isinstance(info, str) else next(iter(info))
        status = None if isinstance(info, str) else info[kind].get("httpStatusCode")
        said = error.additional_details or error.message
        if kind in UNUSABLE:
            return ThreadUnusableError(clipped(said, 1000))
        return classify(said, self._assignment.clock.now(), status=status, code=ERRORS.get(kind))


async def drive(assignment: Assignment, progress: Progress) -> str:
    home = await asyncio.to_thread(codex_config.write, assignment.agent_files, read_only=assignment.read_only)
    env = {
        KEY: assignment.key,
        "CODEX_HOME": str(home),
        "CODEX_SQLITE_HOME": str(codex_config.own_home(assignment.agent_files)),
        "HOSTLER_ISSUE": assignment.issue,
        "TZ": "UTC",  # it words a limit's reset in local time
    }
    argv = making(codex_config.state_folders(assignment.agent_files), _command_line(assignment))
    async with started(assignment, "Codex", argv, env) as program:
        connection = Connection(program)
        hello = {
            "clientInfo": {"name": "hostler", "version": "1"},
            "capabilities": {"optOutNotificationMethods": ["item/commandExecution/outputDelta"]},
        }
        await connection.request("initialize", wire.InitializeParams.model_validate(hello))
        await program.send({"method": "initialized"})
        try:
            await connection.request("config/read", wire.ConfigReadParams())
        except RefusedError as error:
            assignment.agent_files.warn(f"The base's MCP servers are left out. {error}")
            (home / codex_config.SERVERS_FILE).write_bytes(b"")
        thread = await _open_thread(connection, assignment, progress)
        files = f'"$HOME"/.codex/sessions/*/*/*/*{shlex.quote(thread)}*.jsonl'
        history = await progress.inputs.search_history(files, '"type":"response_item"')
        given = progress.inputs.opening(resumed=thread == assignment.thread, history=history)
        start = {
            "threadId": thread,
            "input": _items(given),
            "effort": "low" if assignment.agent.effort == "minimal" else assignment.agent.effort,
        }
        turn = (await connection.request("turn/start", wire.TurnStartParams.model_validate(start)))["turn"][
            "id"
        ]
        interruption = wire.TurnInterruptParams(thread_id=thread, turn_id=turn)
        progress.interrupt = lambda: connection.send("turn/interrupt", interruption)
        conversation = CodexConversation(assignment, progress, thread)

        async def steer(key: str, given: UserInput) -> None:
            """Too late for the turn, it is refused and stays unheard."""
            ids = {"threadId": thread, "expectedTurnId": turn, "clientUserMessageId": key}
            await connection.send(
                "turn/steer", wire.TurnSteerParams.model_validate(ids | {"input": _items(given)})
            )

        with progress.inputs.forwarding(steer):
            ended = await conversation.follow(connection)
        await program.finish()
        return conversation.conclude(ended)


def _items(given: UserInput) -> list[Json]:
    images = [{"type": "localImage", "path": str(image.path)} for image in given.images]
    return [*images, {"type": "text", "text": given.text}]


async def _open_thread(connection: Connection, assignment: Assignment, progress: Progress) -> str:
    settings = {
        "cwd": str(assignment.checkout),
        "model": assignment.agent.model,
        "modelProvider": "hostler",
        # Hostler's sandbox is the one that counts. Codex's own would forbid commits.
        "sandbox": "danger-full-access",
        "approvalPolicy": "never",
        "developerInstructions": await asyncio.to_thread(guidance, assignment.agent_files) or None,
        # The only hooks that it finds are the base's, and nobody is there to approve them.
        "config": {
            "bypass_hook_trust": True,
            "skills.config": await _found_skills_off(connection, assignment),
        },
    }
    if assignment.thread:
        # With its turns, the reply for a long Thread would pass the limit on a line.
        resume = wire.ThreadResumeParams.model_validate(
            settings | {"threadId": assignment.thread, "excludeTurns": True}
        )
        try:
            await connection.request("thread/resume", resume)
        except RefusedError:
            progress.thread_lost()
        else:
            return assignment.thread
    reply = await connection.request("thread/start", wire.ThreadStartParams.model_validate(settings))
    return str(reply["thread"]["id"])


async def _found_skills_off(connection: Connection, assignment: Assignment) -> list[Json]:
    """Even unlisted, a skill of the checkout's would be put before the model by a `$name` in the prompt."""
    found = await connection.request("skills/list", wire.SkillsListParams(cwds=[str(assignment.checkout)]))
    return [{"path": skill["path"], "enabled": False} for each in found["data"] for skill in each["skills"]]


def _command_line(assignment: Assignment) -> list[str]:
    checkouts = (assignment.checkout, assignment.agent_files.inside.checkout)
    config: dict[str, object] = {
        "model_providers.hostler": {
            "name": "hostler",
            "base_url": assignment.base_url,
            "env_key": KEY,
            "wire_api": "responses",
        },
        "model_provider": "hostler",
        # A trusted checkout's .codex/config.toml could start programs.
        "projects": {str(path): {"trust_level": "untrusted"} for path in checkouts},
        # It would find skills in the checkout and the home. The base's are listed in its instructions.
        "skills.include_instructions": False,
        "skills.bundled.enabled": False,
        "shell_environment_policy.exclude": [KEY],
        # A login shell would replace the Project's PATH.
        "allow_login_shell": False,
        "web_search": "disabled",
        "analytics.enabled": False,
        **{f"features.{name}": False for name in FEATURES_OFF},
    }
    overrides = [f"--config={key}={_toml(value)}" for key, value in config.items()]
    return [str(locate.program(assignment.agent)), *overrides, "app-server"]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
