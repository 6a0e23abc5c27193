import random

import pytest

from frontier.rules.dependencies import Links, read_links
from frontier.rules.refs import Ref

ISSUE = Ref("acme/app", 100)
URL = "https://github.com/acme/app/issues"

# A body, and what is read from it: 7 is a blocker, >7 is blocked by the Issue, ^7 is its parent.
SENTENCES = [
    ("Blocked on #7", "7"),
    ("This depends upon #7 & #8 + #9", "7 8 9"),
    ("Dependent on #7/#8", "7 8"),
    ("blocked_by: [#7, #8]", "7 8"),
    ("Blocked by #7 #8 #9", "7 8 9"),
    ("Blocked by #7, #8, and #9.", "7 8 9"),
    ("Blocked by #7; #8", "7 8"),
    ("Blocked by \u2014 #7", "7"),
    ("Blocked by\uff1a#7\u3001#8", "7 8"),
    ("Blocked by #7-#9", "7 8 9"),
    ("Depends on #7 through #9", "7 8 9"),
    ("Blocked by issues #7 and #8", "7 8"),
    ("Waiting for pull request #7 to merge", "7"),
    ("Waiting on PR#7", "7"),
    ("Depends on both #7 and on #8", "7 8"),
    ("Depends on #7 for the table and #8 for the route", "7 8"),
    ("Depends on #7 (split from #3), #8 (after #4)", "7 8"),
    ("Depends on the new table in #7", "7"),
    ("This is blocked by the login rewrite (#7).", "7"),
    ("Depends on the table (#7) and the route (#8).", "7 8"),
    ("Depends on #7 and the route from #8", "7 8"),
    ("Add the page (depends on #7)", "7"),
    ("We can't start until #7 is merged", "7"),
    ("Do not start until #7 is done", "7"),
    ("Please don't start this before #7 is closed", "7"),
    ("On hold until #7 is resolved", "7"),
    ("Once #7 lands, remove the flag from #3.", "7"),
    ("After #7 and #8 are merged, we drop the shim.", "7 8"),
    ("We can drop the shim once PR #7 is merged", "7"),
    ("Do this after #7.", "7"),
    ("Stacked on #7", "7"),
    ("Builds on #7 and #8.", "7 8"),
    ("This builds on top of PR #7", "7"),
    ("Follows #7", "7"),
    ("Follows on from #7.", "7"),
    ("Follows #7's style", ""),
    ("It follows the style of #7", ""),
    ("Follows up on #7", ""),
    ("The reports are as follows: #7, #8", ""),
    ("It fails in builds on #7's runner", ""),
    ("Nightly builds on #7 are red", ""),
    ("#8 builds on #7", ""),
    ("## Related\n- Builds on #7", ""),
    ("This relies on #7", "7"),
    ("Status: blocked (#7)", "7"),
    ("#7 should be done before this one", "7"),
    ("#7 must land first.", "7"),
    ("#7 and #8 are prerequisites for this.", "7 8"),
    ("#7 is a prerequisite.", "7"),
    ("#7 blocks this issue", "7"),
    ("#7 is blocking this", "7"),
    ("This has a hard dependency on #7", "7"),
    ("Needs #7", "7"),
    ("There are two blockers for this: #7 and #8", "7 8"),
    ("#7 is a prerequisite for this to work", "7"),
    ("Depends on: #7 (done) #8 (open)", "7 8"),
    ("Depends on #7 (parent #3, blocks #4)", "7"),
    ("Closes #3 (depends on #7)", "7"),
    ("The only blocker is #7", "7"),
    ("Depends on #007", "7"),
    ("Depends on: #7 (tables), #8/#9 (routes), PR #10 merged", "7 8 9 10"),
    ("Blocked by: #7 \u2014 the table; #8 \u2014 the route", "7 8"),
    ("**Type**: chore | **Blocked by**: #7 | **Stories**: #3, #4", "7"),
    ("Blocked by: #7, Owner: #3", "7"),
    ("Depends on #7 (Fix the parser) and #8 (Related posts)", "7 8"),
    ("Depends on #7 - related posts, #8 - search", "7 8"),
    ("Depends on #7 (done). Blocks #8.", "7 >8"),
    ("Depends on #7 (not #3) and #8", "7 8"),
    ("Work here is blocked by #7 and waiting on #8", "7 8"),
    ("Follow-up to #3; blocked by #7", "7"),
    ("Split from #3 and blocked by #7", "7"),
    ("Since #3 landed, this is only blocked by #7", "7"),
    ("#3 is done. Waiting on #7.", "7"),
    ("#3 is done, still waiting on #7", "7"),
    ("This is not urgent and depends on #7", "7"),
    ("No tests yet, blocked by #7", "7"),
    ("Depends on ~~#3~~, ~~#4~~ and #7", "7"),
    ("Depends on #7, ~~#3~~, #8", "7 8"),
    ("Depends on `parse()` from #7", "7"),
    ("Requires PR #7 to be merged first", "7"),
    ("Requires that #7 lands", "7"),
    ("It is blocked\nby #7", "7"),
    ("Blocked by\n#7", "7"),
    ("Blocked by #7,\n#8 and\n#9", "7 8 9"),
    ("Blocked by #7\nThe crash is in #3", "7"),
    ("Blocked by #7 because of #3 and #4", "7"),
    ("Blocked by #7, and #3 is the reason", "7"),
    ("Blocked by #7, see #3", "7"),
    ("Blocked by #7, related to #3 and #4", "7"),
    ("Blocked by #7, not #3", "7"),
    ("Blocked by #7 but not by #3", "7"),
    ("Blocked by #7, which depends on #3", "7"),
    ("Blocked by #7 (which blocks #3)", "7"),
    ("Closes #3, depends on #7", "7"),
    ("Part of #3. Requires #7.", "7"),
    ("Not blocked by #3, but depends on #7", "7"),
    ("It is not only blocked by #7", "7"),
    ("Blocked by #7 and #100", "7"),
    ("#100 depends on #7", "7"),
    ("Unlike #3, this depends on #7", "7"),
    ("#3 added the page, but it is blocked by #7", ""),
    ("Blocked by #123 (colour tokens)", "123"),
    ("Blocked by #204817", "204817"),
    ("Blocked by \\#7", "7"),
    ("Bloc\u200bked by&nbsp;#7", "7"),
    ("This blocks #7 and depends on #8", ">7 8"),
    ("Blocking #7", ">7"),
    ("Unblocks #7", ">7"),
    ("Required by #7, a blocker for #8", ">7 >8"),
    ("#7 depends on this", ">7"),
    ("#7 and #8 are blocked by this issue.", ">7 >8"),
    ("Parent: #7", "^7"),
    ("Sub-issue of #7", "^7"),
    ("Parent: #7 | Blocked by: #8 | Blocks: #9", "^7 8 >9"),
]
REFERENCES = [
    ("Blocked by Acme/Lib.js#7", "acme/lib.js#7"),
    (f"Blocked by <{URL}/7>", "7"),
    (f"Blocked by {URL}/7, {URL}/8?x=1 and ({URL}/9)", "7 8 9"),
    ("Blocked by http://www.github.com/acme/lib/pull/7/", "acme/lib#7"),
    ("Blocked by github.com/acme/lib/issues/7", "acme/lib#7"),
    ("Blocked by [it](../issues/7) and [that](/acme/lib/issues/8)", "7 acme/lib#8"),
    (f'Blocked by [#3]({URL}/7 "see #4")', "7"),
    (f"Blocked by [`the table`]({URL}/7), [see this]({URL}/8)", "7 8"),
    (f"Blocked by [the table][t]\n\n[t]: {URL}/7", "7"),
    (f"[Blocked by #7]({URL}/7)", "7"),
    (f'Blocked by <a href="{URL}/7">#3</a>', "7"),
    ("Blocked by **#7**, _#8_ and [#9]", "7 8 9"),
    ("Blocked by [#3](https://tracker.example/3)", ""),
    ("Blocked by [the plan](#3)", ""),
    ("Blocked by https://git.example/acme/app/issues/3", ""),
    ("Blocked by https://github.com.example/acme/app/issues/3", ""),
    ("Blocked by https://github.com/acme/app/discussions/3", ""),
    ("Depends on docs/setup.md#3", ""),
    ("Blocked by #0, #000, #3rd, #1.5 and #99999999999", ""),
]
LABELS = [
    ("__Blocked by__ #7", "7"),
    ("*Depends on:* #7", "7"),
    ("**Blocked by #7**", "7"),
    ("**Blocked by: #7**", "7"),
    ("\u26d4 **Blocked by:** #7", "7"),
    (":warning: **Blocked by:** #7", "7"),
    ("<b>Blocked by:</b> #7<br><b>Related:</b> #3", "7"),
    ("- [ ] Blocked by #7\n- [x] Depends on #8", "7 8"),
    ("**Blocking issues:** #7", "7"),
    ("**Blocking:** #7", ">7"),
    ("Blocker(s): #7", "7"),
    ("Pre-requisites: #7", "7"),
    ("Deps: #7", "7"),
    ("**Requires:** the table from #7", "7"),
    ("**Status:** blocked by #7", "7"),
    ("Status: blocked\nRelated: #3", ""),
    ("Breaking: no\nDepends on: #7", "7"),
    ("**Blocked by:** #7 **Blocks:** #8 **Related:** #3", "7 >8"),
    ("**Depends on:** none \u00b7 **Blocks:** #8", ">8"),
    ("**Depends on:** #7. The idea came up in #3.", "7"),
    ("**Blocked by:** #7 - Mend the crash from #3", "7"),
    ("**Blocked by:** nothing except #7", "7"),
    ("**Parent epic:** #7\n**Epic:** #3", "^7"),
    ("Blocked by:\n#7\n#8\nThe crash is in #3", "7 8"),
    ("Blocked by:\n\n- #7\n- the route, #8\n\nSeen before:\n\n- #3", "7 8"),
    ("**Blocked by**\n\n#7\n\n#8\n\nUnlike #3.", "7 8"),
    ("Dependencies\n- #7", "7"),
    ("Prerequisites for this issue:\n- #7", "7"),
    ("Blockers to clear first:\n- #7", "7"),
    ("This depends on the following issues:\n\n1. #7\n2. #8", "7 8"),
    ("This is blocked by two things:\n- #7\n- #8", "7 8"),
    ("- **Blocked by:**\n  - #7\n  - #8\n- **Related:**\n  - #3\n- #4", "7 8"),
    ("**Blocked by:**\n**Related:** #3", ""),
    ("**Blocked by:**\n**Owner:** see #3", ""),
    ("**Blocked by:** ~~#3~~\n\n#4 has the details", ""),
    ("> **Blocked by:**\n> - #7", "7"),
    ("> [!IMPORTANT]\n> Blocked by #7", "7"),
    ("> \u26a0\ufe0f **Blocked by #7**", "7"),
    ("---\ndepends_on: #7\n---\nText", "7"),
]
SECTIONS = [
    ("## **Depends On**\n* #7", "7"),
    ("## 3. Dependencies (if any)\n+ #7", "7"),
    ("## :link: Blockers & dependencies ##\n#7", "7"),
    ("### Blocked by / Depends on\n#7", "7"),
    ("## Requires\n- #7\n## Waiting on\n- #8", "7 8"),
    ("## Dependencies and risks\n- #7", "7"),
    ("## Blocked by #7\n\nLike #3.", "7"),
    ("## Blocked by\n- #7\n# Next\n- #3", "7"),
    ("## Blocked by\n- #7\n\n---\nWritten for #3", "7"),
    ("## Dependencies\n- Server: #7\n- **Client**: #8", "7 8"),
    ("## Dependencies\n- The table (#7)\n- Issue #8: the route", "7 8"),
    ("## Dependencies\n- Needs the table from #7 and the route from #8", "7 8"),
    ("## Dependencies\n- Requires the background worker from #7", "7"),
    ("## Dependencies\n- Request context (#7)\n- Close button: #8\n- Parallel runner - #9", "7 8 9"),
    ("## Dependencies\n- #7 (related tables)\n- #8: see the notes", "7 8"),
    ("## Dependencies\nThese have to land first:\n- #7", "7"),
    ("## Dependencies\n- #7 (depends on #3)\n- #8, blocks #4", "7 8"),
    ("## Dependencies\n- #7 (not blocking)\n- #8 (optional)\n- #9", "9"),
    ("## Dependencies\n- #7\n- #8 depends on this\n- Blocks #9", "7 >8 >9"),
    ("## Dependencies\n- #7\n- Related to #3\n- See also #4\n- Part of #5", "7"),
    ("## Dependencies\n- **Ships with:** #3\n- **Soft:** #4\n- Not blocked by #5", ""),
    ("## Dependencies\n- Can run in parallel with #3\n- Independent of #4", ""),
    ("## Dependencies\n**Blocked by**\n- #7\n\n**Blocks**\n- #8\n\n**Related**\n- #3", "7 >8"),
    ("## Dependencies\nRelated:\n- #3\n\nBlocked by:\n- #7", "7"),
    ("## Dependencies\n### Blocks\n- #8\n### Related\n- #3\n### Server\n- #7", "7 >8"),
    ("## Dependencies\n- External: none\n- #7", "7"),
    ("## Dependencies\n- ~~#3~~\n- ~#4~\n- <del>#5</del>\n- `#6`\n- #7", "7"),
    ("## Dependencies\n> #3\n\n    #4\n\n#7", "7"),
    ("## Blocked by\nNone. #3 has landed.\n\n#4 touches the same files.", ""),
    ("## Blocked by\n- N/A (was #3)", ""),
    ("## Blocked by\nNo blockers; builds on #3.", ""),
    ("## Blocked by\n_None_ (blocks #8)", ">8"),
    ("## Prerequisites\n- Do step #2 of the guide\n- The accent is #336699", ""),
    ("## Blocked by\n- [ ] Add related posts (#7)\n- [ ] Non-blocking reads - #8", "7 8"),
    ("## Blocked by\n- No-op handler (#7)\n- #8 Non-blocking reads", "7 8"),
    ("## Blocked by\n- Source maps: #7\n- Sign in: #8\n- Notes API: #9", "7 8 9"),
    ("## Blocked by\n#7 (table)\n#8 (route)", "7 8"),
    ("## Blocked by\n- #7\n\n**Parent:** #9\n\nCloses #3", "7 ^9"),
    ("## Blocked by\n- #7 must be merged before #8 can start", "7"),
    ("## Dependencies\nThis builds on #7. It blocks #8.", "7 >8"),
    ("## Dependencies\n- **Upstream:** #7\n- **Downstream:** #3", "7"),
    ("## Dependencies\n- Depends on: None\n- Blocks: #8", ">8"),
    ("## Prerequisites for this task\n- #7", "7"),
    ("## Dependencies\nThere are no dependencies. It builds on #3.", ""),
    ("## Dependencies\n- Best done before #3\n- Has to come after #7", "7"),
    ("## Update dependencies\n- #3", ""),
    ("## Requirements\n- #3", ""),
    ("## Not blocked by\n- #3", ""),
    ("## Soft dependencies\n- #3", ""),
    ("## Prerequisite for\n- #7", ">7"),
    ("## Related\n- #3\n- Depends on #7", "7"),
    ("## Related\n- #7 (blocker)\n- #8 - must be completed first\n- #3 (not a blocker)", "7 8"),
    ("### Is this blocked by any other issue?\n#7\n### Does it depend on anything?\n#8", "7 8"),
    ("## Parent PRD\n\n#7\n\n## Blocked by\n\n#8", "^7 8"),
    ("## Tasks\n- [ ] #3\n- [ ] #4 (blocked by #3)\n- [ ] #5\n  - Depends on: #4", ""),
    ("<h2>Blocked by</h2>\n<ul><li>#7</li><li>#8</li></ul>\n<h2>Notes</h2>#3", "7 8"),
    ("<details><summary>Blocked by</summary>\n\n- #7\n\n</details>\n\nLike #3", "7"),
    ("<!-- fill in -->Blocked by #7", "7"),
]
TABLES = [
    ("| **Blocked by** | #7 |\n|-|-|\n| **Blocks:** | #8 |\n| Parent | #9 |", "7 >8 ^9"),
    ("| | |\n|-|-|\n| Depends on | #7<br>#8 |\n| Goes with | #3 |", "7 8"),
    ("| Size | Parent | Depends on | Blocks |\n|-|-|-|-|\n| M | #9 | #7 | #8 |", "7 >8 ^9"),
    ("| Issue | Depends on |\n|-|-|\n| #4 | #3 |\n| #100 | #7 |", "7"),
    ("| Key | Value |\n|-|-|\n| Depends on | none, unlike #3 |\n| Status | waiting on #7 |", "7"),
    ("## Dependencies\n| Issue | Why |\n|-|-|\n| #7 | came up in #3 |", "7"),
    ("## Dependencies\n| What | Issue |\n|-|-|\n| Table | #7 |", "7"),
    (
        "## Dependencies\n| Issue | Kind |\n|-|-|\n| #7 | blocked by |\n| #8 | blocks |\n| #3 | related |",
        "7 >8",
    ),
    ("## Dependencies\n| Issue | Why |\n|-|-|\n| #7 | context menu |\n| #8 | spec parser |", "7 8"),
    ("<table><tr><th>Depends on</th><td>#7</td></tr><tr><td>Related</td><td>#3</td></tr></table>", "7"),
]
NOTHING = [
    "It does not really depend on #3 or #4",
    "It isn\u2019t currently blocked by #3",
    "This is **not** blocked by #3",
    "**Not** blocked by #3",
    "This is not\nblocked by #3",
    "No need to wait for #3",
    "I don't think this depends on #3",
    "Neither blocked by #3 nor waiting on #4",
    "This was blocked by #3",
    "Previously blocked by: #3",
    "Unblocked by #3",
    "After #3 was merged, the build broke",
    "The page is slow after #3",
    "Before: #3\nAfter: #4",
    "It still fails even after #3 is merged",
    "#3 can start once #4 lands",
    "No need to wait until #3 lands",
    "Waiting for CI takes ages since #3",
    "Does not block #3",
    "No dependency on #3",
    "Not a prerequisite for #3",
    "#3 is not a blocker",
    "#3 does not block this",
    "#3 depends on #4",
    "Note that #3 is blocked by #4",
    'Write "blocked by #3" to make it wait',
    "Uploads are blocked by the firewall added in #3",
    "It depends on how #3 turns out",
    "Requires Python 3.12, like #3",
    "Mend the code blocks #3 broke",
    "Pass it to the parent #3 added",
    "Depends on the colour #333",
    "Bump dependencies (#3)",
    "Upgrade the dependencies listed in #3",
    "~~~\nBlocked by #3\n~~~",
    "- a\n  ```\n  Blocked by #3\n  ```",
    "> Hello\nBlocked by #3",
    "> ## Blocked by\n\n#3",
    "<pre>\nBlocked by #3\n</pre>",
    "<blockquote>\n\nBlocked by #3\n\n</blockquote>",
    "Type <code>Blocked by #3</code>",
    "a <!-- Blocked by #3 --> b",
    "<!--\n\n## Blocked by\n\n- #3",
    "[//]: # (Blocked by #3)",
    "![Blocked by #3](a.png)",
    "~~Blocked by~~ #3",
]
CASES = [*SENTENCES, *REFERENCES, *LABELS, *SECTIONS, *TABLES, *((body, "") for body in NOTHING)]


