"""Reading comments, replies and addresses."""

import pytest

from bot.commands.parse import COMMANDS
from dispatch.conversation.phrases import (
    COMMAND_NAMES,
    asks_nothing,
    fix_request,
    has_words,
    starts_with_mention,
)
from dispatch.conversation.references import image_addresses, linked_issues
from dispatch.conversation.replies import split_replies
from dispatch.conversation.said import all_said, comment_for, comment_key
from dispatch.conversation.vetting import Said, conversation_of
from dispatch.conversation.wording import news
from frontier.github.attachments import AttachmentHosts
from frontier.github.discussion import IssueText, Post
from frontier.rules.refs import Ref
from frontier.rules.status import keyed

UPLOAD = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", False),
        (" \r\n", False),
        ("/tmp", True),
        ("/Priority  high\r\n/next.", False),
        ("/fix", False),
        ("/fix it", True),
        ("/hold until legal has read it", True),
        ("/tmp/out is the folder", True),
        ("/next\nUse teal.", True),
    ],
)
def test_commands_alone_are_no_words(text, expected):
    assert has_words(text) is expected


@pytest.mark.parametrize(
    "text",
    [
        "LGTM",
        "/retest",
        "/Hold: until legal has read it\r\n",
        "/ok-to-test\n/assign bob",
        "lgtm, thanks!",
        "Looks good to me 👍🏽",
        "+1",
        "Nice work.\r\n:tada:",
    ],
)
def test_praise_and_other_bots_commands_ask_for_nothing(text):
    assert asks_nothing(text)


@pytest.mark.parametrize(
    "text",
    ["LGTM, but keep the table", "Not good", "Good?", "👎", "Thanks, no", "+10", "/hold it\nUse teal."],
)
def test_anything_more_asks_for_something(text):
    assert not asks_nothing(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@my-app do it", True),
        ("  @My-App: do it", True),
        ("@my-app[bot] do it", True),
        ("**@my-app** do it", True),
        ("@my-app", True),
        ("@my-apple do it", False),
        ("@my-app-two do it", False),
        ("@my-app/team do it", False),
        ("Ask @my-app", False),
        ("> @my-app do it", False),
        ("`@my-app` is its name", False),
    ],
)
def test_a_mention_starts_the_comment(text, expected):
    assert starts_with_mention(text, "my-app[bot]") is expected


def test_every_command_is_known_as_one():
    assert set(COMMAND_NAMES) == set(COMMANDS)


def test_a_fix_carries_only_the_text_that_follows_it():
    assert [fix_request(text) for text in ("/FIX: Add it\nnow", "/fixture it", "So:\n/fix it")] == [
        "Add it\nnow",
        "",
        "",
    ]


@pytest.mark.parametrize(
    "heading",
    [
        "Reply to 12: ",
        "reply to #12:",
        "**Reply to 12:** ",
        "**Reply to 12**: ",
        "### Reply to thread 12\r\n",
        "- Reply to 12 (app.py, line 3): ",
        "1. `Reply to 12:` ",
        "- reply to thread 12 - ",
        "**Reply to review thread `12`** \u2014 ",
    ],
)
def test_a_reply_is_found_however_a_model_marks_it_up(heading):
    assert split_replies(f"Done.\r\n\r\n{heading}Renamed.\r\nTwice.") == (
        "Done.",
        ((12, "Renamed.\nTwice."),),
    )


@pytest.mark.parametrize(
    "message",
    ["```\nReply to 12: code\n```", "Reply to 3 people was slow.", "I have nothing to add to the API."],
)
def test_other_text_is_left_as_it_is(message):
    assert split_replies(message) == (message, ())


def test_nothing_to_add_is_no_account_and_an_empty_reply_is_none():
    assert split_replies("`Nothing to add.`\nReply to 1:\nReply to 2: Yes") == ("", ((2, "Yes"),))


def test_images_are_those_that_a_page_would_show():
    text = "![](a) ![][b] <IMG src='c'> `![](d)` [link](e) ![](a)\n\n"
    text += '    ![](f)\n\n<p><img src="g"></p>\n\n[b]: b'
    assert image_addresses(text) == ("a", "b", "c", "g")


def test_links_are_to_other_issues_of_the_same_repository():
    text = (
        "#2, ACME/app#3, https://github.com/acme/app/issues/4, `#5`, acme/lib#6, #1, https://x.test/a#7, #2"
    )
    assert [ref.number for ref in linked_issues([text], Ref("acme/app", 1), "github.com")] == [2, 3, 4]


@pytest.mark.parametrize(
    ("address", "is_upload"),
    [
        (f"https://github.com/user-attachments/assets/{UPLOAD}", True),
        (f"https://GitHub.com/acme/app/assets/123/{UPLOAD}", True),
        (f"https://user-images.githubusercontent.com/1/2-{UPLOAD}.png", True),
        (f"http://github.com/user-attachments/assets/{UPLOAD}", False),
        (f"https://github.com:8443/user-attachments/assets/{UPLOAD}", False),
        (f"https://github.com.example.org/user-attachments/assets/{UPLOAD}", False),
        (f"https://github.com@example.org/user-attachments/assets/{UPLOAD}", False),
        (f"https://camo.githubusercontent.com/{UPLOAD}", False),
        (f"https://raw.githubusercontent.com/acme/app/main/{UPLOAD}.png", False),
        (f"https://github.com/acme/app/raw/main/{UPLOAD}.png", False),
        ("docs/logo.png", False),
        ("https://[", False),
    ],
)
def test_only_uploads_on_githubs_own_hosts_count(address, is_upload):
    assert AttachmentHosts("https://github.com/acme/app").upload_id(address) == (
        UPLOAD if is_upload else None
    )


def test_the_signed_link_must_be_on_githubs_own_hosts_too():
    hosts = AttachmentHosts("https://github.com/acme/app")
    signed = f"https://private-user-images.githubusercontent.com/1/2-{UPLOAD}.png?jwt=x"
    foreign = [f"https://camo.githubusercontent.com/{UPLOAD}", f"https://example.org/{UPLOAD}"]
    assert (hosts.signed(UPLOAD, [*foreign, signed]), hosts.signed(UPLOAD, foreign)) == (signed, None)


def test_only_the_comment_that_task_say_made_is_read_back_as_its_words():
    said = Said("ops_1", "Use <b>teal</b>.", 1000.5)
    real, forged = (keyed(key, comment_for(said)) for key in (comment_key(said.at), "the agent's question"))
    posts = [
        Post(7, "", "app", "app", real, 0),
        Post(8, "", "app", "app", forged, 0),
        Post(9, "", "eve", "eve", real, 0),
    ]
    assert all_said([], posts, "app") == {7: said}
    assert all_said([said], posts, "app") == {1: said}


def test_an_issue_that_was_never_heard_is_not_said_to_have_changed():
    issue = IssueText(Ref("acme/app", 1), "", True, True, "writer", 0, "Paint it", "In teal.")
    conversation = conversation_of(issue, None, {}, {"writer"}, "app")
    for text in (conversation.title, conversation.body):
        told = [news(text, conversation, heard, {}) for heard in ((), (text.key,))]
        assert [("has been" in each, text.words in each) for each in told] == [(False, True), (True, True)]
