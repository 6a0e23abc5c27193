"""The words with which people tie one Issue to another. All of them match lower-case text."""

import re
from enum import Enum, auto


class Tie(Enum):
    BLOCKED_BY = auto()
    BLOCKS = auto()
    PARENT = auto()
    OTHER = auto()
    """Any tie that makes nothing wait."""


def _words(pattern: str) -> str:
    """`depends on` is also written `depends-on`, `depends_on` and `dependsOn`."""
    return pattern.replace(" ", "[ _-]?")


NOUN = r"(?:(?:sub-?)?issues?|prs?|pull requests?|pulls?|tickets?|tasks?|bugs?|stor(?:y|ies)|items?|work)"
_PREREQUISITE = r"pre-?req(?:uisite)?s?"
_NEED = rf"(?:{_PREREQUISITE}|dependenc(?:y|ies|ie)|blockers?)"
_WAITS = _words(
    r"blocked (?:by|on|until|behind)|depend(?:s|ing|ent|ant)? (?:up)?on|wait(?:s|ing)? (?:on|for)|gated (?:on|by)"
)
_UNTIL = r"(?:can ?not|can['\u2019]t) (?:start|begin|proceed|be (?:started|done|merged)) (?:until|before)"
_BLOCKS_FOR = rf"{_NEED} (?:for|of|to)|" + _words("(?:required|needed) by|depended on by")
_OTHER = (
    r"relate[sd]|related|unrelated|see|cf|refs?|references?|close[sd]?|fix(?:e[sd])?(?=:| ?#)|resolve[sd]|part of"
    r"|follow(?:s|ed)?[ -]?ups?|supersede[sd]|replace[sd]|duplicates?|similar|unblocked|enables|independent(?:ly)?"
    r"|parallel|alongside|(?:pairs|paired|conflicts?|overlaps?|coordinates?) with|context|background|unlike"
    r"|(?:split|spun|extracted|came|comes|generated|created|carved) (?:out|off|from)"
    r"|(?:discussed|reported|mentioned|seen|found|noticed|described|raised) in|inspired by|non-?blocking"
)
CUE = re.compile(
    rf"(?<![\w/-])(?:(?P<blocks_for>{_BLOCKS_FOR})|(?P<waits>{_WAITS}|{_UNTIL}|dependency on)"
    rf"|(?P<need>{_NEED}|blocking {NOUN}(?= ?:))|(?P<requires>requires?|needs)|(?P<blocks>(?:un)?blocks|blocking"
    r"|(?<=will )block|(?<=not )block|(?<=n['\u2019]t )block)"
    rf"|(?P<parent>parent(?: (?:{NOUN}|epic|prd))?|(?:sub-?(?:issue|task)|child) of)|(?P<other>{_OTHER}))(?![\w/])"
)

_KIND = r"(?:(?:hard|direct|upstream|external|internal|known|open|current|remaining|technical|other|key|issue"
_KIND += r"|task|ticket|pr|required|blocking|cross-repo|potential|still|also|currently|is|this|it) )*"
_LABELS = {
    Tie.BLOCKS: rf"{_KIND}(?:(?:un)?blocks|blocking|dependents|(?:{_BLOCKS_FOR}))(?: (?:these |the following )?{NOUN}"
    r"(?<!blocking issues)(?<!blocking issue)(?<!blocking prs)(?<!blocking tasks)(?<!blocking tickets))?"
    rf"|dependent {NOUN}|what this (?:un)?blocks|blocked {NOUN}",
    Tie.BLOCKED_BY: rf"{_KIND}(?:{_WAITS}|{_NEED}|deps?|depends|blocked|requires|needs|(?:blocking|required) {NOUN})"
    rf"(?: (?:other |these |the following )?{NOUN})?",
    Tie.PARENT: rf"parent(?:[ _-](?:{NOUN}|epic|prd|plan|spec|feature))?|(?:sub-?(?:issue|task)|child) of",
    Tie.OTHER: rf"(?:{_OTHER}|fix(?:es)?|notes?|epic|tracking|tracked|source|origin|siblings?|children|sub-?issues"
    r"|soft|optional|nice.to.have|downstream|not?|non|previously|formerly|was|out of scope|links?|history|later"
    r"|informs|complements|affects|impacts|touches|feeds|extends|implements|addresses|precedes|companion|fyi"
    r"|successors?|next|future|consumers?|prior art|discussion|spec|milestone|why|reason)\b.*",
}
_LABEL = re.compile("|".join(f"(?P<{tie.name}>{words})" for tie, words in _LABELS.items()))
_RELATIONAL = re.compile(r"(?:\S+ ){1,3}(?:with|to|of|by|from|for|in|into)")
_DECORATION = re.compile(r"\([^()]*+\)|:[a-z_]++:|^\W*+\d[\d.]*+[.)]? |[^\w\s&/,-]")

