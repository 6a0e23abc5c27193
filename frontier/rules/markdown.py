"""Other people's Markdown, made safe to hand to an agent or to post."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from markdown_it.common.html_re import close_tag, open_tag
from markdown_it.common.utils import normalizeReference

from frontier.rules.syntax import Document, parse

Part = Literal["text", "code", "hidden", "tag", "target", "definitions"]

# It shows as nothing, and GitHub finds no mention or reference across it.
_BREAK = "\u200b"
_UNSEEN = re.compile(
    # One joiner or selector after a character outside ASCII is part of an emoji or a script.
    "(?P<kept>(?<=[^\0-\x7f])\ufe0f?[\u200c\u200d]?(?<=[\ufe0f\u200c\u200d]))?"
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]*"
)
_TITLE = r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\((?:\\.|[^()\\])*+\))"""
_TARGET = rf"\]\(\s*+(?P<url><(?![!?])[^<>\s]*+>|(?:[^\s()<]|\([^\s()<]*+\))*+)(?:\s++{_TITLE})?\s*+\)"
_HTML = rf"(?P<opener><!--|<\?|<!\[CDATA\[|<![A-Za-z])|(?P<tag>{open_tag}|{close_tag})"
_IN_HTML = re.compile(_HTML)
_IN_TEXT = re.compile(
    rf"\\.|(?P<ticks>`+)|{_HTML}|(?P<target>{_TARGET})|(?<=!\[)(?P<alt>(?:[^\[\]]|\[[^\[\]]*+\])++)(?=\][(\[])",
    re.DOTALL,
)
_CLOSERS = {"<!--": "-->", "<?": "?>", "<![CDATA[": "]]>"}
_FENCE = re.compile(r"\A([^\n`~]*+(?:`{3,}+|~{3,}+)[ \t]*+\S{0,30})[^\n]*")
_CLOSING = re.compile(
    r"(?<![a-z])((?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)[*_:]*+)(?=[\s*_:\[<\\]*+"
    r"(?:(?:[\w.-]++/[\w.-]++)?(?:#|&#35;|&num;)\d|gh-\d|https?://[^\s/]++/[^\s/]++/[^\s/]++/(?:issues|pull)/\d))",
    re.IGNORECASE,
)
_PLAIN_NUMBER = re.compile(r" #(\d++)(?![^\s.,;:)])")
"""A reference with no markup after it, which could render as more digits."""
_MENTION = re.compile(
    rf"(?<![^\s(])https?://[\w.-]++/[\w./@%-]*+|(?<![a-z0-9])(?P<at>@|&#0*64;|&#x0*40;|&commat;)(?![\s{_BREAK}])",
    re.IGNORECASE,
)


def legible(text: str) -> str:
    """Without the characters that show as nothing."""
    return _UNSEEN.sub(r"\g<kept>", text) if re.search(r"[^ -~\t\r\n]", text) else text


def visible(text: str) -> str:
    """Without what a reader of the rendered page could not see."""
    document = parse(text)
    used = {normalizeReference(label) for label in re.findall(r"\[([^\[\]]++)\](?!:)", text)}
    shown = []
    for part, source in parts(document):
        if part == "tag":
            shown.append(_bare_tag(source))
        elif part == "target":
            shown.append(re.sub(_TARGET, r"](\g<url>)", source, flags=re.DOTALL))
        elif part == "definitions":
            shown.append(_used_definitions(source, used))
        elif part == "code":
            shown.append(_FENCE.sub(r"\1", source) if "\n" in source else source)
        elif part == "text":
            shown.append(source)
    return legible("".join(shown)[:-1])


def literal(text: str) -> str:
    """One line of someone's text, with no markup, mention or reference left in it."""
    return _unlinked(_escaped(_line(text)))


def plain(text: str) -> str:
    """One line for a title or a commit's subject, where markup is only text but mentions and keywords act."""
    return _unlinked(_line(text))


def sentence(text: str) -> str:
    """One of Hostler's reasons, which may quote anyone: literal, but for its code spans and Issue numbers."""
    pieces = re.split(r"(?<![`\\])(`[^`]++`)(?!`)", _line(text))
    pieces[::2] = (_escaped(piece, starts_line=not n) for n, piece in enumerate(pieces[::2]))
    pieces[::2] = (re.sub(rf"#{_BREAK}(?=\d)", "#", _unlinked(piece)) for piece in pieces[::2])
    return _unmarked("".join(pieces))


def _line(text: str) -> str:
    return " ".join(legible(text).split())


