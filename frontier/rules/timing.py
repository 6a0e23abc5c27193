"""Waits that are worded as an order in time: "do not ship until #7", "once the table (#7) lands".

The subject and the verb may be any words. What marks a wait is the grammar around the conjunction. All of
these patterns match lower-case text.
"""

import re

_WORD = r"[^\s,;:.!?()#]{1,40}+"
_FEW_WORDS = rf"(?: {_WORD}){{0,10}} $"
_NOT = r"(?: ?not|n['\u2019]?t)"
_CLAUSE_BEGINS = r"(?:^\W*|[,;:(\u2013\u2014-] ?|\b(?:please|so|and|but) )"
_WORK = (
    r"(?:start|begin|merge|land|ship|release|deploy|implement|build|do|work|pick|take|tackle|attempt|proceed"
    r"|schedule|sequence|run|apply|dispatch|assign|review|revisit)"
)
_WORKED = rf"(?:{_WORK}(?:p?e?d)?|done|built|taken|begun)"

# What follows the conjunction.
_REFERENCE_BEGINS = r"(?:(?:issue|pr)?#|[\w./-]{1,140}+#|gh-|https?:)"
_REFERENCE = rf"{_REFERENCE_BEGINS}\S{{1,200}}+(?: \([^()]{{0,60}}+\))?"
_NAME = rf"(?!(?:this|it|we|i|you|they|that)\b)(?:{_WORD} ){{0,6}}\(?"
_REFERENCES = rf" {_NAME}{_REFERENCE}(?: (?:(?:and|&|or) {_NAME}|(?:issue |pr )?){_REFERENCE}){{0,9}}"
CONJUNCTION_WORDS = r"until|till|before|after:?|once|when|as soon as"
CONJUNCTION = rf"(?:{CONJUNCTION_WORDS})(?= (?:this\b|{_NAME}{_REFERENCE_BEGINS}))"
"""One that leads to a reference, perhaps by way of its name, or to the Issue itself."""
_LIST = re.compile(_REFERENCES)
_UNNAMED = re.compile(rf" (?:this\b|(?:both |(?:issue|pr|pull request|ticket|task)s? )*{_REFERENCE_BEGINS})")
_IS = r"(?:is|are|gets?|ha(?:s|ve))(?: (?:been|both|all|fully))*"
_LANDS = re.compile(
    rf"{_REFERENCES}(?<![,.;]) (?:lands?|merges?|ships?|goes in"
    rf"|{_IS} (?:done|merged|landed|completed?|finished|resolved|fixed|shipped|released|implemented"
    r"|deployed))\b"
)
_ENDS = re.compile(
    rf"{_REFERENCES}(?<![,.;]) (?:closes|completes|finishes"
    rf"|{_IS} (?:closed|approved|ready|available|decided|settled|in place|in(?= ?(?:[,.;)]|$))))\b"
)
"""These are also said of a dialog or a server, so they count only of a reference with no name."""
_NOTHING_MORE = re.compile(rf"{_REFERENCES}(?: only| please)?\W*")
_PAST = re.compile(rf"{_REFERENCES} (?:was|were|had|got|came|went|[a-z]+ed(?! (?:first|to)\b))\b")

