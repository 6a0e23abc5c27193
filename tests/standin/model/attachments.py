"""Images that people attach to a text, and the HTML in which GitHub hands out signed links to them."""

import re
import secrets
import uuid
from dataclasses import dataclass, field
from html import unescape

from markdown_it import MarkdownIt

LINK_LASTS_S = 300
IMAGE_SOURCE = re.compile(r'(<img\b[^>]*?\bsrc=")([^"]*)"')


@dataclass(eq=False)
class Attachment:
    repo: object = field(repr=False)
    id: int
    uuid: str
    extension: str
    content: bytes = field(repr=False)
    downloads: int = 0

    @property
    def url(self):
        return f"{self.repo.github.url}/user-attachments/assets/{self.uuid}"

    @property
    def markdown(self):
        return f"![Image]({self.url})"

    def signed_url(self):
        github, token = self.repo.github, secrets.token_hex(16)
        github.codes["image", token] = github.now() + LINK_LASTS_S, self
        return f"{github.url}/_images/{self.repo.id}/{self.id}-{self.uuid}.{self.extension}?jwt={token}"


class Attachments:
    def __init__(self):
        self.attachments = {}

    def attach(self, content, extension="png"):
        """Upload a file, as dropping it on a text box does. Nothing checks that `extension` is true."""
        attachment = Attachment(self, self.github.new_id(), str(uuid.uuid4()), extension, content)
        self.attachments[attachment.url] = attachment
        return attachment

    def render(self, text):
        """A text as HTML. Images attached in this repository get signed links, and foreign ones a proxy's."""

        def source(image):
            url = unescape(image[2])
            if url in self.attachments:
                return f'{image[1]}{self.attachments[url].signed_url()}"'
            if url.startswith(f"{self.github.url}/"):
                return image[0]
            return f'{image[1]}{self.github.url}/_camo/{url.encode().hex()}" data-canonical-src="{image[2]}"'

        html = re.sub(r"<!--.*?-->", "", MarkdownIt().render(text), flags=re.DOTALL)
        return IMAGE_SOURCE.sub(source, html)
