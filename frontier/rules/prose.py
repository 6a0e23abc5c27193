"""Renders a body to plain lines, keeping marks for bold text, links and strikethrough."""

import re
from collections.abc import Iterator
from dataclasses import replace

from markdown_it.token import Token

from frontier.rules.markdown import legible
from frontier.rules.syntax import Block, Document, inline, parse

BOLD, UNBOLD = "\x01", "\x02"
LINK, TARGET = "\x03", "\x04"
"""A link is LINK, its text, TARGET, its address and a space."""
STRUCK = "\x05"
CODE = "code"

_MARKS = {"strong_open": BOLD, "strong_close": UNBOLD, "softbreak": "\n", "hardbreak": "\n"}
_MARKS |= {"code_inline": CODE, "image": " "}
_TAG_MARKS = {"b": BOLD, "strong": BOLD, "/b": UNBOLD, "/strong": UNBOLD, "br": "\n"}
_HIDING_TAGS = {"s", "del", "strike", "code", "pre", "tt", "kbd", "samp", "blockquote", "script", "style"}
_HAS_MARKUP = re.compile(r"[\\`*_~\[<&]")
_TANGLED = re.compile(r"`[^`\n]++`|<!--[^<>]*+-->|~~[^~\n]++~~|^>.*|[*\[\]]", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_BLOCK_TAG = re.compile(
    r"<(/?(?:h[1-6]|p|div|ul|ol|li|tr|table|summary|details|pre|blockquote|script|style))\b[^<>]*+>",
    re.IGNORECASE,
)
_CELL_TAG = re.compile(r"<t[dh]\b[^<>]*+>", re.IGNORECASE)


def read(body: str) -> Iterator[Block]:
    """The blocks of a body, their texts rendered: in lower case, with single spaces, and no HTML."""
    document = parse(legible(body))
    html = _Html()
    for block in document.blocks:
        for part in html.blocks(block) if block.kind == "html" else [block]:
            part.quoted |= html.hiding > 0
            part.texts = [_tidy(_render(text, document)) for text in part.texts]
            yield part


class _Html:
    """HTML's blocks as the Markdown blocks that look the same. Its tags may span several."""

    def __init__(self) -> None:
        self.hiding = 0
        self._lists = 0

    def blocks(self, block: Block) -> Iterator[Block]:
        pieces = ["", *_BLOCK_TAG.split(_COMMENT.sub("", block.texts[0]))]
        for opening, text in zip(pieces[::2], pieces[1::2], strict=True):
            tag = opening.lower()
            step = -1 if tag.startswith("/") else 1
            if tag.lstrip("/") in _HIDING_TAGS:
                self.hiding = max(0, self.hiding + step)
            elif tag.lstrip("/") in ("ul", "ol"):
                self._lists = max(0, self._lists + step)
            if tag == "/details":
                yield replace(block, kind="heading", rank=7, texts=[""])
            if self.hiding or not text.strip():
                continue
            if tag == "tr":
                yield replace(block, kind="row", texts=_CELL_TAG.split(text)[1:])
            elif tag == "summary" or tag.startswith("h"):
                yield replace(
                    block, kind="heading", rank=7 if tag == "summary" else int(tag[1]), texts=[text]
                )
            else:
                yield replace(block, kind="paragraph", depth=block.depth + self._lists, texts=[text])


def _tidy(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.lower().strip().split("\n"))


def _render(text: str, document: Document) -> str:
    if not _HAS_MARKUP.search(text) and not text.startswith(">"):
        return text
    tokens = None if text.startswith(">") else inline(text, document)
    return _TANGLED.sub(" ", text) if tokens is None else "".join(_pieces(tokens))


def _pieces(tokens: list[Token]) -> Iterator[str]:
    hiding = 0
    target = ""
    for token in tokens:
        tag = _tag(token)
        if tag.lstrip("/") in _HIDING_TAGS:
            hiding = max(0, hiding + (-1 if tag.startswith("/") else 1))
            yield "" if hiding else f" {STRUCK} "
        elif hiding:
            continue
        elif tag == "a":
            address = re.search(r"""(?i)href=["']?([^"'\s>]*)""", token.content)
            target = address[1] if address else str(token.attrs.get("href", ""))
            yield f" {LINK}"
        elif tag == "/a":
            yield f"{TARGET}{target} "
        elif token.type.startswith("text"):
            yield legible(token.content)
        else:
            yield _TAG_MARKS.get(tag) or _MARKS.get(token.type, "")


def _tag(token: Token) -> str:
    """The HTML tag that a token is or stands for: `a`, `/a`."""
    if token.type == "html_inline":
        return re.split(r"\s|/?>", token.content[1:], maxsplit=1)[0].lower()
    return {1: token.tag, -1: f"/{token.tag}"}.get(token.nesting, "")
