"""Fetches the images that vetted texts show, and names on the Issue those that the agent will not see."""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dispatch.conversation import wording
from dispatch.conversation.model import Images, Text
from dispatch.conversation.references import image_sources
from dispatch.conversation.repositories import Repositories
from dispatch.runner.attachments import MAX_IMAGE_BYTES, MAX_IMAGES, AttachmentStore, image_type
from dispatch.runner.spec import Attachment
from frontier.github import discussion
from frontier.github.attachments import AttachmentHosts, NotFetched
from frontier.rules.refs import Ref
from frontier.service import Frontier

REMEMBERED = 1000


class _Upload(NamedTuple):
    upload_id: str
    project: str
    node_id: str


class ImageFetcher:
    def __init__(self, frontier: Frontier, repositories: Repositories, store: AttachmentStore) -> None:
        self._frontier = frontier
        self._repositories = repositories
        self._store = store
        self._fetched: OrderedDict[tuple[str, str], Attachment] = OrderedDict()

    async def fetch(self, ref: Ref, texts: Sequence[tuple[str, Text]]) -> Images:
        """`texts` come with their Projects, the most important first."""
        shown = {address: (project, text) for project, text in texts for address in text.images}
        if not shown:
            return {}
        hosts = AttachmentHosts(self._repositories.site(ref.project))
        images: dict[str, Attachment | str] = {}
        wanted: dict[str, _Upload] = {}
        for address, (project, text) in shown.items():
            if not (upload_id := hosts.upload_id(address)):
                images[address] = "it was not uploaded to GitHub as an attachment"
            elif len(wanted) == MAX_IMAGES:
                images[address] = f"a Run is given {MAX_IMAGES} images at most"
            else:
                wanted[address] = _Upload(upload_id, project, text.node_id)
        images |= await self._attachments(hosts, wanted)
        if missed := {address: why for address, why in images.items() if isinstance(why, str)}:
            self._frontier.announce(ref, f"images {sorted(missed)}", wording.images_missed(missed))
        return images

    async def _attachments(self, hosts: AttachmentHosts, wanted: Mapping[str, _Upload]) -> Images:
        known = {address: file for address, each in wanted.items() if (file := self._remembered(each))}
        new = {address: each for address, each in wanted.items() if address not in known}
        sources: dict[str, list[str]] = {}
        for project in {each.project for each in new.values()}:
            ids = sorted({each.node_id for each in new.values() if each.project == project})
            pages = await discussion.rendered(self._repositories.of(project), ids)
            sources |= dict(zip(ids, map(image_sources, pages), strict=True))
        files = await asyncio.gather(*(self._download(hosts, each, sources) for each in new.values()))
        return {**known, **dict(zip(new, files, strict=True))}

    def _remembered(self, wanted: _Upload) -> Attachment | None:
        file = self._fetched.get((wanted.project, wanted.upload_id))
        if not (file and self._store.path(file).exists()):
            return None
        self._store.path(file).touch()  # or it could be pruned before its Run has it
        return file

    async def _download(
        self, hosts: AttachmentHosts, wanted: _Upload, sources: Mapping[str, list[str]]
    ) -> Attachment | str:
        if not (address := hosts.signed(wanted.upload_id, sources[wanted.node_id])):
            return "GitHub offers the App no link to it"
        try:
            content = await hosts.download(address, MAX_IMAGE_BYTES)
        except NotFetched as failure:
            return str(failure)
        if not (media_type := image_type(content)):
            return "it is not a PNG, JPEG, GIF or WebP file"
        name = f"image-{wanted.upload_id}.{media_type.removeprefix('image/')}"
        file = await asyncio.to_thread(self._store.put, name, content)
        self._fetched[wanted.project, wanted.upload_id] = file
        if len(self._fetched) > REMEMBERED:
            self._fetched.popitem(last=False)
        return file
