import pytest

from frontier.rules.dependencies import read_links
from frontier.rules.refs import Ref

ISSUE = Ref("acme/app", 100)
CITED = [
    ("Wire up the formatter that #7 writes.", [7]),
    ("#7 gives us a table; fill it from the importer in #8.", [7, 8]),
    ("With GH-7 in place, the flag can go.", [7]),
    ("Take the tokens (https://github.com/acme/app/issues/7) and colour them.", [7]),
    ("Setzt auf #7 auf.", [7]),
    ("Builds on #7, and prints whatever #8 returns.", [8]),
    ("Follow-up to #7. See #8 for the parser that this calls.", [7, 8]),
    ("## Context\n\n#7 adds the table; this one fills it.", [7]),
    ("The command line comes in #101, and the client in acme/lib#7.", []),
    ("Related: #7", []),
    ("Wire up the formatter that #7 writes.\n\nRelated: #7", []),
    ("## Related\n\n- #7\n- #8\n\n## Notes\n\nExtends #9.", [9]),
    ("Independent of:\n\n- #7\n\nThe rest.\n\nExtends #9.", [9]),
    ("Doesn't depend on #7. Extends #9.", [9]),
    ("This can go in parallel with the rest of the work in #7.", []),
    ("Not blocked by #7.", []),
    ("It touches the same file as #7 (not a blocker).", []),
    ("Blocks #7", []),
    ("Parent: #7", []),
    ("Prints `#7`, ~~as #8 does~~.\n\n> Like #9", []),
    ("In the style of #7.\n\n## Blocked by\n\nNone - can start immediately", []),
    ("In the style of #7.\n\n**Depends on:** #8", []),
    ("In the style of #7.\n\n| Blocked by | #8 |\n|---|---|", []),
]


@pytest.mark.parametrize(("body", "numbers"), CITED)
def test_an_earlier_issue_is_cited_unless_the_body_settles_who_waits(body, numbers):
    for variant in (body, body.upper(), body.replace("\n", " \r\n")):
        assert [ref.number for ref in read_links(variant, ISSUE).cites] == numbers, variant
