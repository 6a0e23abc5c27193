"""A secret is recognised as programs write it down: plain, URL-encoded, in base64, and wrapped."""

import base64
import textwrap

import pytest

from dispatch.runner.secrets import MASK, Secrets

VALUE = "made-up-" + "0123456789_abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKL" * 2


def folded(text, width, joint="\n"):
    return joint.join(text[at : at + width] for at in range(0, len(text), width))


WRAPPED = [
    *(base64.encodebytes(f"{before}{VALUE}\n".encode()).decode() for before in ("A=", "AB=", "ABC=")),
    textwrap.indent(folded(base64.b64encode(VALUE.encode()).decode(), 64), "    "),
    folded(f"TOKEN={VALUE}", 80),
    folded(f"TOKEN={VALUE}", 20, "\r\n"),
]


@pytest.fixture
def secrets():
    secrets = Secrets()
    secrets.learn(VALUE, "password")
    return secrets


@pytest.mark.parametrize("text", WRAPPED)
def test_a_wrapped_secret_is_masked_and_found_as_it_stands(secrets, text):
    [found] = secrets.found_in(b"\xff" + text.encode())

    assert secrets.scrub(text) == text.replace(found, MASK)
    assert len(found) >= len(VALUE)


@pytest.mark.parametrize("text", WRAPPED)
def test_a_wrapped_secret_is_masked_when_it_arrives_line_by_line(secrets, text):
    shown, held = "", ""
    for line in f"{text}\nthe end\n".splitlines(keepends=True):
        piece, held = secrets.split(held + line)
        shown += piece

    assert shown == secrets.scrub(f"{text}\nthe end\n")


def test_words_on_one_line_are_not_taken_for_a_secret(secrets):
    assert secrets.split("a pass word\n") == ("a pass word\n", "")
    assert secrets.found_in(b"a pass word\n") == set()