# What comes before it.
_IMPOSSIBLE = (
    rf"\b(?:(?:can?|must|should|may){_NOT}|(?:is|are){_NOT} to|no (?:work|point|sense)"
    r"|(?:not|\w+n['\u2019]t)(?: be)? (?:ready|possible|actionable|able|worth)"
    r"|nothing (?:\w+ )?(?:can|should|to))"
    rf"(?! (?:\w+ )?(?:close|repro)){_FEW_WORDS}"
)
_FORBIDDEN = (
    rf"\b(?:do{_NOT}|never|won['\u2019]?t|will not) "
    rf"(?:{_WORK}\b|(?!close|know)\w++(?: (?:this|it|to|into|on|as|up|out)\b|(?= $))){_FEW_WORDS}"
)
"""Not "do not use the new API until", which forbids a part of the work and lets the rest go on."""
_NOT_YET = re.compile(rf"{_IMPOSSIBLE}|{_FORBIDDEN}|{_CLAUSE_BEGINS}not $")
_NOT_WORKED = re.compile(
    rf"(?:{_NOT}|\bnever|\bpoint in)(?: (?:be {_WORKED}|{_WORK}(?:ing)?|go \w+)(?: this| it)?)? $"
)
_PUT_OFF = re.compile(
    r"\b(?:(?:blocked|paused|postponed|deferred|parked|stalled|stuck|pending|on hold)(?: \w+ly| for now)?"
    r"|(?:hold|postpone|defer|park|delay|pause|leave)(?: (?:this|it)(?: \w+)?)?|hold off(?: \w+){1,4}) $"
)
_MUST = r"\b(?:must|should|shall|ha(?:s|ve) to|needs? to|ought to|(?:is|are) to)"
_ORDERED = re.compile(
    rf"(?:{_MUST}|\b(?:can|may|will) only)"
    r"(?! (?:\w+ )?(?:not|never|still|no|work|pass|fail|disappear|go away|close"
    r"|be (?:fixed|closed|gone|ok))\b)"
    rf"(?: {_WORD}){{1,2}} $|(?:{_MUST}|\b(?:can|may|will|to))(?: {_WORD}){{1,6}} only $"
    rf"|{_CLAUSE_BEGINS}only $|\b(?:this(?: one)?|it) (?:comes|goes|follows|starts) $|\bonly makes sense $"
)
"""With any verb, except those that only say what a fix will bring about."""
_WORK_ORDERED = re.compile(
    rf"(?:(?:{_MUST}|\b(?:can|will|to|best|let['\u2019]s)|['\u2019]ll)(?: only)? |{_CLAUSE_BEGINS}(?:only )?)"
    rf"(?:be {_WORKED}|{_WORK}|go in|come|get to)(?: (?:this|it)(?: \w+)?| on| up| work| only)* $"
)
_WORK_DUE = re.compile(rf"(?:^\W*|\b(?:this|it)(?: \w+)? ){_MUST} (?:be {_WORKED}|{_WORK}|go in) $")
_NO_SUBJECT = re.compile(r"\W*(?:(?:order|sequence|sequencing|timing|when): )?(?:(?:right|only|just) )?")
_PLACED = re.compile(r"\W*(?:comes?|go(?:es)?|follows|starts|lands|ships|merges) (?:(?:right|only|just) )?")
_DENIED = re.compile(
    rf"(?:\b(?:even|not|no need|was|were|used to|tried|if|whether)|n['\u2019]t)(?: (?!only){_WORD}){{0,5}} $"
)


def is_denied(before: str) -> bool:
    """Whether the last few words deny or only suppose what follows, or put it in the past."""
    return bool(_DENIED.search(before))


def length_of_references(after: str) -> int:
    """How much of the text after a conjunction names Issues."""
    return found.end() if (found := _LIST.match(after)) else 0


def is_wait(conjunction: str, before: str, after: str) -> bool:
    """Whether what `after` names has to be finished first. "After #3 was merged" only tells a story."""
    if _PAST.match(after):
        return False
    if conjunction in ("until", "till"):
        return bool(_NOT_YET.search(before) or (_PUT_OFF.search(before) and not is_denied(before)))
    if conjunction == "before":  # which also compares, as in "it must not be slower than before #3"
        return bool(_NOT_YET.search(before) and (_NOT_WORKED.search(before) or _LANDS.match(after)))
    if is_denied(before):
        return False
    unnamed, ordered = _UNNAMED.match(after), _WORK_ORDERED.search(before)
    if conjunction == "after" and unnamed and _is_a_note(before, after):
        return True
    if _LANDS.match(after) or (_ENDS.match(after) and (unnamed or ordered)):
        return True
    return conjunction != "when" and bool(ordered or (unnamed and _ORDERED.search(before)))


def _is_a_note(before: str, after: str) -> bool:
    """A sentence with no subject speaks of the Issue: "After #7, #8", "Comes after #7"."""
    return bool(
        _PLACED.fullmatch(before) or (_NO_SUBJECT.fullmatch(before) and _NOTHING_MORE.fullmatch(after))
    )


def goes_first(conjunction: str, before: str, after: str) -> bool:
    """Whether what `after` names has to wait: "this must be merged before #7"."""
    return conjunction == "before" and bool(_WORK_DUE.search(before) and _UNNAMED.match(after))
