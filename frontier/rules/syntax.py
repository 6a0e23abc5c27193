"""Markdown's syntax tree, flattened to the blocks that hold text, in time linear in the text.

markdown-it is quadratic on some texts and drops what is nested too deep. So its work is metered,
and a text that overdraws the meter is read again by rules that cannot nest.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_DEPTH = 40
BLOCK_STEPS = 20_000
MAX_TOKENS = 40_000
INLINE_STEPS = 15_000

Kind = Literal["heading", "paragraph", "header", "row", "html", "code", "rule"]
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "tr_open": "row",
    "html_block": "html",
    "fence": "code",
    "code_block": "code",
    "hr": "rule",
}
_ALERT = re.compile(r"\[!(?:note|tip|important|warning|caution)\]", re.IGNORECASE)
_LIST_MARKS = re.compile(r"^[ \t]*+(?:(?:[-+*]|\d{1,9}[.)])[ \t]++)++", re.MULTILINE)


@dataclass(slots=True)
class Block:
    kind: Kind
    lines: range
    """Its place among the lines of the source."""
    texts: list[str] = field(default_factory=list)
    """Inline Markdown: one text, or a row's cells."""
    rank: int = 0
    """A heading's level."""
    depth: int = 0
    """How many lists it is in."""
    quoted: bool = False


@dataclass(frozen=True, slots=True)
class Document:
    lines: list[str]
    blocks: list[Block]
    definitions: dict[str, Any]
    """Where `[text][label]` leads, by label."""


class _Overdrawn(Exception):
    pass


def _charge(env: Any, steps: int) -> None:
    env["steps"] -= steps
    if env["steps"] < 0:
        raise _Overdrawn


def _meter_block(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    if state.level > MAX_DEPTH or len(state.tokens) > MAX_TOKENS:
        raise _Overdrawn
    _charge(state.env, 1 + state.level // 4)
    return False


def _meter_inline(state: StateInline, _silent: bool) -> bool:
    # The rules for these characters may search the rest of the text.
    searches = state.src[state.pos] in "<&"
    _charge(state.env, 1 + searches * (state.posMax - state.pos) // 200)
    return False


class _MeteredInline(ParserInline):
    def skipToken(self, state: StateInline) -> None:  # noqa: N802
        _charge(state.env, 8 if state.src.startswith("](", state.pos + 1) else 1)
        super().skipToken(state)


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH, "strikethrough_single_tilde": True})
    parser.inline = _MeteredInline()
    return parser.disable("linkify")


_FULL = _parser().enable("table")
_FULL.block.ruler.before("table", "meter", _meter_block, {"alt": ["paragraph", "reference", "blockquote"]})
_FULL.inline.ruler.before("text", "meter", _meter_inline)
_FLAT = _parser().disable(["list", "blockquote", "reference", "lheading", "hr"])


def parse(text: str) -> Document:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").removeprefix("\ufeff")
    env: dict[str, Any] = {"steps": BLOCK_STEPS}
    tokens: list[Token] = []
    try:
        _FULL.block.parse(text, _FULL, env, tokens)
    except _Overdrawn:
        tokens.clear()
        _FLAT.block.parse(_LIST_MARKS.sub("", text), _FLAT, env, tokens)
    return Document(text.split("\n"), list(_blocks(tokens)), env.get("references", {}))


def inline(text: str, document: Document) -> list[Token] | None:
    """The tokens of one of a block's texts; None if it is too tangled to parse."""
    env = {"steps": min(20 + len(text), INLINE_STEPS), "references": document.definitions}
    try:
        return _FULL.inline.parse(text, _FULL, env, [])
    except _Overdrawn:
        return None


def _blocks(tokens: list[Token]) -> Iterator[Block]:
    depth = 0
    quotes: list[bool] = []
    block = Block("rule", range(0))
    for index, token in enumerate(tokens):
        if token.type == "inline":
            block.texts.append(token.content)
        elif token.type.startswith("list_item"):
            depth += token.nesting
        elif token.type == "blockquote_open":
            # An alert is written like a quote, but is the author's own words.
            quotes.append(not _ALERT.match(tokens[min(index + 2, len(tokens) - 1)].content))
        elif token.type == "blockquote_close":
            quotes.pop()
        elif (kind := _KINDS.get(token.type)) and token.map:
            if kind == "row" and tokens[index - 1].type == "thead_open":
                kind = "header"
            texts = [token.content] if kind == "html" else []
            rank = int(token.tag[1]) if kind == "heading" else 0
            block = Block(kind, range(*token.map), texts, rank, depth, any(quotes))
            yield block
