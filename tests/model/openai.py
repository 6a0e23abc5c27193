"""OpenAI's Responses protocol, as Codex speaks it."""

import json

from starlette.responses import JSONResponse

from tests.model.steps import Call, Fail, Refuse, Say, Shell, TooLong
from tests.model.wire import INPUT_TOKENS, Request, event_stream, output_tokens, pieces

CONTEXT = ("<environment_context>", "# AGENTS.md", "<turn_aborted>")
ERRORS = {
    401: ("invalid_request_error", "Incorrect API key provided"),
    429: ("usage_limit_reached", "The usage limit has been reached"),
}


def read(headers, raw):
    body = json.loads(raw)
    request = Request(
        key=headers.get("authorization", "").removeprefix("Bearer ") or None,
        model=body["model"],
        effort=(body.get("reasoning") or {}).get("effort"),
        thread=body.get("prompt_cache_key"),
        messages=[],
        system=body.get("instructions", ""),
        aside="prompt_cache_key" not in body,
    )
    _declare(request, body.get("tools", []))
    for item in body["input"]:
        _add(request, item)
    return request


def _declare(request, tools):
    for tool in tools:
        if "tools" in tool:
            _declare(request, tool["tools"])
        else:
            request.tools.append(name := tool.get("name", tool["type"]))
            request.tool_texts[name] = json.dumps(tool)


def _add(request, item):
    match item.get("type"):
        case "additional_tools":
            _declare(request, item["tools"])
        case "custom_tool_call":
            request.messages.append(("assistant", item["input"]))
        case "function_call_output" | "custom_tool_call_output":
            request.messages.append(("tool", str(item["output"])))
            request.answers = item["call_id"]
        case "function_call":
            request.messages.append(("assistant", item["arguments"]))
        case "message":
            request.images += [part["image_url"] for part in item["content"] if "image_url" in part]
            for text in (part["text"] for part in item["content"] if "text" in part):
                if item["role"] in ("system", "developer") or text.startswith(CONTEXT):
                    request.system += f"\n{text}"
                else:
                    request.messages.append((item["role"], text))
                    request.answers = None


def answer(request, step, call, usd):
    match step:
        case Fail(status, resets_at):
            kind, message = ERRORS.get(status, ("server_error", "The server had an error"))
            error = {"type": kind, "message": message, "resets_at": resets_at and int(resets_at)}
            return JSONResponse({"error": error}, status)
        case Refuse():
            return _failed(call, "cyber_policy", "This request was flagged as a possible risk.")
        case TooLong():
            return _failed(call, "context_length_exceeded", "Your input exceeds the context window.")
        case Say(text):
            item = {"type": "message", "id": f"msg_{call}", "role": "assistant", "content": []}
            events = [
                {"type": "response.output_item.added", "item": item},
                *({"type": "response.output_text.delta", "delta": piece} for piece in pieces(text)),
            ]
            return _reply(call, events, item | {"content": [{"type": "output_text", "text": text}]}, usd)
        case Shell(command) if "exec" in request.tools:
            # Current models have one tool, which runs JavaScript that calls the others.
            arguments = json.dumps({"cmd": command, "login": False})
            script = f"text((await tools.exec_command({arguments})).output)"
            item = {"type": "custom_tool_call", "call_id": call, "name": "exec", "input": script}
            return _reply(call, [], item, usd)
        case Shell(command):
            return answer(request, Call("exec_command", {"cmd": command, "login": False}), call, usd)
        case Call(tool, arguments):
            item = {"type": "function_call", "call_id": call, "name": tool}
            return _reply(call, [], item | {"arguments": json.dumps(arguments)}, usd)
    raise TypeError(f"only the puppet can follow {step}")


def _failed(call, code, message):
    response = {"id": f"resp_{call}", "error": {"code": code, "message": message}}
    return event_stream([{"type": "response.failed", "response": response}])


def _reply(call, events, item, usd):
    tokens = output_tokens(usd)
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": tokens, "total_tokens": INPUT_TOKENS + tokens}
    return event_stream(
        [
            {"type": "response.created", "response": {"id": f"resp_{call}"}},
            *events,
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{call}", "usage": usage}},
        ]
    )
