"""An ACP program with few abilities: it asks leave to edit, counts tokens, and cannot resume."""

import asyncio

import acp
from acp import schema


class PlainAgent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        return schema.NewSessionResponse(session_id="only")

    async def prompt(self, session_id, prompt, **_):
        if prompt[0].text.isdecimal():
            raise acp.RequestError(-int(prompt[0].text), "No.")
        kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
        reply = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id="call", kind="edit"),
            options=[schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in kinds],
        )
        text = schema.TextContentBlock(type="text", text=reply.outcome.option_id)
        tokens = schema.CumulativeUsage(total_tokens=3_000_000, cached_read_tokens=10**6, output_tokens=10**6)
        for update in (
            schema.AgentMessageChunk(session_update="agent_message_chunk", content=text),
            schema.UsageUpdate(session_update="usage_update", used=1, size=2, cumulative_usage=tokens),
        ):
            await self.client.session_update(session_id=session_id, update=update)
        return schema.PromptResponse(stop_reason="end_turn")


if __name__ == "__main__":
    asyncio.run(acp.run_agent(PlainAgent()))
