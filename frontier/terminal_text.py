"""Removes colours and other terminal escape sequences from a program's output."""

import re

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+\x07?|[ -/]*+[0-~])?")


def without_escapes(text: str) -> str:
    return ESCAPES.sub("", text)