def summary(links):
    marked = [("", links.blocked_by), (">", links.blocks), ("^", filter(None, [links.parent]))]
    return {mark + str(ref).removeprefix("acme/app#") for mark, refs in marked for ref in refs}


@pytest.mark.parametrize(("body", "expected"), CASES)
def test_a_body_reads_the_same_however_it_was_typed_or_saved(body, expected):
    typed = [
        body,
        body.upper().replace("&NBSP;", "&nbsp;"),
        "\ufeff" + body.replace("\n", "  \r\n"),
        body.replace("by ", "by\xa0").replace(" on ", "  on\t"),
    ]
    for variant in typed:
        assert summary(read_links(variant, ISSUE)) == set(expected.split()), variant


def test_references_come_out_sorted_and_once_each():
    links = read_links(f"Blocked by acme/lib#1, #20, #3 and {URL}/20", ISSUE)
    assert links == Links((Ref("acme/app", 3), Ref("acme/app", 20), Ref("acme/lib", 1)))


def test_urls_count_only_on_the_host_that_is_watched():
    body = f"Blocked by https://git.example/acme/lib/issues/7\nBlocked by {URL}/3"
    assert read_links(body, ISSUE, "git.example").blocked_by == (Ref("acme/lib", 7),)


@pytest.mark.parametrize("depth", [5, 19, 21, 60, 200])
def test_deep_nesting_hides_no_blocker(depth):
    outline = "".join(f"{'  ' * level}- a\n" for level in range(depth))
    for body in (f"{outline}{'  ' * depth}- Blocked by #7", f"{'- ' * depth}Blocked by #7"):
        assert summary(read_links(f"{body}\n\n> Blocked by #3\n\n`Blocked by #4`", ISSUE)) == {"7"}


