"""The order of a plan's children, where it is not written as an Issue's own blockers.

A plan's text says it of them ("#5, after #3", "#3 then #5"), or a child's says that it comes last.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise, product
from typing import NamedTuple

from frontier.rules import phrases
from frontier.rules.phrases import NOUN, Relation
from frontier.rules.references import MAY_REFER, REFERENCE, References
from frontier.rules.refs import Ref
from frontier.rules.sentences import NEAR, Sentence

MOST_PRECEDENCES = 1000

_THE_REST = (
    r"(?:everything else|(?:all (?:of )?)?the (?:rest|others)(?: of (?:the|this) (?:plan|epic|work))?"
    rf"|(?:all (?:of )?(?:the )?|the |every )(?:other|remaining) (?:{NOUN}|steps?|children|parts?|pieces?))"
)
_IS_DONE = r"(?:(?:is|are|has|have|been) ){0,2}(?:done|in(?! \w)|land(?:s|ed)?|merged?|finished|completed?)"
_LAST = re.compile(
    r"\b(?:(?:do|land|merge|start|leave|save|keep) (?:this|it)(?: one)? (?:for |until |till )?last"
    r"|this (?:one )?(?:goes|comes|is|(?:should|must) (?:be|go|come)) last|be (?:done|merged) last"
    r"|(?:last|final) (?:step|issue|task|one) (?:of|in) (?:the|this) (?:plan|epic|series)"
    rf"|(?:after|once|when|until|till) {_THE_REST} {_IS_DONE}"
    rf"|(?:(?:do|land|merge|start) (?:this|it) after|blocked by|depends on|waits? for):? {_THE_REST}(?! of)"
    r")\b(?!-)".replace(" ", r"[\s*_]++")
)
_ENTRY_IS_LAST = re.compile(r"(?:[(,:\u2013\u2014-] ?|^ ?|\b(?:goes|comes) )last\W*+$")
_REFERENCE = re.compile(REFERENCE)
_AND = re.compile(r" ?[,&+/]? ?(?:and )?")
_OPENS_WITH_A_WAIT = re.compile(
    r"^\W*+(?:after|once|when) ((?:#\d++(?:,? and |, | & )?)++)(?: [a-z]++){0,3}+ ?[,:]"
)
"""As in "once #3 is in, #5 can start", which is "#3, then #5"."""
_AFTER = re.compile(r"\b(?:after|once)\b")
_THEN = re.compile(r"\u2192|-{1,2}>|=>|\bthen\b")


class Precedence(NamedTuple):
    """Two Issues of the text's own repository, by number."""

    later: int
    earlier: int | None
    """None for all its siblings."""


def may_come_last(body: str) -> bool:
    return bool(_LAST.search(body.lower()))


def read_order(sentences: Iterable[str], issue: Ref, host: str) -> tuple[Precedence, ...]:
    """`sentences` are rendered, and a table's row is one."""
    references = References(issue, host)
    found = (each for sentence in sentences for each in _precedences(sentence, references))
    return tuple(dict.fromkeys(islice(found, MOST_PRECEDENCES)))


def _precedences(text: str, references: References) -> Iterator[Precedence]:
    issue = references.issue

    def numbers(refs: Iterable[Ref]) -> list[int]:
        return [ref.number for ref in refs if ref.project == issue.project and ref != issue]

    stages = []
    for part in _THEN.split(_OPENS_WITH_A_WAIT.sub(r"\1 then ", text)):
        subjects, rest = _subjects(part, references)
        named, last = numbers(subjects), _words_for_last(part)
        if last and (not named or re.search(r"\b(?:this|it)\b", last)):
            yield Precedence(issue.number, None)
        if not named:
            continue
        stages.append(named)
        if last or _ENTRY_IS_LAST.search(rest):
            yield from (Precedence(each, None) for each in named)
        if MAY_REFER.search(rest):
            waits, blocks = _ties(rest, min(named), references)
            yield from map(Precedence._make, product(named, numbers(waits)))
            yield from map(Precedence._make, product(numbers(blocks), named))
    for earlier, later in pairwise(stages):
        yield from map(Precedence._make, product(later, earlier))


def _words_for_last(text: str) -> str:
    found = _LAST.search(text)
    return found[0] if found and (found[0].startswith(("until", "till")) or not _is_denied(found)) else ""


def _is_denied(words: re.Match[str]) -> bool:
    return bool(phrases.NEGATED.search(words.string[: words.start()][-NEAR:]))


def _subjects(text: str, references: References) -> tuple[list[Ref], str]:
    """The Issues that a text is about, and what it says of them. "Needs #3" is not about #3."""
    subjects: list[Ref] = []
    end = 0
    for token in _REFERENCE.finditer(text):
        gap = text[end : token.start()]
        if not _AND.fullmatch(gap) if subjects else phrases.CUE.search(gap[-NEAR // 4 :]):
            break
        subjects += references.of(token)
        end = token.end()
    return subjects, text[end:]


def _ties(said: str, subject: int, references: References) -> tuple[list[Ref], list[Ref]]:
    """What the subject waits for, and what waits for it, as if its own body said this."""
    said = _AFTER.sub(lambda found: found[0] if _is_denied(found) else "; blocked by", said)
    sentence = Sentence(f"this {said.lstrip(' )')}", references, None)
    waits = [ref for tie, ref in sentence.found if tie is Relation.BLOCKED_BY]
    blocks = [ref for tie, ref in sentence.found if tie is Relation.BLOCKS]
    if not phrases.INDEPENDENT.search(said):
        waits += [ref for ref in sentence.named if ref.number < subject and ref not in blocks]
    return waits, blocks
