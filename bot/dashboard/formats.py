"""Template filters that format values for the pages."""

import re
from collections.abc import Hashable
from functools import lru_cache

from click import unstyle
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.dashboard.rendering import templates
from dispatch.wording import moment
from frontier import wording

# No raw HTML, and no image, whose address could carry what the agent has read to another site.
MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable("image").enable("table")
CODE = re.compile(r"`([^`]+)`")


def render(template: str, **context: object) -> str:
    return TEMPLATES.get_template(template).render(context)


def _part(template: str, **context: Hashable) -> Markup:
    return Markup(render(template, **context))


# For the parts of a page that seldom differ from one round to the next.
row_fragment = lru_cache(maxsize=2048)(_part)
long_fragment = lru_cache(maxsize=64)(_part)


def span(seconds: float) -> str:
    """Never finer than a minute, which is how often an idle page is renewed."""
    return wording.span(seconds) if seconds >= 60 else "<1m"


def duration(seconds: float) -> str:
    for unit, size in wording.UNITS:
        if seconds >= size:
            return f"{round(seconds / size, 1):g}{unit}"
    return f"{seconds:.0f}s"


def sentence(text: str) -> str:
    """A name keeps its case."""
    first = text.partition(" ")[0].rstrip(":")
    return text[0].upper() + text[1:] if first.isalpha() else text


@lru_cache(maxsize=256, typed=True)
def with_code(text: str) -> Markup:
    pieces = enumerate(CODE.split(text))
    return Markup().join(
        Markup("<code>{}</code>").format(each) if place % 2 else each for place, each in pieces
    )


def address_of(task: object) -> str:
    """The page of an Issue, or of a Turn's session."""
    name = str(task)
    return f"/tasks/{name.replace('#', '/')}" if "#" in name else f"/sessions/{name.partition(' ')[2]}"


@lru_cache(maxsize=256)
def markdown(text: str) -> Markup:
    tokens = MARKDOWN.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the content security policy would block
    return Markup(MARKDOWN.renderer.render(tokens, MARKDOWN.options, {}))


TEMPLATES = templates()
TEMPLATES.globals.update(row_fragment=row_fragment, long_fragment=long_fragment)
TEMPLATES.filters.update(
    {each.__name__: each for each in (span, duration, sentence, with_code, address_of, moment)},
    markdown=markdown,
    unstyle=unstyle,
    money=wording.dollars,
)
