"""Text from a file or from stdin."""

import click

from dispatch.refusal import Refusal

MAX_BYTES = 2**20


def read_text(path: str) -> str:
    name = "stdin" if path == "-" else path
    try:
        with click.open_file(path, "rb") as file:
            content: bytes = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise Refusal("too_large", f"{name} is over the limit of 1 MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise Refusal("bad_text", f"{name} cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise Refusal("bad_text", f"{name} is not UTF-8 text; save it as UTF-8") from None
