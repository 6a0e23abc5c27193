"""Removes colours and other terminal escape sequences from a program's output."""

import re

ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+\x07?|[ -/]*+[0-~])?")
UNFINISHED = re.compile(r"\x1b(?:\[[0-?]{0,100}+[ -/]{0,10}+|\][^\x07\x1b\n]{0,2000}+|[ -/]{0,10}+)\Z")


def without_escapes(text: str) -> str:
    return ESCAPES.sub("", text)


def split_unfinished(text: str) -> tuple[str, str]:
    """A piece of a stream without its sequences, and an end that the next piece may make one of."""
    cut = found.start() if (found := UNFINISHED.search(text)) else len(text)
    return without_escapes(text[:cut]), text[cut:]
