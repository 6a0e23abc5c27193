import functools
import time
from datetime import datetime

from tests.standin.refusal import Refused


@functools.singledispatch
def shape(thing):
    raise TypeError(f"{thing!r} has no JSON shape")


@functools.lru_cache(4096)
def stamp(at):
    return None if at is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def unstamp(text):
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError:
        raise Refused(422, f"{text!r} needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ") from None


def identity(node):
    return {"id": node.id, "node_id": node.node_id}


def times(thing):
    return {
        "created_at": stamp(thing.created_at),
        "updated_at": stamp(getattr(thing, "updated_at", thing.created_at)),
    }


def authorship(thing):
    return {
        "user": thing.repo.github.user(thing.author),
        "author_association": thing.repo.association(thing.author),
    }


@functools.lru_cache(4096)
def links(base, names):
    """The `*_url` keys that GitHub puts on most things, and that nobody follows."""
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}