@pytest.mark.parametrize(
    "unit", ["[", "[a](", "a<!--", "*a ", "> ", "- ", "`a``", "(#1", "#1-999 ", "a|b\n-|-\n"]
)
def test_the_longest_hostile_body_hides_no_blocker(unit):
    body = f"{unit * (65_000 // len(unit))}\n\n```\nBlocked by #3\n```\nBlocked by #7"
    assert summary(read_links(body, ISSUE)) == {"7"}


def test_sections_do_not_leak_into_each_other():
    dice = random.Random(1)
    closed = [case for case in CASES if not case[0].startswith(("<!--\n", "# ")) and "^" not in case[1]]
    for _ in range(150):
        chosen = dice.sample(closed, 4)
        body = "\n\n# Part\n\n".join(body for body, _ in chosen)
        assert summary(read_links(body, ISSUE)) == {ref for _, refs in chosen for ref in refs.split()}, body


def test_scrambled_bodies_yield_only_numbers_that_they_hold():
    dice = random.Random(2)
    bodies = [body for body, _ in CASES if "7-" not in body and "through" not in body]
    for _ in range(500):
        body = " ".join(body[dice.randrange(len(body)) :] for body in dice.sample(bodies, 5))
        links = read_links(body, ISSUE)
        assert all(str(ref.number) in body and ref != ISSUE for ref in links.blocked_by + links.blocks), body
