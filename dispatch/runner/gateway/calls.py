"""Decides which requests are model calls, and refuses those that make the provider connect for the caller.

Pure. The protocols are Anthropic's Messages, and OpenAI's Responses, Chat Completions and Embeddings.
"""

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

import msgspec

from dispatch.runner.gateway.client import RequestRefused

Api = Literal["messages", "responses", "chat", "embeddings"]
Route = Literal[Api, "counting", "listing"]
"""Counting tokens and listing models are free."""

POSTS: dict[str, Route] = {
    "messages": "messages",
    "messages/count_tokens": "counting",
    "responses": "responses",
    "responses/compact": "responses",
    "responses/input_tokens": "counting",
    "chat/completions": "chat",
    "embeddings": "embeddings",
}
PLAIN_PATH = re.compile(r"(/(?!\.+(/|$))[\w.:@~-]+)+", re.ASCII)
"""With no dot segment, escape or parameter, so that the provider reads it as Hostler does."""
LISTING = re.compile(r"/models(/[^/]+)?$")
PROVIDERS_PATHS = re.compile(
    r"/v1/(messages|responses|chat/completions|files|uploads|batches|vector_stores|containers|skills"
    r"|assistants|threads|agents|fine_tuning|images)\b"
)
MAX_VALUES, MAX_STRINGS = 500_000, 200_000
"""Bounds on parsing, which a context of a million tokens stays under. Values are counted by punctuation."""
ALL_BUT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b',[{"')

OWN_TOOLS = re.compile(
    r"custom|function|namespace|local_shell|apply_patch|computer(_use_preview)?"
    r"|(bash|text_editor|computer|memory|advisor|tool_search_tool_\w+)_\d{8}"
)
"""Tools that the program runs itself, or that stay within the model."""
REMOTE_TYPES = re.compile(
    r"url$|mcp|web_(fetch|search)|code_(execution|interpreter)|file_search|image_generation|container"
)
REMOTE_KEYS = re.compile(
    r"mcp_servers|container|connector_id|tunnel_id|(file|vector_store)_ids?"
    r"|web_search(_options)?|search_parameters|enable_search|plugins|data_sources|api_base"
)
"""The last line has the switches of routers and of other providers that speak these protocols."""
STORED_STATE = ("prompt", "conversation", "previous_response_id", "background")
"""What the provider keeps may declare tools, and what it does in the background cannot be metered."""
SEARCHING_MODEL = re.compile(r":online|-search(-|$)|deep-research", re.IGNORECASE)
ADDRESS = re.compile(r"\s*[\w+.-]{2,20}://")
CALLERS_DATA = frozenset(
    {"input_schema", "output_schema", "input_examples", "parameters", "schema", "arguments", "metadata"}
)
"""The provider acts on nothing inside these, and they may hold any key."""
Pairs = tuple[tuple[str, Any], ...]


class CallRefused(RequestRefused):
    def __init__(self, what: str) -> None:
        # Programs take 401 and 403 for a bad key, and 402 and 429 for a usage limit.
        super().__init__(400, f"Hostler passes on only plain model calls, and this {what}.")
        self.what = what


@dataclass(frozen=True)
class ModelCall:
    model: str
    streams: bool
    asks_for_usage: bool
    """A Chat Completions stream has no usage otherwise."""
    fast: bool


def route(method: str, path: str, base_path: str) -> Route | None:
    """What a request is, by its path without the query. None if it is nothing of these protocols."""
    if not PLAIN_PATH.fullmatch(path):
        return None
    if method in ("GET", "HEAD"):
        return "listing" if LISTING.search(path) else None
    for ending, found in POSTS.items() if method == "POST" else ():
        prefix = path.removesuffix(f"/{ending}")
        # Other things end in /messages too, such as a hosted agent's conversation.
        if prefix != path and (ending != "messages" or prefix == base_path or prefix.endswith("/v1")):
            return found
    return None


def is_of_these_protocols(path: str) -> bool:
    """Whether a server could take a path for one of Anthropic's or OpenAI's."""
    return PROVIDERS_PATHS.search(posixpath.normpath(unquote(path)).lower()) is not None


