"""Claude Code, through its SDK."""

import asyncio
import json
import shlex
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

import claude_agent_sdk as sdk

from dispatch.runner.harness import claude_config, locate
from dispatch.runner.harness.agent_files import making
from dispatch.runner.harness.base import Assignment, HarnessError, ThreadUnusableError
from dispatch.runner.harness.failures import classify
from dispatch.runner.harness.program import Json, Program, started
from dispatch.runner.harness.progress import Progress, clipped
from dispatch.runner.sandbox import confine
from dispatch.runner.spec import FailureCode
from dispatch.runner.steering import UserInput

ERRORS: dict[str | None, FailureCode] = {
    "authentication_failed": "key_refused",
    "rate_limit": "usage_limit",
    "billing_error": "usage_limit",
}
TOO_LONG = ("prompt_too_long", "blocking_limit", "rapid_refill_breaker", "image_error")
READING_TOOLS = "Read,Grep,Glob"
# These would leave the checkout, outlast the Run, wait for a person or get round the network rule.
WITHHELD_TOOLS = "EnterWorktree,ExitWorktree,CronCreate,ScheduleWakeup,Monitor,AskUserQuestion,WebSearch"
# The check would go to Anthropic, whatever the endpoint. The network rule decides instead.
SETTINGS = {"skipWebFetchPreflight": True}


class ThreadLostError(Exception):
    pass


class Pipe(sdk.Transport):
    """Stands in for the SDK's own transport, which would hand the program all of Hostler's environment."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.ended = False

    async def connect(self) -> None:
        """The program is running already."""

    async def write(self, data: str) -> None:
        await self._program.write(data)

    async def read_messages(self) -> AsyncIterator[Json]:
        while message := await self._program.receive():
            if message.get("startup_failure_reason"):
                self._program.complaint += "\n".join(message.get("errors", []))
                break
            if message.get("type") == "command_lifecycle":
                # The SDK would drop it. As a system message, it keeps its place among the others.
                message |= {"type": "system", "subtype": "command_lifecycle"}
            yield message
        self.ended = True
        raise await self._program.death()

    async def say(self, key: str, given: UserInput) -> None:
        images = [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": each.media_type, "data": each.base64},
            }
            for each in given.images
        ]
        content = [*images, {"type": "text", "text": given.text}]
        # Without `client_composed`, `@path` in the text would attach a file and `/name` run a command.
        line = {"type": "user", "uuid": key, "client_composed": True, "parent_tool_use_id": None}
        await self._program.send(line | {"message": {"role": "user", "content": content}})

    async def interrupt(self) -> None:
        """The SDK's own would leave queued messages to start another turn."""
        request = {"subtype": "interrupt", "cancel_queued": True}
        await self._program.send(
            {"type": "control_request", "request_id": str(uuid.uuid4()), "request": request}
        )

    async def close(self) -> None:
        await self._program.close()

    async def end_input(self) -> None:
        await self._program.close()

    def is_ready(self) -> bool:
        return not self.ended


class ClaudeConversation:
    def __init__(self, assignment: Assignment, progress: Progress) -> None:
        self._assignment = assignment
        self._progress = progress
        self._error: str | None = None

    async def follow(self, client: sdk.ClaudeSDKClient) -> sdk.ResultMessage:
        async for message in client.receive_messages():
            match message:
                case sdk.ResultMessage():
                    if message.is_error or not self._progress.inputs.queued:
                        return message
                    # A message came during the final reply, and gets a turn of its own.
                    self._progress.overtaken(message.result or "")
                case sdk.SystemMessage():
                    self._on_system(message)
                case sdk.StreamEvent():
                    self._on_stream(message)
                case sdk.AssistantMessage():
                    self._on_assistant(message)
                case sdk.UserMessage(content=list(blocks)):
                    self._on_results(blocks)
        raise HarnessError("agent_failed", "Claude Code stopped before it had finished.")

    def conclude(self, result: sdk.ResultMessage) -> str:
        said = result.result or "; ".join(result.errors or []) or result.subtype
        if result.stop_reason == "refusal" or result.terminal_reason in TOO_LONG:
            raise ThreadUnusableError(clipped(said, 1000))
        if not result.is_error:
            return result.result or ""
        if result.terminal_reason != "api_error":
            raise HarnessError("agent_failed", f"Claude Code stopped: {said}")
        status = result.api_error_status
        raise classify(said, self._assignment.clock.now(), status=status, code=ERRORS.get(self._error))

    def _on_system(self, message: sdk.SystemMessage) -> None:
        if message.subtype == "init":
            self._progress.resumable(message.data["session_id"])
        elif message.subtype == "command_lifecycle":
            inputs, key, state = self._progress.inputs, message.data["command_uuid"], message.data["state"]
            if state != "queued":
                inputs.taken_up(key, dropped=state != "started")
            elif key in inputs.queued:
                inputs.acknowledged()
        elif message.subtype == "api_retry":
            status = message.data.get("error_status")
            said = f"the model answered {status}" if status else "there was no answer"
            self._progress.note("step", f"Claude Code is trying again, since {said}.")

    def _on_stream(self, message: sdk.StreamEvent) -> None:
        if not message.parent_tool_use_id:
            self._progress.inputs.answered()
        delta = message.event.get("delta", {})
        if delta.get("type") == "text_delta" and not message.parent_tool_use_id:
            self._progress.stream("delta", delta["text"])

    def _on_assistant(self, message: sdk.AssistantMessage) -> None:
        self._error = message.error
        if message.error:
            return
        for block in message.content:
            if isinstance(block, sdk.TextBlock):
                self._progress.note("output" if message.parent_tool_use_id else "text", block.text)
            elif isinstance(block, sdk.ToolUseBlock):
                subject = next(filter(None, map(block.input.get, ("command", "file_path", "pattern"))), None)
                self._progress.note("tool", f"{block.name}: {subject or json.dumps(block.input)}")

    def _on_results(self, blocks: list[sdk.ContentBlock]) -> None:
        for block in blocks:
            if isinstance(block, sdk.ToolResultBlock):
                content = block.content or ""
                parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
                self._progress.note("output", "\n".join(parts))


