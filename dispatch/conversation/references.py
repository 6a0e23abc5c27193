"""The images that a text shows, and the Issues that it links to. Pure."""

import re
from collections.abc import Iterable, Iterator
from html import unescape

from frontier.rules import syntax
from frontier.rules.markdown import parts
from frontier.rules.references import MAY_REFER, REFERENCE, References
from frontier.rules.refs import Ref

_IMAGE_TAG = re.compile(r"""<img\b[^<>]*?\ssrc=(?:"([^"]*+)"|'([^']*+)')""", re.IGNORECASE)
_REFERENCE = re.compile(REFERENCE)


def image_addresses(markdown: str) -> tuple[str, ...]:
    """In order, once each. Code shows no image."""
    if "![" not in markdown and "<img" not in markdown.lower():
        return ()
    return tuple(dict.fromkeys(filter(None, _images(syntax.parse(markdown)))))


def image_sources(html: str) -> list[str]:
    return [unescape(found[1] or found[2] or "") for found in _IMAGE_TAG.finditer(html)]


def linked_issues(texts: Iterable[str], issue: Ref, host: str) -> list[Ref]:
    """Those of the Issue's own repository, in order, once each."""
    references, found = References(issue, host), []
    for text in texts:
        if MAY_REFER.search(lowered := text.lower()):
            prose = " ".join(source for part, source in parts(syntax.parse(lowered)) if part != "code")
            found += [ref for token in _REFERENCE.finditer(prose) for ref in references.of(token)]
    return [ref for ref in dict.fromkeys(found) if ref.project == issue.project and ref != issue]


def _images(document: syntax.Document) -> Iterator[str]:
    for block in document.blocks:
        for text in block.texts:
            if block.kind == "html":
                yield from image_sources(text)
            elif "![" in text or "<" in text:
                for token in syntax.inline(text, document) or ():
                    if token.type == "image":
                        yield str(token.attrs["src"])
                    elif token.type == "html_inline":
                        yield from image_sources(token.content)
