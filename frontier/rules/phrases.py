"""Regular expressions for phrases that link Issues, such as "blocked by". They match lower-case text."""

import re
from enum import Enum, auto

from frontier.rules.timing import CONJUNCTION


class Relation(Enum):
    BLOCKED_BY = auto()
    BLOCKS = auto()
    PARENT = auto()
    OTHER = auto()
    """Any tie that makes nothing wait."""


def _joined(pattern: str) -> str:
    """`depends on` is also written `depends-on`, `depends_on` and `dependsOn`."""
    return pattern.replace(" ", "[ _-]?")


STEMS = (
    *("block", "dep", "req", "wait", "need", "parent", "gated", "child", "sub", "til", "when"),
    *("soon", "behind", "held", "contingent", "before", "first", "after", "once", "stacked", "relies"),
    *("build", "follows", "added", "introduced"),
)
"""Every phrase, here and in `timing`, must hold one of these: a body with none ties nothing."""
NOUN = r"(?:(?:sub-?)?issues?|prs?|pull requests?|pulls?|tickets?|tasks?|bugs?|stor(?:y|ies)|items?|work)"
THIS = rf"(?:this(?: (?:{NOUN}|one|feature|change))?)"
_NOT = r"n['\u2019]t"
_NEED = r"(?:pre-?req(?:uisite)?s?|depend[ae]nc(?:y|ies)|blockers?)"
_WAITS = _joined(
    r"blocked (?:by|on|until|behind)|depend(?:s|ing|ent|ant)? (?:up)?on|wait(?:s|ing)? (?:on|for)"
    r"|gated (?:on|by)|stuck behind|held up by|contingent (?:up)?on"
)
_UNTIL = (
    rf"(?:(?:can|do|should|must) ?not|(?:ca|do|should){_NOT}) "
    r"(?:(?:start|begin|proceed|merge|work on|pick up)(?: this| it)?|be (?:started|done|merged))"
    r" (?:until|before)"
    r"|(?:on hold|hold off|wait|parked|deferred) until|stacked on"
)
_BLOCKED_BRACKET = rf"blocked(?= \((?:{NOUN} )?(?:[\w./-]{{0,140}}+#|gh-|https?:))"
_OWN_NEED = rf"{_NEED}(?: (?:for|of|to) {THIS})?"
_BLOCKS_FOR = rf"{_NEED}(?<!s) (?:for|of|to)(?! this\b)|{_NEED} (?:for|of|to)(?= #)|" + _joined(
    "(?:required|needed) by|depended on by"
)
_CHILD = r"(?:sub-?(?:issue|task)|child) of"
_NO_TITLE = rf"(?! (?!(?:to|but|only|and|{NOUN}|{_NEED}|gh|https?)\b)[a-z]++(?![\w.-]*+/))"
_OTHER = (
    rf"(?:relate[sd]|non-?blocking){_NO_TITLE}|unrelated|see|cf|part of|follow(?:s|ed)?[ -]?ups?|unblocked"
    r"|unlike|in parallel|alongside|inspired by|(?:pairs|paired|conflicts?|overlaps?|coordinates?) with"
    r"|(?:split|spun|extracted|came|comes|generated|created|carved) (?:out|off|from)"
    r"|(?:discussed|reported|mentioned|seen|found|noticed|described|raised) in"
)
_OTHER_IF_ALONE = (
    r"refs?|references?|close[sd]?|fix(?:e[sd])?|resolve[sd]|supersede[sd]|replace[sd]|duplicates?|similar"
    r"|enables|unlocks|independent(?:ly)?|parallel|context|background|complements|informs|epic|before"
)
"""Words that also begin a blocker's title: "Context menu", "Close button"."""
_THEN_REFERENCE = rf"(?= ?:|(?: (?:with|of|to|by|from))?(?: {NOUN})? (?:[\w./-]{{0,140}}+#|gh-|https?:))"
BY_SOURCE = (
    r" (?:(?:the|our) (?:(?!(?:same|like|as|than)\b)[^\s,;:#]++ ){1,5}|code )"
    rf"(?:from|(?:added |introduced )?in|(?:added|introduced) by) (?:{NOUN} )?"
)
"""What another Issue delivers, up to its reference: "the helper from #7". Backticks read as "code"."""
_SEQUEL = (
    rf"(?:(?:re)?use|extend|call)s?(?=(?: [^\s,;:#]++){{1,6}} (?:added|introduced) )"
    rf"(?={BY_SOURCE}(?:[\w./-]{{0,140}}+#|gh-|https?:))|"
    rf"builds (?:on top of|upon|on)(?={BY_SOURCE}(?:[\w./-]{{0,140}}+#|gh-|https?:))|"
    rf"(?:builds (?:on top of|upon|on)|follows(?: on from)?)(?=:?(?: {NOUN})? "
    r"(?:(?:[\w./-]{0,140}+#|gh-)\d++(?!['\u2019]s)|https?:))"
)
"""Only before a reference or its work: "follows the style of #8" and "follows #8's style" are no waits."""
CUE = re.compile(
    rf"(?<![\w/-])(?:(?P<blocks_for>{_BLOCKS_FOR})|(?P<waits>{_WAITS}|{_UNTIL}|dependency on)"
    rf"|(?P<blocked>{_BLOCKED_BRACKET})|(?P<timing>{CONJUNCTION})"
    rf"|(?P<need>{_OWN_NEED}|(?:blocking {NOUN}|deps|depends)(?= ?:))|(?P<requires>requires?|needs|relies on)"
    rf"|(?P<sequel>{_SEQUEL})"
    rf"|(?P<unblock>unblock(?:ing)?)"
    rf"|(?P<blocks>(?:un)?blocks|blocking|(?:(?<=will )|(?<=not )|(?<={_NOT} ))block)"
    rf"|(?P<parent>parent(?: (?:{NOUN}|epic|prd))?|{_CHILD})"
    rf"|(?P<other>{_OTHER}|(?:{_OTHER_IF_ALONE}){_THEN_REFERENCE}))(?![\w/])"
)