def read_call(body: bytes) -> ModelCall:
    """Raises CallRefused unless the body asks only for the model's own answer."""
    punctuation = body.translate(None, ALL_BUT_PUNCTUATION)
    quotes = punctuation.count(b'"')
    if len(punctuation) - quotes > MAX_VALUES:
        raise CallRefused(f"has over {MAX_VALUES:,} values")
    if quotes > 2 * MAX_STRINGS and quotes - body.count(b'\\"') > 2 * MAX_STRINGS:
        raise CallRefused(f"has over {MAX_STRINGS:,} strings")
    try:
        # Objects stay as pairs, so that a repeated key shows.
        document = json.loads(
            body.decode(), object_pairs_hook=tuple, parse_int=_roughly, parse_float=_roughly
        )
    except (ValueError, RecursionError):
        raise CallRefused("is not plain JSON in UTF-8") from None
    if not isinstance(document, tuple):
        raise CallRefused("is no JSON object")
    top = _fields(document)
    if stored := next(filter(top.get, STORED_STATE), None):
        raise CallRefused(f"has `{stored}`, which uses what the provider stores")
    if SEARCHING_MODEL.search(f"{top.get('model')}-{top.get('models')}-".replace("'", "-")):
        raise CallRefused("names a model that searches the web")
    _check_everywhere(document)
    options = top.get("stream_options")
    return ModelCall(
        model=str(top.get("model") or "")[:200],
        streams=bool(top.get("stream")),
        asks_for_usage=isinstance(options, tuple) and dict(options).get("include_usage") is True,
        fast=top.get("speed") == "fast",
    )


def asking_for_usage(body: bytes) -> bytes:
    try:
        fields = msgspec.json.decode(body, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        raise CallRefused("is not plain JSON in UTF-8") from None
    return msgspec.json.encode({**fields, "stream_options": {"include_usage": True}})


def smallest_call(api: Route, model: str) -> bytes | None:
    """One that costs next to nothing, and that a model in working order answers."""
    greeting = {"role": "user", "content": "Hello"}
    as_input = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hello"}]}
    fields: dict[Route, dict[str, Any]] = {
        "messages": {"messages": [greeting], "max_tokens": 16},
        "chat": {"messages": [greeting], "max_completion_tokens": 16},
        "responses": {"input": [as_input], "max_output_tokens": 16, "store": False},
    }
    return json.dumps({"model": model} | fields[api]).encode() if api in fields else None


def _roughly(number: str) -> int:
    """No number's value matters here, and long ones are slow to read."""
    return int(number != "0")


def _fields(pairs: Pairs) -> dict[str, Any]:
    """Servers differ on which of two equal keys counts, and some ignore letter case."""
    fields = {key.casefold(): value for key, value in pairs}
    if len(fields) < len(pairs):
        raise CallRefused("repeats a key")
    return fields


def _check_everywhere(document: Pairs) -> None:
    """Tools and media can be declared in messages and in tools' results too, so no depth is passed over."""
    waiting: list[Any] = [document]
    plain: set[str] = set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, tuple):
            fields = _fields(value)
            kind = fields.get("type")
            if isinstance(kind, str) and REMOTE_TYPES.match(kind.casefold()):
                raise CallRefused(f"has a part of type `{kind[:60]}`, for which the provider would connect")
            for key, inner in fields.items():
                if key not in plain and not _check_field(key, inner, kind):
                    plain.add(key)
                is_data = key in CALLERS_DATA or (
                    key == "input" and kind == "tool_use" and value is not document
                )
                if not (isinstance(inner, str) or is_data):
                    waiting.append(inner)


def _check_field(key: str, value: Any, kind: Any) -> bool:
    """Returns whether any value of this key could be refused."""
    if key == "tools":
        _check_tools(value if isinstance(value, list) else filter(None, [value]))
    elif key.endswith(("url", "uri")):
        is_inline = isinstance(value, str) and value.startswith("data:")
        if value and not (is_inline or isinstance(value, tuple)):
            raise CallRefused(f"has an address in `{key[:60]}`, which the provider would fetch")
    elif key in ("data", "file_data"):
        if kind != "text" and isinstance(value, str) and ADDRESS.match(value):
            raise CallRefused(f"has an address in `{key}`, which the provider would fetch")
    elif REMOTE_KEYS.fullmatch(key):
        if value not in (None, False, []):
            raise CallRefused(f"has `{key}`, for which the provider would connect or read a stored file")
    else:
        return False
    return True


def _check_tools(tools: Iterable[Any]) -> None:
    for tool in tools:
        fields = _fields(tool) if isinstance(tool, tuple) else {}
        kind = str(fields.get("type") or ("custom" if "name" in fields else "unnamed"))
        runs_here = (kind == "tool_search" and fields.get("execution") == "client") or (
            kind == "shell" and fields.get("environment") in (None, (("type", "local"),))
        )
        if not (runs_here or OWN_TOOLS.fullmatch(kind)):
            raise CallRefused(f"declares a tool of type `{kind[:60]}`, which the provider would run")
