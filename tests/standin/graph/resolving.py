"""Turns tables of fields into resolvers. A field or an argument that is in no table is an error."""

import base64
import functools
import inspect
import operator
import re
from collections import defaultdict

import graphql

from tests.standin.graph.planning import schema
from tests.standin.model.accounts import User
from tests.standin.model.comments import Comment, Event
from tests.standin.shapes.base import stamp

FIELDS = defaultdict(dict)
PAGING = {"first", "last", "after", "before"}
EVENT_TYPES = {"renamed": "RenamedTitleEvent"}
TYPES = {"Repo": "Repository", "Review": "PullRequestReview", "ReviewComment": "PullRequestReviewComment"}
TYPES |= {"ReviewThread": "PullRequestReviewThread", "Status": "StatusContext", "Edit": "UserContentEdit"}


def fields(types, **table):
    """Each entry is an attribute's name, or a function of the thing, the request and the field's arguments.

    A list for a connection is paged, a login for an actor is looked up, a number for a time is formatted,
    and a word for an enum is put in capitals.
    """
    for name in types.split():
        FIELDS[name] |= table


def always(value):
    return lambda *_, **__: value


@functools.cache
def event_type(kind):
    return EVENT_TYPES.get(kind) or re.sub("[-_]", "", kind.title()) + "Event"


def type_of(thing, *_):
    if isinstance(thing, Event):
        return event_type(thing.kind)
    if isinstance(thing, Comment):
        return "IssueComment"
    if isinstance(thing, User):
        return thing.type
    name = type(thing).__name__
    return thing["__typename"] if isinstance(thing, dict) else TYPES.get(name, name)


@functools.cache
def snake(name):
    return re.sub("(?<!^)(?=[A-Z])", "_", name).lower()


def cursor(index):
    return base64.b64encode(b"cursor:%d" % index).decode()


def position(text):
    return int(base64.b64decode(text).removeprefix(b"cursor:"))


def connection(value, args):
    """`value` is the items, or a dict of further fields with the items under "items"."""
    extras = value if isinstance(value, dict) else {"items": value}
    items = list(extras["items"])
    start = position(args["after"]) + 1 if args.get("after") else 0
    end = min(position(args["before"]), len(items)) if args.get("before") else len(items)
    if args.get("last") is not None:
        start = max(start, end - args["last"])
    else:
        end = min(end, start + (args.get("first") or 0))
    nodes = items[start:end]
    return {
        "totalCount": len(items),
        "pageCount": len(nodes),
        "nodes": nodes,
        "edges": lambda: [{"node": node, "cursor": cursor(start + i)} for i, node in enumerate(nodes)],
        "pageInfo": lambda: {
            "hasNextPage": end < len(items),
            "hasPreviousPage": start > 0,
            "startCursor": cursor(start) if nodes else None,
            "endCursor": cursor(end - 1) if nodes else None,
        },
    } | extras


def converter(kind):
    if kind.name.endswith("Connection"):
        return lambda value, request, args: connection(value, args)
    if kind.name in ("Actor", "User"):
        return lambda value, request, args: request.github.user(value) if isinstance(value, str) else value
    if kind.name in ("DateTime", "GitTimestamp"):
        return lambda value, request, args: stamp(value)
    if kind.name == "BigInt":
        return lambda value, request, args: str(value)
    if graphql.is_enum_type(kind):
        return lambda value, request, args: value.upper()
    return lambda value, request, args: value


@functools.cache
def compiled(parent, name):
    definition = schema().type_map[parent].fields[name]
    entry = FIELDS[parent].get(name)
    if isinstance(entry, str):
        getter = operator.attrgetter(entry)
        entry = lambda thing, request: getter(thing)  # noqa: E731
    parameters = inspect.signature(entry).parameters if entry else {}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    taken = (
        definition.args.keys() if takes_any else {arg for arg in definition.args if snake(arg) in parameters}
    )
    return entry, converter(graphql.get_named_type(definition.type)), taken


def resolve(thing, info, **args):
    parent, name, request = info.parent_type.name, info.field_name, info.context
    entry, convert, taken = compiled(parent, name)
    if isinstance(thing, dict) and name in thing:
        value = thing[name]() if callable(thing[name]) else thing[name]
    elif entry is None:
        raise NotImplementedError(f"the stand-in does not implement {parent}.{name}")
    elif args:
        written = {node.name.value for node in info.field_nodes[0].arguments or ()} - PAGING
        given = {key for key in written if args.get(key) is not None}
        if ignored := given - taken:
            raise NotImplementedError(
                f"the stand-in does not implement {parent}.{name}({', '.join(ignored)})"
            )
        value = entry(thing, request, **{snake(key): args[key] for key in given})
    else:
        value = entry(thing, request)
    return None if value is None else convert(value, request, args)
