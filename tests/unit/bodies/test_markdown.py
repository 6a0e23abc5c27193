import random
import re

import pytest
from markdown_it import MarkdownIt

from frontier.rules.markdown import defused, fenced, literal, sentence, visible

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
BREAK = "\u200b"
PIECES = [
    *("`", "``", "```", "~~~", "\n", "\n", "\n\n", "    ", " ", "> ", "- ", "\\", "|", "\n|-|-|\n", "*", "!"),
    *("<!-- secret -->", "<div>", "</div>", "<pre>", "<br>", "<", "[a]", "(u)", "[", "](", ")", "word"),
    *(" @writer ", "![a](http://x/y.png)", "<img src=x>", "\n/abort\n", " fixes #3 ", "&#64;writer"),
]


def scrambled(seed, count=1500):
    dice = random.Random(seed)
    return ["".join(dice.choices(PIECES, k=dice.randint(1, 12))) for _ in range(count)]


def outside_code(text):
    return re.sub(r"<code.*?</code>", "", RENDERER.render(text), flags=re.DOTALL)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("a <!-- b --> c", "a  c"),
        ("a\n\n<!--\nb\n\nc\n-->\nd", "a\n\n\nd"),
        ("a\n\n<!-- never closed\n\nb", "a\n\n"),
        ("a](<!-- b -->) c](d<!--e-->)", "a]() c](d)"),
        ("a <?b ?> <![CDATA[c]]> <!D e>", "a   "),
        ("a\n\n[//]: # (b)\n[c]: <> 'd\ne'\n", "a\n\n"),
        ('[a][b]\n\n[b]: https://x.example "c"', "[a][b]\n\n[b]: https://x.example"),
        ('[a](https://x.example "b") ![c](d.png)', "[a](https://x.example) ![](d.png)"),
        ('<img alt="a" src="b.png"> <p title="c">d</p>', '<img src="b.png"> <p>d</p>'),
        ("```sh a b\nc\n```", "```sh\nc\n```"),
        ("| a |\n|-|\n| b | c |", "| a |\n|-|\n| b |"),
        ("| a | b | c |\n|-|-|-|\n| ` | <!-- d --> | ` |", "| a | b | c |\n|-|-|-|\n| ` |  | ` |"),
        ("<div>\n`<!-- a -->`\n</div>", "<div>\n``\n</div>"),
        ("\u200b```\n<!-- a -->", "```\n"),
        ("a\u200b\u202eb\U000e0041\xad\x1b\ufe0f", "ab"),
        ("\xe9\u200d\u200c\u200d\ufe01", "\xe9\u200d"),
        ("a\r\nb\r\n", "a\nb\n"),
    ],
)
def test_what_the_approver_could_not_see_is_dropped(text, seen):
    assert visible(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Title\n\n- a\n  - b\n-\n\n> c\n>\n> d\n\n---\n\n| a | b |\n|:-|-:|\n| 1 | 2 |\n",
        "`<!-- a -->` and\n\n```html\n<!-- b -->\n```\n\n    <!-- c -->",
        "\\<!-- a --> and a lone <!-- b",
        "List<String> and a < b > c, <https://x.example>",
        "\u26a0\ufe0f \U0001f469\u200d\U0001f4bb \u2764\ufe0f\u200d\U0001f525 \u0645\u06cc\u200c\u0631",
        "Title\n=====\n\n> [!NOTE]\n> a",
    ],
)
def test_what_the_approver_saw_is_kept_as_written(text):
    assert visible(text) == text


def test_no_scrambled_text_keeps_a_comment_that_the_page_hides():
    for text in scrambled(1):
        if "&lt;!-- secret" not in RENDERER.render(text).replace("%20", " ") and "<!--" in outside_code(text):
            assert "secret" not in visible(text), text


@pytest.mark.parametrize(
    "text",
    [
        "*a* _b_ `c` ~~d~~ [e](f) ![g](h) <b>i</b> &amp; \\",
        "# a",
        "- a",
        "12. a",
        "> a",
        "---",
        "a | b",
        "/hold",
    ],
)
def test_a_literal_line_renders_as_it_was_typed(text):
    tokens = RENDERER.parse(literal(text))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(token.type, token.content) for token in tokens[1].children] == [("text", text)]


def test_a_literal_line_mentions_and_refers_to_nothing():
    line = literal("@writer\r\nfixes #3, GH-4, https://github.com/acme/app/issues/5")
    assert not re.search(r"@\w|#\d|GH-\d|://|\n", line)
    assert line.replace(BREAK, "") == "@writer fixes #3, GH-4, https://github.com/acme/app/issues/5"


def test_a_reason_keeps_its_code_and_its_issue_numbers():
    reason = "`verify` failed in test_login on acme/app#3, after #2"
    assert sentence(reason) == reason


def test_nothing_else_is_live_in_a_reason():
    for text in scrambled(5, 1000):
        tokens = [
            child for token in RENDERER.parse(f"Stopped: {sentence(text)}") for child in token.children or ()
        ]
        assert {token.type for token in tokens} <= {"text", "code_inline"}
        assert not any("@writer" in token.content for token in tokens if token.type == "text")


def test_nothing_gets_out_of_a_fence():
    for text in scrambled(2, 300):
        tokens = RENDERER.parse(fenced(text))
        assert [(token.type, token.content.strip("\n")) for token in tokens] == [("fence", text.strip("\n"))]


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("Ask @writer or @acme/team", f"Ask @{BREAK}writer or @{BREAK}acme/team"),
        ("Fixes #3, closes: acme/lib#4", "Fixes issue #3, closes: issue acme/lib#4"),
        (
            "**Resolved** https://git.example/a/b/issues/3",
            "**Resolved** issue https://git.example/a/b/issues/3",
        ),
        ("fi<!-- -->xes #3", "fixes issue #3"),
        ("/lgtm\n/usr/bin is a path", f"{BREAK}/lgtm\n/usr/bin is a path"),
        ("![chart](https://x.example/a.png)", "[](https://x.example/a.png)"),
        ('<img src="https://x.example/a.png">', '&lt;img src="https://x.example/a.png">'),
        ("a <!-- hostler:status -->`<!-- hostler:status -->`", f"a `<{BREAK}!-- hostler:status -->`"),
        ("````py\nnever closed", "````py\nnever closed\n````"),
    ],
)
def test_an_agents_text_is_defused(text, safe):
    assert defused(text) == safe


def test_only_a_plain_reference_to_the_issue_that_may_be_closed_keeps_its_keyword():
    text = "Fixes #3. Fixes #31, fixes acme/lib#3, fixes #3&#49; and fixes #3**1**"
    safe = "Fixes #3. Fixes issue #31, fixes issue acme/lib#3, fixes issue #3&#49; and fixes issue #3**1**"
    assert defused(text, 3) == safe


def test_an_agents_ordinary_markdown_is_left_alone():
    text = (
        "## Done!\n\n- **Fixed** the `@cache` of a@b.example, as in #3\n- [Docs](https://x.example/@a/b)\n\n"
        "```py\n@cache\ndef a() -> list[int]: ...  # <b>\n```\n\n| a | b |\n|-|-|\n| 1<br>2 | 3 < 4 |"
    )
    assert defused(text) == text


def test_no_scrambled_text_stays_live():
    for text in scrambled(3):
        safe = defused(text)
        page = outside_code(f"{safe}\n\nThe end.")
        assert not re.search(r"(?<!\w)@writer|<img|<div|<!--|fixes #|^/abort", page, re.MULTILINE), text
        assert page.endswith("<p>The end.</p>\n"), text
