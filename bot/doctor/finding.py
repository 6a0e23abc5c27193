"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""
    output: str = ""
    """What a command printed."""


def ok(check: str, text: str) -> Finding:
    return Finding(check, "ok", text)


def warning(check: str, text: str, remedy: str) -> Finding:
    return Finding(check, "warning", text, remedy)


def fault(check: str, text: str, remedy: str, output: str = "") -> Finding:
    return Finding(check, "fault", text, remedy, output)


def refused(check: str, message: str, otherwise: str) -> Finding:
    """From a Refusal's message, in which what to do follows the last semicolon."""
    text, _, remedy = message.rpartition("; ")
    return fault(check, text, remedy) if text else fault(check, message, otherwise)
