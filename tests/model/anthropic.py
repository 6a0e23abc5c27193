"""Anthropic's Messages protocol, as Claude Code and OpenCode speak it."""

import json
import math
from datetime import UTC, datetime

from starlette.responses import JSONResponse

from tests.model.steps import Call, Fail, Refuse, Say, Shell, TooLong
from tests.model.wire import INPUT_TOKENS, Request, event_stream, output_tokens, pieces

ERRORS = {
    401: ("authentication_error", "invalid x-api-key"),
    404: ("not_found_error", "model: no such model"),
    429: ("rate_limit_error", "This request would exceed your rate limit."),
    529: ("overloaded_error", "Overloaded"),
}


def _key(headers):
    """A gateway's own key counts only as a bearer token."""
    key = headers.get("x-api-key", "")
    if key.startswith("gateway-"):
        key = headers.get("authorization", "").removeprefix("Bearer ")
    return key or None


def read(headers, raw):
    body = json.loads(raw)
    request = Request(
        key=_key(headers),
        model=body["model"],
        effort=body.get("output_config", {}).get("effort"),
        thread=headers.get("x-claude-code-session-id") or headers.get("x-session-affinity"),
        messages=[],
        system=_text(body.get("system", "")),
        tools=[tool["name"] for tool in body.get("tools", [])],
        tool_texts={tool["name"]: json.dumps(tool) for tool in body.get("tools", [])},
        aside=not body.get("tools"),
    )
    for message in body["messages"]:
        for block in _blocks(message["content"]):
            _add(request, message["role"], block)
    return request


def _add(request, role, block):
    text = block.get("text", "")
    parts = _blocks(block.get("content", "")) if block["type"] == "tool_result" else [block]
    for source in (part["source"] for part in parts if part["type"] == "image"):
        request.images.append(f"data:{source['media_type']};base64,{source['data']}")
    if block["type"] == "image":
        return
    if block["type"] == "tool_result":
        request.messages.append(("tool", _text(block.get("content", ""))))
        request.answers = block["tool_use_id"]
    elif role == "system" or text.lstrip().startswith("<system-reminder>"):
        request.system += f"\n{text}"
    else:
        request.messages.append((role, text or json.dumps(block.get("input"))))
        request.answers = None


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "\n".join(block.get("text", "") for block in _blocks(content))


def answer(request, step, call, usd):
    match step:
        case Fail():
            return _failure(step)
        case Refuse():
            return _reply(request, call, {"type": "text", "text": ""}, [], "refusal", usd)
        case TooLong():
            message = "prompt is too long: 1200000 tokens > 1000000 maximum"
            error = {"type": "invalid_request_error", "message": message}
            return JSONResponse({"type": "error", "error": error}, 400)
        case Say(text):
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
            return _reply(request, call, {"type": "text", "text": ""}, deltas, "end_turn", usd)
        case Shell(command):
            tool = "bash" if "bash" in request.tools else "Bash"
            return answer(request, Call(tool, {"command": command, "description": "Run it"}), call, usd)
        case Call(tool, arguments):
            block = {"type": "tool_use", "id": call, "name": tool, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]
            return _reply(request, call, block, deltas, "tool_use", usd)
    raise TypeError(f"only the puppet can follow {step}")


def _reply(request, call, block, deltas, reason, usd):
    message = {
        "id": f"msg_{call}",
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
    }
    usage = {"output_tokens": output_tokens(usd)}
    return event_stream(
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _failure(fail):
    kind, message = ERRORS.get(fail.status, ("api_error", "Internal server error"))
    if fail.resets_at:
        when = datetime.fromtimestamp(math.ceil(fail.resets_at / 60) * 60, UTC)
        message = f"You have reached your usage limits. You will regain access on {when:%F at %H:%M} UTC."
    # These keep retries short. Those of a refused key are for the Harness to end.
    headers = {"retry-after-ms": "1"} | ({} if fail.status == 401 else {"x-should-retry": "false"})
    return JSONResponse({"type": "error", "error": {"type": kind, "message": message}}, fail.status, headers)