_KIND = (
    r"(?:(?:hard|direct|upstream|external|internal|known|open|current|remaining|technical|other|key|issue"
    r"|task|ticket|pr|required|blocking|cross-repo|potential|still|also|currently|is|does|this|it) )*"
)
_WHICH = (
    rf"(?: (?:(?:any )?other |another |any |these |the following |which )?{NOUN}| the following| anything)?"
)
_LABELS = {
    Relation.BLOCKED_BY: rf"{_KIND}(?:(?:{_WAITS}|{_OWN_NEED}|deps?|depends|requires|needs){_WHICH}|blocked"
    rf"|(?:blocking|required) {NOUN}|(?:do|start) after)",
    Relation.BLOCKS: rf"{_KIND}(?:(?:un)?blocks|blocking|dependents|{_BLOCKS_FOR}){_WHICH}"
    rf"|(?:dependent|blocked) {NOUN}|what this (?:un)?blocks|(?:{NOUN} )?blocked by {THIS}",
    Relation.PARENT: rf"parent(?:[ _-](?:{NOUN}|epic|prd|plan|spec|feature))?|{_CHILD}",
    Relation.OTHER: rf"(?:{_OTHER}|related|soft|optional|nice.to.have|downstream|not|previously|formerly)\b.*"
    rf"|(?:was|no longer) (?:{_WAITS})"
    rf"|(?:other |additional )?(?:{_OTHER_IF_ALONE}|notes?|tracking|tracked|source|origin|siblings?|children"
    r"|sub-?issues|out of scope|links?|history|later|affects|impacts|touches|feeds|extends|implements"
    r"|addresses|precedes|companion|fyi|successors?|next|future|consumers?|prior art|discussion|spec"
    rf"|milestone|why|reason|supports|design docs?)(?: (?:{NOUN}|{_NEED}|steps|up|with|of|to|by|in))?",
}
_LABEL = re.compile("|".join(f"(?P<{tie.name}>{words})" for tie, words in _LABELS.items()))
_RELATIONAL = re.compile(r"(?:\S+ ){1,3}(?:with|to|of|by|from|for)")
_DECORATION = re.compile(r"\([^()]*+\)|:[a-z_]++:|^\W*+\d[\d.]*+[.)]? |[^\w\s&/,-]")
_WEAKENED = re.compile(r"\((?:soft|non-?blocking|not blocking|resolved|none)\)")