def _escaped(line: str, starts_line: bool = True) -> str:
    # An underscore inside a word is no markup, and `#10` opens no heading.
    line = re.sub(r"[\\`*\[\]<>~|&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)
    return re.sub(r"^(?:\d++(?=[.)](?: |$))|(?=[-+=/]|#(?!\d)))", r"\g<0>\\", line) if starts_line else line


def _unlinked(line: str) -> str:
    return re.sub(r"(?i)[@#](?=\S)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)", rf"\g<0>{_BREAK}", line)


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = _unmarked(legible(text)).strip("\r\n")
    return f"{fence}\n{body}\n{fence}"


def defused(text: str, may_close: int | None = None) -> str:
    """An agent's Markdown, with no mention, closing keyword, command, image or HTML left live.

    A keyword before the Issue `may_close` stays as it is.
    """

    def harmless(keyword: re.Match[str]) -> str:
        named = _PLAIN_NUMBER.match(keyword.string, keyword.end())
        return keyword[0] if named and named[1] == str(may_close) else f"{keyword[0]} issue"

    # Code is no shelter for a closing keyword: the text may end up in a commit message.
    text = _unmarked(_CLOSING.sub(harmless, visible(text)))
    # Escaping HTML can change what is code, so the result has to stand a second reading.
    for _ in range(3):
        before = text
        text = "".join(
            source if part == "code" else _inert(source) for part, source in parts(parse(text))
        ).removesuffix("\n")
        text = re.sub(r"(?m)^( {0,3})(?=/[A-Za-z][\w-]*+(?:\s|$))", rf"\1{_BREAK}", text)
        if text == before:
            return _closed(text)
    return fenced(text)


def _inert(source: str) -> str:
    source = re.sub(r"<(?!br ?/?>|https?://[^\s<>]*+>)(?=[A-Za-z/!?])", "&lt;", source)
    source = re.sub(r"!++(\[)?", lambda found: found[1] or found[0], source)
    return _MENTION.sub(lambda found: f"@{_BREAK}" if found["at"] else found[0], source)


def _unmarked(text: str) -> str:
    """Hostler finds its own comments again by a marker in their source, be it in code or not."""
    return re.sub(r"(?i)<!--(?=\s*+hostler)", f"<{_BREAK}!--", text)


def _closed(text: str) -> str:
    """With its last code block ended, so that it does not swallow what is put after it."""
    if "```" not in text and "~~~" not in text:
        return text
    document = parse(f"{text}\n\nend")
    last = document.blocks[-1]
    fence = re.match(r" *(`+|~+)", document.lines[last.lines.start])
    return f"{text}\n{fence[1]}" if last.kind == "code" and fence else text


def _bare_tag(tag: str) -> str:
    name = re.split(r"[\s>]", tag, maxsplit=1)[0]
    if tag[len(name) :].strip() == "/>":
        return tag
    address = re.search(r"""(?i)\s(?:href|src)=(?:"[^"\s]*"|'[^'\s]*')""", tag)
    return f"{name}{address[0] if address and name.lower() in ('<a', '<img') else ''}>"


def _used_definitions(source: str, used: set[str]) -> str:
    """Of the lines between blocks, those that show: blank ones, a table's rule, links in use."""
    kept = []
    for line in source.split("\n")[:-1]:
        definition = re.match(r"[^\[]*+\[([^\]]++)\]:\s*+\S++", line)
        if definition and normalizeReference(definition[1]) in used:
            kept.append(f"{definition[0]}\n")
        elif re.fullmatch(r"[-\s>|:*+\d.)]*", line):
            kept.append(f"{line}\n")
    return "".join(kept)


def parts(document: Document) -> Iterator[tuple[Part, str]]:
    """The whole source, with a line end added, cut by how each piece is rendered."""

    def source(start: int, stop: int) -> str:
        return "".join(f"{line}\n" for line in document.lines[start:stop])

    done = 0
    for block in document.blocks:
        yield "definitions", source(done, block.lines.start)
        text, done = source(block.lines.start, block.lines.stop), block.lines.stop
        if block.kind == "code":
            yield "code", text
        elif block.kind in ("header", "row"):
            yield from _cells(text, len(block.texts))
        else:
            yield from _inline_parts(text, html=block.kind == "html")
    yield "definitions", source(done, len(document.lines))


def _cells(row: str, columns: int) -> Iterator[tuple[Part, str]]:
    cells = re.split(r"(?<=\|)(?<!\\\|)", row[:-1])
    shown = columns + (cells[0].strip("> \t") == "|")
    for cell in cells[:shown]:
        yield from _inline_parts(cell, html=False)
    yield "hidden", "".join(cells[shown:])
    yield "text", "\n"


def _inline_parts(text: str, *, html: bool) -> Iterator[tuple[Part, str]]:
    ticks = defaultdict(list)
    for run in re.finditer("`+", text):
        ticks[len(run[0])].append(run.end())
    last = {closer: text.rfind(closer) for closer in (*_CLOSERS.values(), ">")}
    done = at = 0
    while found := (_IN_HTML if html else _IN_TEXT).search(text, at):
        start, at = found.span()
        part: Part
        if found.lastgroup == "ticks":
            ends = ticks[len(found[0])]
            if (following := bisect_right(ends, at)) == len(ends):
                continue
            part, at = "code", ends[following]
        elif found.lastgroup == "opener":
            closer = _CLOSERS.get(found[0], ">")
            if last[closer] >= start + 2:
                part, at = "hidden", text.index(closer, start + 2) + len(closer)
            elif html:
                part, at = "hidden", len(text) - 1
            else:
                continue
        elif found.lastgroup:
            part = "hidden" if found.lastgroup == "alt" else "tag" if found["tag"] else "target"
        else:
            continue
        yield "text", text[done:start]
        yield part, text[start:at]
        done = at
    yield "text", text[done:]