NONE = re.compile(
    r"\W*+(?:none|nothing|n/?a|nil|nope|no(?= ?(?:[^\w\s]|$)| (?:\w+ ){0,2}(?:block|depend|pre-?req|response))"
    r"|not (?:blocked|applicable)|(?:can|ready to) (?:start|begin) (?:immediately|now|right away))\b"
    r"(?!.{0,30}\b(?:except|other than|apart from|aside from|besides|beyond)\b)"
)
_ADVERBS = (
    r"(?:(?:\w+ly|be|been|being|a|an|any|hard|longer|more|yet|even|have|has|need|needs|to|is|real|direct) )"
)
NEGATED = re.compile(
    r"(?:(?:\b(?:not(?! only)|cannot|never|no|nor|neither|without|nothing|was|were|previously|formerly|originally"
    r"|used to|soft|optional|optionally|(?:if|whether|unless) (?:it|this|we)|(?:does|is|do|wo)nt)|n['\u2019]t)[ -]"
    rf"{_ADVERBS}{{0,4}}|[\"\u201c]|\bnon-)$"
)
THIS = rf"(?:this(?: (?:{NOUN}|one|feature|change))?)"
OWN_SUBJECT = re.compile(
    rf"(?:^\W*|[,;:(|\u2013\u2014-] ?|\b(?:{THIS}|it|we|i|and|but|implementation)(?:['\u2019](?:s|re|m))? )"
    r"(?:(?:\w+ly|is|are|am|also|still|now|will|be|has|a|hard|remains) ){0,3}$"
)
OTHER_SUBJECT = re.compile(r"\b(?:which|itself|in turn|code|content|building)(?: (?:is|are|also|\w+ly))* $")
DISCLAIMED = re.compile(
    r"[^#.;]{0,80}?(?:\bnot (?:a |strictly |really )?(?:hard )?(?:block|required|depend|pre-?req)|non-?blocking"
    r"|no longer (?:a |block|need|requir)|(?:does not|doesn['\u2019]t) block"
    r"|(?:[(\u2013\u2014-] ?|\bis (?:only |just )?)(?:optional|(?:un)?related|soft|nice.to.have|parent)(?: only)? ?(?:[),.;]|$))"
)
COMES_FIRST = re.compile(
    r"(?: \([^()]{0,80}\))? (?:(?:both|all) )?(?:(?:must|has to|have to|needs? to) "
    rf"(?:land|merge|ship|be \w+) (?:first|before {THIS})"
    rf"|(?:is|are) (?:an? |the )?(?:hard )?{_NEED}(?: (?:for|of|to) {THIS}| here)? ?(?:[.,;]|$))"
)


def label(text: str) -> Tie | None:
    """What a heading, a table cell or the words before a colon announce; None for a mere topic."""
    if len(text) > 80:
        return None
    words = " ".join(_DECORATION.sub("", text).split()).strip("-_ ")
    found = [_LABEL.fullmatch(part) for part in re.split(r" ?[&/,] ?| and | or | - ", words)]
    ties = [Tie[part.lastgroup] for part in found if part and part.lastgroup]
    if Tie.BLOCKED_BY in ties:
        return Tie.OTHER if Tie.BLOCKS in ties or ties[0] is Tie.OTHER else Tie.BLOCKED_BY
    return ties[0] if ties else None


def line_label(text: str) -> Tie | None:
    """As `label`, and words such as "Goes with" are a tie too, if not one that is known."""
    words = text.strip(" :")
    if tie := label(words):
        return tie
    unknown = _RELATIONAL.fullmatch(words) and not CUE.search(words)
    return Tie.OTHER if unknown else None