async def drive(assignment: Assignment, progress: Progress) -> str:
    if assignment.thread:
        with suppress(ThreadLostError):
            return await _converse(assignment, progress, assignment.thread)
        progress.thread_lost()
    return await _converse(assignment, progress, None)


async def _converse(assignment: Assignment, progress: Progress, thread: str | None) -> str:
    config = await asyncio.to_thread(
        claude_config.write, assignment.agent_files, read_only=assignment.read_only
    )
    state = claude_config.state_folders(assignment.agent_files).values()
    argv = making(state, _command_line(assignment, thread, config))
    inputs, history = progress.inputs, None
    if thread:
        files = f'"$HOME"/.claude/projects/*/{shlex.quote(thread)}.jsonl'
        history = await inputs.search_history(files, '"parentUuid":')
    async with started(assignment, "Claude Code", argv, _variables(assignment, config)) as program:
        pipe = Pipe(program)
        client = sdk.ClaudeSDKClient(sdk.ClaudeAgentOptions(), pipe)
        try:
            await client.connect()
        except HarnessError as error:
            if thread and error.failure.code == "agent_failed":
                raise ThreadLostError from error
            raise
        try:
            conversation = ClaudeConversation(assignment, progress)
            await pipe.say(str(uuid.uuid4()), inputs.opening(resumed=bool(thread), history=history))
            progress.interrupt = pipe.interrupt
            with inputs.forwarding(pipe.say):
                result = await conversation.follow(client)
            if inputs.queued:
                await pipe.interrupt()
        finally:
            progress.interrupt = None
            await client.disconnect()
        await program.finish()
        return conversation.conclude(result)


def _command_line(assignment: Assignment, thread: str | None, config: Path) -> list[str]:
    agent = assignment.agent
    options = {
        "input-format": "stream-json",
        "output-format": "stream-json",
        "permission-mode": "bypassPermissions",
        # The config folder has the base's settings. The checkout's are the agent's to change.
        "setting-sources": "user",
        "mcp-config": config / claude_config.MCP_FILE,
        "tools": READING_TOOLS if assignment.read_only else None,
        "disallowedTools": WITHHELD_TOOLS,
        "settings": json.dumps(SETTINGS),
        "model": agent.model,
        "effort": "low" if agent.effort == "minimal" else agent.effort,
        "resume": thread,
    }
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [
        str(locate.program(agent)),
        "--verbose",
        "--include-partial-messages",
        "--strict-mcp-config",
        *flags,
    ]


def _variables(assignment: Assignment, config: Path) -> dict[str, str | None]:
    return {
        "ANTHROPIC_API_KEY": assignment.key,
        "ANTHROPIC_AUTH_TOKEN": locate.bearer(assignment.agent, assignment.key),
        "ANTHROPIC_BASE_URL": assignment.base_url,
        "CLAUDE_CONFIG_DIR": str(config),
        # Memories are instructions that the agent would write for itself.
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        # The system's store is slow to load, and on Linux all that it adds is in NODE_EXTRA_CA_CERTS.
        "CLAUDE_CODE_CERT_STORE": "bundled" if confine.LINUX else None,
        "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # A Run ends at the final message, which work left in the background would not reach.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        "CLAUDE_CODE_DISABLE_WORKFLOWS": "1",
        "BASH_DEFAULT_TIMEOUT_MS": assignment.timeout_ms,
        "BASH_MAX_TIMEOUT_MS": assignment.timeout_ms,
        "IS_SANDBOX": "1",
        "HOSTLER_ISSUE": assignment.issue,
    }
