"""The table of endpoints. REST ones are named exactly as GitHub's description names them."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

SPANS_SLASHES = {"ref", "branch", "path", "basehead", "tree_sha"}
ROUTES = defaultdict(list)


@dataclass
class Route:
    name: str
    handler: Callable
    needs: str
    """A kind of token (jwt, installation, user, token, anyone), or a permission such as "issues:write"."""
    creates: bool
    """Whether it counts toward the limit on creating content."""
    family: str
    """rest, graphql, git, or page for what is not part of the API."""
    pattern: re.Pattern


def is_number(name):
    return name.endswith(("_id", "_number")) and name != "client_id"


def placeholder(match):
    name = match[1]
    return f"(?P<{name}>{'[0-9]+' if is_number(name) else '.*' if name in SPANS_SLASHES else '[^/]+'})"


def route(name, needs="anyone", *, creates=False, family="rest"):
    def register(handler):
        method, path = name.replace(" ~", " /repos/{owner}/{repo}").split()
        pattern = re.compile(re.sub(r"\{(\w+)\}", placeholder, path))
        ROUTES[method].append(Route(f"{method} {path}", handler, needs, creates, family, pattern))
        # The most literal first: .../commits/{ref}/status before .../commits/{ref}.
        ROUTES[method].sort(key=lambda route: -len(re.sub(r"\{\w+\}", "", route.name)))
        return handler

    return register


def match(method, path):
    for candidate in ROUTES["GET" if method == "HEAD" else method]:
        if matched := candidate.pattern.fullmatch(path):
            params = matched.groupdict().items()
            return candidate, {name: int(text) if is_number(name) else unquote(text) for name, text in params}
    return None, {}