NONE = re.compile(
    r"\W*+(?:(?:there|are|is|this|has|currently) ){0,3}"
    r"(?:none|nothing|n/?a|nil|nope|not (?:blocked|applicable)"
    r"|no(?!-\w)(?= ?(?:[^\w\s]|$)| (?:\w+ ){0,2}(?:block|depend|pre-?req|response))"
    r"|(?:can|ready to) (?:start|begin) (?:immediately|now|right away))\b"
    r"(?!.{0,30}\b(?:except|other than|apart from|aside from|besides|beyond)\b)"
)
NEGATED = re.compile(
    r"(?:(?:\b(?:not(?! only)|cannot|never|no|nor|neither|without|nothing|was|were|previously|formerly"
    r"|originally|used to|soft|optional|optionally|(?:if|whether|unless) (?:it|this|we)|(?:does|is|do|wo)nt)"
    rf"|{_NOT})[ -](?:(?:\w+ly|be|been|being|a|an|any|hard|longer|more|yet|even|have|has|needs?|to|is"
    r"|real|direct|think|believe|this|it|it's|in fact) ){0,4}|[\"\u201c]|\bnon-)$"
)
"""Ends where a phrase begins: it is denied, in the past, supposed, or only quoted."""
OWN_SUBJECT = re.compile(
    rf"(?:^\W*|[,;:(|\u2013\u2014-] ?|\b(?:{THIS}|it|we|i|and|but|implementation)(?:['\u2019](?:s|re|m))? )"
    r"(?:(?:\w+ly|is|are|am|also|still|now|will|be|has|a|hard|remains) ){0,3}$"
)
"""Ends where a phrase begins: it is said of the Issue, and not of a request or a colour."""
DETERMINED = re.compile(r"\b(?:the|its|our|one|only|main|remaining|two|three|these|following|by|on) $")
"""Ends where a noun such as "blocker" begins: it is the Issue's own."""
OTHER_SUBJECT = re.compile(r"\b(?:which|itself|in turn|code|content|building)(?: (?:is|are|also|\w+ly))* $")
DISCLAIMED = re.compile(
    r"[^#.;]{0,80}?(?:\bnot (?:a |strictly |really )?(?:hard )?(?:block|required|depend|pre-?req)"
    rf"|non-?blocking{_NO_TITLE}|no longer (?:a |block|need|requir)|(?:does not|does{_NOT}) block"
    r"|(?:[(\u2013\u2014-] ?|\bis (?:only |just )?)(?:optional|(?:un)?related|soft|nice.to.have|parent)"
    r"(?: only)? ?(?:[),.;]|$))"
)
"""Follows a reference, and takes it back."""
INDEPENDENT = re.compile(
    r"\b(?:(?:un)?related|independent(?:ly)?|in parallel|alongside|non-?blocking|soft dep\w*|out of scope"
    rf"|(?:\w*{_NOT}|not|no|no longer) (?:\w+ ){{0,2}}(?:block|depend|need|requir|wait)\w*)\b"
)
"""Says outright that the Issues which it stands with need not come first."""
COMES_FIRST = re.compile(
    r"(?: \([^()]{0,80}\)|\))?:? (?:[(\u2013\u2014-] ?)?(?:(?:both|all) )?"
    r"(?:(?:must|should|ha(?:s|ve) to|needs? to) "
    rf"(?:land|merge|ship|be \w+) (?:first|before {THIS})"
    rf"|(?:is|are) (?:an? |the )?(?:hard )?{_NEED}(?: (?:for|of|to) this\b|(?: here)? ?(?:[.,;]|$))"
    r"|(?<=[(\u2013\u2014-])(?:blocker|pre-?req(?:uisite)?)(?:\)|$))"
)
"""Follows a reference, and makes it a blocker."""


def label(text: str) -> Relation | None:
    """What a heading, a table cell or the words before a colon announce; None for a mere topic."""
    if len(text) > 80:
        return None
    words = " ".join(_DECORATION.sub("", text).split()).strip("-_ ")
    found = [_LABEL.fullmatch(part) for part in re.split(r" ?[&/,] ?| and | or | - ", words)]
    ties = [Relation[part.lastgroup] for part in found if part and part.lastgroup]
    if Relation.BLOCKED_BY in ties:
        doubtful = Relation.BLOCKS in ties or ties[0] is Relation.OTHER or _WEAKENED.search(text)
        return Relation.OTHER if doubtful else Relation.BLOCKED_BY
    return ties[0] if ties else None


def line_label(text: str) -> Relation | None:
    """As `label`, and words such as "Goes with" are a tie too, if not one that is known."""
    words = text.strip(" :")
    unknown = _RELATIONAL.fullmatch(words) and not CUE.search(words)
    return label(words) or (Relation.OTHER if unknown else None)
