"""The version that a server and its workers must share."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from dispatch.remote import messages
from dispatch.runner import spec
from frontier.rules.issue_status import EndedBy, Why

HEADER = "hostler-version"


@cache
def own_version() -> str:
    """The release, and a digest of what the two exchange, since installs from git share a release number."""
    exchanged = b"".join(Path(str(module.__file__)).read_bytes() for module in (spec, messages))
    return f"{version('hostler')}+{hashlib.sha256(exchanged).hexdigest()[:8]}"


def mismatch(*, server: str | None, worker: str | None) -> Why | None:
    """A side that names no version is from before they were exchanged."""
    if server == worker:
        return None
    servers, workers = (f"Hostler {each[:40]}" if each else "an older Hostler" for each in (server, worker))
    return Why(
        "wrong_version",
        f"the worker runs {workers} and the server {servers}; install the same version on both",
        EndedBy.OPERATOR,
    )
