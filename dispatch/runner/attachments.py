"""Images and long texts for agents, stored by digest so that a RunSpec stays small."""

import base64
import hashlib
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dispatch.files import replace_quickly
from dispatch.runner.spec import Attachment

KEPT_FOR = 7 * 86400
"""Seconds since a file was last stored. A workspace has its own copy of those that its agent was given."""
IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}
# What every provider takes in one request. An image past these is a file, which agents scale down to view.
MAX_IMAGE_BYTES = 3_750_000
MAX_IMAGES_BYTES = 10_000_000
MAX_IMAGES = 20


class Image(NamedTuple):
    media_type: str
    path: Path
    """The same inside the sandbox."""
    content: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.content).decode()


def image_type(content: bytes) -> str | None:
    """By the first bytes, since providers refuse a request whose stated type is wrong."""
    return next((kind for kind, start in IMAGE_TYPES.items() if re.match(start, content, re.DOTALL)), None)


class AttachmentStore:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "attachments"

    def put(self, name: str, content: bytes) -> Attachment:
        attachment = Attachment(name=name, digest=hashlib.sha256(content).hexdigest())
        self._folder.mkdir(mode=0o700, exist_ok=True)
        replace_quickly(self.path(attachment), content)
        return attachment

    def path(self, attachment: Attachment) -> Path:
        return self._folder / attachment.digest

    def prune(self) -> None:
        for file in self._folder.glob("*"):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - KEPT_FOR:
                    file.unlink()


def hand_over(
    store: AttachmentStore, attachments: Sequence[Attachment], folder: Path
) -> tuple[str, list[Image]]:
    """Copy files to a folder that the agent can read. Returns what to tell it, and the images to show it."""
    lines: list[str] = []
    images: list[Image] = []
    room = MAX_IMAGES_BYTES
    for attachment in dict.fromkeys(attachments):
        source, path = store.path(attachment), folder / f"{attachment.digest[:12]}-{attachment.name}"
        try:
            shutil.copyfile(source, path)
            fits = len(images) < MAX_IMAGES and source.stat().st_size <= min(room, MAX_IMAGE_BYTES)
            content = source.read_bytes() if fits else b""
        except OSError:
            lines.append(f"- {attachment.name} could not be passed on. Say so if you needed it.")
            continue
        if kind := image_type(content):
            images.append(Image(kind, path, content))
            room -= len(content)
        lines.append(
            f"- {attachment.name}: {path}" + (f" (shown here as image {len(images)})" if kind else "")
        )
    return "\n".join(["Attached files:", *lines]) if lines else "", images
