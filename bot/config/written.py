"""Checks on the config as it is written: its keys, the form of its values, and secrets left in it.

No message repeats a value, since any value might be a secret that was pasted in the wrong place.
"""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.config.problems import Key, Problem, dotted, nearest, walk
from bot.config.schema import TABLES, keys_of
from dispatch.refusal import complaint_in

SECRET = re.compile(
    r"PRIVATE KEY-----|\bsk-ant-[\w-]{8}|\bsk-(?:proj-[\w-]{20}|\w{32})|\b(?:gh[pousr]|github_pat)_\w{30}"
)
VARIABLE = re.compile(r"(?![0-9a-f]{32})[A-Za-z_]\w*", re.ASCII)
SECRET_WORD = re.compile(r"(?i)(?:key|secret|token)$")
ADVICE = {
    "missing": "this is required",
    "tuple_type": 'write a list, such as ["one", "two"]',
    "too_short": "this cannot be empty",
    "string_too_short": "this cannot be empty",
    "string_type": "write text in double quotes",
    "path_type": "write a path in double quotes",
    "string_pattern_mismatch": 'write a repository as "owner/name"',
    **dict.fromkeys(("bool_type", "bool_parsing"), "write true or false"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "write a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "write a number"),
    "model_type": "write a table, with its name in single [brackets]",
    "dict_type": "write a table, with its name in single [brackets] or as { name = value }",
}


def secrets_in(data: dict[str, Any]) -> Iterator[Problem]:
    for key, value in walk(data):
        if isinstance(value, dict):
            continue
        names_a_variable = key[-1].endswith("_env") and key[-1] in keys_of(key[:-1])
        if names_a_variable and not VARIABLE.fullmatch(str(value)):
            yield Problem(key, "write the name of an environment variable, never the secret itself")
        elif SECRET.search(str(value)):
            yield Problem(key, "this looks like a secret; keep it in a file or a variable, and name that")


def twins_in(data: dict[str, Any]) -> Iterator[Problem]:
    """Names are read in lower case, so of two that differ only in case one would be lost."""
    seen: dict[Key, str] = {}
    for key, _ in walk(data):
        first = seen.setdefault((*key[:-1], key[-1].strip().lower()), key[-1])
        if first != key[-1] and key[-2:-1] != ("env",):
            yield Problem(key, f'"{first}" is there already, and letter case makes no difference; keep one')


def rejected(error: ValidationError) -> Iterator[Problem]:
    # A misspelt key is also a missing one, and the spelling is the more useful thing to hear of.
    for detail in sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden"):
        key = tuple(part for part in detail["loc"] if isinstance(part, str) and part != "[key]")
        yield Problem(key, _unknown(key) if detail["type"] == "extra_forbidden" else _advice(detail))


def _advice(detail: ErrorDetails) -> str:
    message = complaint_in(detail)
    return ADVICE.get(detail["type"]) or re.sub(r"^(Input|String) should", "this should", message)


def _unknown(key: Key) -> str:
    name, known = key[-1], keys_of(key[:-1])
    secrets = [one.removesuffix("_env") for one in known if one.endswith("_env")]
    if SECRET_WORD.search(name) and secrets:
        secret = nearest(name, secrets) or secrets[0]
        return f"secrets are never written in this file; name it with {secret}_env or {secret}_file"
    if homes := [
        f"[{dotted(table)}]" for table, model in TABLES.items() if table and name in model.model_fields
    ]:
        close = nearest(name, known)
        return f"unknown key here; it belongs in {' or '.join(homes)}" + (
            f', or did you mean "{close}"?' if close else ""
        )
    if close := nearest(name, known):
        return f'unknown key; did you mean "{close}"?'
    return f"unknown key; those known here are {', '.join(known)}"
