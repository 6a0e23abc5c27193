"""Images and long texts for agents, stored by digest so that a RunSpec stays small."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from dispatch.files import replace_quickly
from dispatch.runner.spec import Attachment

KEPT_FOR = 7 * 86400
"""Seconds since a file was last stored. A workspace has its own copy of those that its agent was given."""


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
