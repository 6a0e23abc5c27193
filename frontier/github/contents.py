"""A file on a repository's default branch."""

from base64 import b64decode
from typing import NamedTuple

from frontier.github.repository import Repository

FIND = """query($owner: String!, $name: String!, $path: String!) {
  repository(owner: $owner, name: $name) { object(expression: $path) { oid ... on Blob { byteSize } } }
}"""


class Blob(NamedTuple):
    id: str
    size: int | None
    """None for a folder."""


async def find(repo: Repository, path: str) -> Blob | None:
    found = (await repo.query(FIND, path=f"HEAD:{path}"))["object"]
    return Blob(found["oid"], found.get("byteSize")) if found else None


async def read(repo: Repository, blob: Blob) -> bytes:
    """The exact bytes, which GraphQL's text is not."""
    reply = await repo.client.request("GET", f"{repo.path}/git/blobs/{blob.id}", urgency=repo.urgency)
    return b64decode(reply.data["content"])
