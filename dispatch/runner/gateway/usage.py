"""Reads what a model call used from its answer, as the answer passes. Pure."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from dispatch.runner.gateway.calls import Api

MAX_KEPT = 32 << 20
"""Bytes of one event, or of an answer that is no stream."""
BYTES_A_TOKEN = 4
MAX_TOKENS = 1_000_000
"""The most that a guess at a request's input can be. Its size says little where it holds images."""
ERROR_STATUSES = {
    "overloaded_error": 529,
    "api_error": 500,
    "server_error": 500,
    "server_is_overloaded": 503,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}
"""What an error inside a stream would have been as a status."""
Json = dict[str, Any]


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _number(holder: Any, *names: str) -> int:
    values = (_object(holder).get(name) for name in names)
    return next((int(value) for value in values if isinstance(value, int | float) and 0 < value < 1e12), 0)


def _anthropic(usage: Json) -> Counter[str]:
    read, written = _number(usage, "cache_read_input_tokens"), _number(usage, "cache_creation_input_tokens")
    return Counter(
        input_tokens=_number(usage, "input_tokens") + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=min(_number(usage.get("cache_creation"), "ephemeral_1h_input_tokens"), written),
        output_tokens=_number(usage, "output_tokens"),
    )


def _openai(usage: Json) -> Counter[str]:
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details")
    read, written = _number(details, "cached_tokens"), _number(details, "cache_write_tokens")
    return Counter(
        input_tokens=max(_number(usage, "input_tokens", "prompt_tokens"), read + written),
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=_number(usage, "output_tokens", "completion_tokens"),
    )


def _text_length(value: Any) -> int:
    if isinstance(value, dict):
        return sum(_text_length(inner) for key, inner in value.items() if key not in ("type", "signature"))
    if isinstance(value, list):
        return sum(map(_text_length, value))
    return len(value) if isinstance(value, str) else 0


class UsageReader:
    def __init__(self, api: Api, request_size: int, *, hides_usage: bool = False) -> None:
        """`hides_usage` keeps the event with the usage from a program that did not ask for it."""
        self.model = ""
        self.service_tier = ""
        self.complete = False
        """The provider has given its final figures."""
        self.error: tuple[int, str] | None = None
        """The status and the text of an error that came inside a stream."""
        self._api = api
        self._request_size = request_size
        self._hides_usage = hides_usage
        self._usage: Json = {}
        self._written = 0
        self._is_stream: bool | None = None
        self._kept = bytearray()

    def feed(self, data: bytes) -> bytes:
        """Returns what to pass on."""
        if len(self._kept) < MAX_KEPT or b"\n" in data:
            self._kept += data
        if self._is_stream is None and self._kept.strip():
            self._is_stream = not self._kept.lstrip().startswith(b"{")
        if not (self._is_stream and b"\n" in data):
            return b"" if self._hides_usage and self._is_stream is not False else data
        *lines, self._kept = self._kept.split(b"\n")
        shown = [line + b"\n" for line in lines if not self._read_line(line)]
        return b"".join(shown) if self._hides_usage else data

    def end(self) -> bytes:
        """Returns the rest to pass on."""
        rest, self._kept = bytes(self._kept), bytearray()
        if self._is_stream:
            return rest if not self._read_line(rest) and self._hides_usage else b""
        self._read(rest)
        self._written = len(rest)
        return b""

    def tokens(self) -> list[tuple[str, Counter[str]]]:
        """Each model's tokens, under genai-prices' names. What a cut answer leaves out is estimated."""
        count = _anthropic if self._api == "messages" else _openai
        steps = self._usage.get("iterations")
        if self.complete and isinstance(steps, list) and steps:  # the totals leave some of these out
            return [(str(step.get("model") or self.model), count(step)) for step in map(_object, steps)]
        tokens = count(self._usage)
        if not self.complete:
            guess = 0 if self.error and not self._written else self._request_size // BYTES_A_TOKEN
            tokens["input_tokens"] = tokens["input_tokens"] or min(guess, MAX_TOKENS)
            written = (self._written + len(self._kept)) // BYTES_A_TOKEN
            tokens["output_tokens"] = max(tokens["output_tokens"], written)
        return [(self.model, tokens)]

    def _read_line(self, line: bytes | bytearray) -> bool:
        """Returns whether it is an event with nothing but the usage."""
        event = self._read(line[5:]) if line.startswith(b"data:") else {}
        return bool(event.get("usage")) and event.get("choices") == []

    def _read(self, text: bytes | bytearray) -> Json:
        event: Json = {}
        with suppress(ValueError, RecursionError):
            event = _object(json.loads(text))
            choices = event.get("choices")
            parts = choices if isinstance(choices, list) else [event]
            self._written += sum(_text_length(_object(part).get("delta")) for part in parts)
        answer = _object(event.get("message") or event.get("response")) or event
        self.model = str(answer.get("model") or self.model)
        usage = _object(answer.get("usage"))
        self.service_tier = str(answer.get("service_tier") or usage.get("service_tier") or self.service_tier)
        if _number(usage, *usage):
            # Later figures are running totals.
            self._usage |= {name: value for name, value in usage.items() if value}
            self.complete = event.get("type") != "message_start"
        if error := _object(answer.get("error")) or (event if event.get("type") == "error" else {}):
            kinds = (ERROR_STATUSES.get(str(error.get(name))) for name in ("code", "type"))
            self.error = next(filter(None, kinds), 400), str(error.get("message", ""))
        return event
