"""Any program that speaks the Agent Client Protocol."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection

from dispatch.runner.harness.base import Assignment, HarnessError, ThreadUnusableError
from dispatch.runner.harness.failures import classify
from dispatch.runner.harness.locate import command_line, variables
from dispatch.runner.harness.meter import Meter
from dispatch.runner.harness.opencode import COMMAND_TIMEOUT, DISTRUST, refuse_plugins, without_home_settings
from dispatch.runner.harness.program import started
from dispatch.runner.harness.progress import MAX_TEXT, Progress
from dispatch.runner.harness.skills import guidance
from dispatch.runner.spec import FailureCode
from dispatch.runner.steering import TAG

ERRORS: dict[int, FailureCode] = {-32000: "key_refused", -32003: "usage_limit", -32004: "provider_down"}
WRITING = ("edit", "delete", "move")
Options = Sequence[schema.SessionConfigOptionSelect | schema.SessionConfigOptionBoolean] | None


class AcpClient:
    """Hostler's side of the protocol."""

    def __init__(self, assignment: Assignment, progress: Progress, meter: Meter) -> None:
        self.live = False
        """False while a resumed Thread's history is being replayed."""
        self.replayed_tags: set[str] = set()
        self._assignment = assignment
        self._progress = progress
        self._meter = meter
        self._text = ""
        self._titles: dict[str, str] = {}

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        answer = "reject" if self._assignment.read_only and tool_call.kind in WRITING else "allow"
        fitting = [option for option in options if option.kind.startswith(answer)]
        if not fitting:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        once = min(fitting, key=lambda option: option.kind.endswith("always"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=once.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.UsageUpdate):
            self._meter.on_usage(update, live=self.live)
        elif not self.live:
            if isinstance(update, schema.UserMessageChunk):
                self.replayed_tags.update(re.findall(TAG, getattr(update.content, "text", "")))
        elif isinstance(update, schema.AgentMessageChunk):
            self._on_text(getattr(update.content, "text", ""))
        elif isinstance(update, schema.AgentThoughtChunk):
            self._meter.wrote(getattr(update.content, "text", ""))
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            self._on_tool(update)

    def end_message(self) -> str:
        text, self._text = self._text, ""
        self._progress.note("text", text)
        return text

    def _on_text(self, text: str) -> None:
        self._progress.inputs.answered()
        self._text += text[: MAX_TEXT + 1 - len(self._text)]
        self._progress.stream("delta", text)
        self._meter.wrote(text)

    def _on_tool(self, call: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        if isinstance(call, schema.ToolCallStart):
            self._progress.inputs.answered()
            self.end_message()
            self._titles[call.tool_call_id] = call.title
        # A call is announced before its arguments are known, and titled properly once it runs.
        if call.status not in (None, "pending") and call.tool_call_id in self._titles:
            announced = self._titles.pop(call.tool_call_id)
            self._progress.note("tool", call.title or announced)
            self._meter.wrote(str(call.raw_input or ""))
        if call.status in ("completed", "failed"):
            blocks = [getattr(part, "content", None) for part in call.content or []]
            output = "\n".join(getattr(block, "text", "") for block in blocks)
            self._progress.note("output", output)
            self._meter.asked(output)
            self._meter.check_budget()


async def drive(assignment: Assignment, progress: Progress) -> str:
    agent, meter = assignment.agent, Meter(progress, assignment.thread, assignment.agent.prices)
    refuse_plugins(agent, assignment.checkout)
    client = AcpClient(assignment, progress, meter)
    env = variables(assignment) | DISTRUST | {COMMAND_TIMEOUT: assignment.timeout_ms}
    argv, own_settings = without_home_settings(assignment, command_line(agent))
    async with started(assignment, agent.command[0], argv, env | own_settings) as program:
        try:
            async with acp.connect_to_agent(cast(acp.Client, client), program) as connection:
                reply = await _converse(connection, client, meter, assignment, progress)
        except acp.RequestError as error:
            said = f"{error} {error.data}" if error.data and str(error) == "Internal error" else str(error)
            raise classify(said, assignment.clock.now(), code=ERRORS.get(error.code)) from None
        except ConnectionError:
            raise await program.death() from None
        meter.settle()
        text = client.end_message()
        await program.finish()
    if reply.stop_reason == "refusal":
        raise ThreadUnusableError(text or "it refused.")
    # OpenCode also says `end_turn` when it was cancelled. A cost that it reports comes with its last answer.
    was_cut_short = assignment.stop.is_set() or (progress.failure and not progress.over_budget_by_report)
    if reply.stop_reason != "end_turn" or was_cut_short:
        raise HarnessError(
            "agent_failed", f"{program.name} stopped before it had finished: {reply.stop_reason}."
        )
    return text


async def _converse(
    connection: ClientSideConnection,
    client: AcpClient,
    meter: Meter,
    assignment: Assignment,
    progress: Progress,
) -> schema.PromptResponse:
    hello = await connection.initialize(acp.PROTOCOL_VERSION)
    abilities = hello.agent_capabilities or schema.AgentCapabilities()
    # Loading is the slower of the two, because it replays the history.
    replays = abilities.load_session and progress.inputs.needs_history
    resume = (
        connection.resume_session
        if abilities.session_capabilities and abilities.session_capabilities.resume and not replays
        else abilities.load_session and connection.load_session
    )
    cwd, session, options = str(assignment.checkout), None, None
    if meter.session and resume:
        with suppress(acp.RequestError):
            options = (await resume(session_id=meter.session, cwd=cwd, mcp_servers=[])).config_options
            session = meter.session
    if meter.session and not session:
        progress.thread_lost()
    history = " ".join(client.replayed_tags) if replays else None
    given = progress.inputs.opening(resumed=bool(session), history=history)
    parts = [given.text]
    if not session:
        fresh = await connection.new_session(cwd=cwd, mcp_servers=[])
        session, options = fresh.session_id, fresh.config_options
        parts.append(await asyncio.to_thread(guidance, assignment.agent_files))
    await _tune(connection, session, options, assignment, progress)
    prompt = "\n\n".join(filter(None, parts))
    if prompt.lstrip().startswith("/"):
        prompt = f"(What follows is text, not a command.)\n{prompt}"
    meter.begin(session, resumable=bool(resume))
    meter.asked(prompt)
    client.live = True
    progress.interrupt = lambda: connection.cancel(session)
    sees = abilities.prompt_capabilities and abilities.prompt_capabilities.image
    images = [
        schema.ImageContentBlock(type="image", mime_type=image.media_type, data=image.base64)
        for image in (given.images if sees else ())
    ]
    return await connection.prompt(
        session_id=session, prompt=[*images, schema.TextContentBlock(type="text", text=prompt)]
    )


async def _tune(
    connection: ClientSideConnection,
    session: str,
    options: Options,
    assignment: Assignment,
    progress: Progress,
) -> None:
    """The model goes first, since the efforts on offer depend on it."""
    agent = assignment.agent
    for category, wanted in (("model", agent.model), ("thought_level", agent.effort)):
        if not wanted:
            continue
        option = next((option for option in options or [] if option.category == category), None)
        if option is None:
            progress.note("step", f"{agent.command[0]} offers no way to choose {wanted!r}.")
            continue
        try:
            reply = await connection.set_config_option(config_id=option.id, session_id=session, value=wanted)
        except acp.RequestError as error:
            refusal = f"{agent.command[0]} refused {wanted!r} of Credential {agent.credential}: {error}"
            # Another model could cost far more, whereas many models simply have fewer efforts.
            if category == "model":
                raise HarnessError("model_error", refusal) from None
            progress.note("step", refusal)
        else:
            options = reply.config_options
