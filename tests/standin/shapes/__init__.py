"""The JSON that GitHub gives for each thing. A shape may hold other things, which are shaped in turn."""

import json

from tests.standin.model.issues import AsIssue, Issue
from tests.standin.model.pulls import AsListed
from tests.standin.model.repos import Repo
from tests.standin.schemas import API_VERSIONS
from tests.standin.shapes import accounts, commits, issues, pulls  # noqa: F401 (they register their shapes)
from tests.standin.shapes.base import shape

RETIRED = ("assignee", "merge_commit_sha", "has_downloads")


def without_retired(thing):
    shaped = shape(thing)
    if isinstance(thing, Issue | AsIssue | AsListed | Repo):
        for key in RETIRED:
            shaped.pop(key, None)
    return shaped


def with_html(shaped, thing):
    text = thing.issue if isinstance(thing, AsIssue) else thing.pull if isinstance(thing, AsListed) else thing
    return shaped | {"body_html": text.repo.render(text.body)} if "body" in shaped else shaped


def encode(value, version=API_VERSIONS[0], *, html=False):
    """With `html`, each text also has its `body_html`, as the `full` media type asks."""
    plain = shape if version == API_VERSIONS[0] else without_retired
    default = (lambda thing: with_html(plain(thing), thing)) if html else plain
    return json.dumps(value, default=default, separators=(",", ":"), check_circular=False).encode()
