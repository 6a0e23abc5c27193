"""Finds the Issues that one sentence names as blockers, dependents or parents."""

import re
from dataclasses import dataclass, replace

from frontier.rules import phrases, timing
from frontier.rules.phrases import NOUN, THIS, Relation
from frontier.rules.prose import STRUCK
from frontier.rules.references import REFERENCE, References
from frontier.rules.refs import Ref

NEAR = 100
"""How many characters around a phrase or a reference can bear on it."""

_TOKEN = re.compile(rf"{REFERENCE}|(?P<open>\()|(?P<close>\))|{phrases.CUE.pattern}")
_FILLER = (
    rf"(?:[^\w.]|_|(?:{NOUN}|the|both|all|of|on|by|for|also|and|or|following|these|upstream|open|only|still"
    r"|is|are|that|now|completion|merge|merging|landing|(?<=\[)x)\b)"
)
_DIRECT = re.compile(rf"{_FILLER}*+")
_SEPARATED = re.compile(
    rf"(?:[,;&+/|\u00b7\u2022\u2192{STRUCK}]|\b(?:and|or|then|plus|as well as)\b){_FILLER}*+$"
)
_DESCRIBED = re.compile(r"(?! ?(?:how|wh\w+|if)\b)[ :,]*+(?:(?!since |like |unlike )[^\s,;:]++ ){1,8}\(?")
_BRACKETED = re.compile(rf"{_FILLER}*+| (?:the|our|its) (?:[^\s,;:]++ ){{1,5}}\(")
"""Nothing, or a name with its reference in brackets: "needs the table (#7)"."""
_DELIVERED = re.compile(rf"{_BRACKETED.pattern}|{phrases.BY_SOURCE}")
"""The same, or a name with its source: "needs the table from #7"."""
_ALSO_DESCRIBED = re.compile(r"(?:,|\band|\bplus) (?:[^\s,;:]++ ){1,6}(?:(?:in|from|of) |\()(?:\w+ )?$")
_NEW_CLAUSE = re.compile(
    r" (?:is|was|has|had|will|can|could|may|might|would|should|does|covers|tracks|explains)\b"
)
_CLAUSE_BREAK = re.compile(rf"[,;:\u2013\u2014]| - |\b(?:and|but|so|{THIS})\b")
_RELATIVE_CLAUSE = re.compile(r"\b(?:which|itself|in turn)(?: \w+){0,6} $")
_NAMES_NEXT = re.compile(rf"(?: {NOUN})? (?:{REFERENCE})")
_NEXT_FIELD = re.compile(r"[|\u00b7\u2022] ?[\w ]++: ?$")
_IS_DONE = re.compile(r" (?:is |was |has |has been )?(?:now )?(?:done|merged|landed|closed|shipped)\b")
_COUNTED = re.compile(
    r"\b(?:step|option|phase|point|line|rule|number|no\.|build|run|attempt|criterion|row) $"
)
_COLOUR = re.compile(r"colou?r|background|theme|\bhex\b|palette|\bgr[ae]y\b")
_OPENING = re.compile(rf"\W*+(?:{THIS} )?")
_TO_THIS = re.compile(rf" {THIS}\b(?!:| ?#)")
_LEADS_ON = re.compile(rf"{_FILLER}*+|(?: [^\s:]++){{1,8}} ?:")
_JOIN = r"(?: ?,)?(?: (?:and|or|&)(?= ))?"
_NEXT_ITEM = rf"(?= (?:{NOUN} )?(?:[\w./-]{{0,140}}+#|gh-|https?:))"
_STRUCK_LAST = re.compile(rf"(?<=\d)(?:{_JOIN} {STRUCK}){{1,20}}+(?!{_NEXT_ITEM})")
_STRUCK_FIRST = re.compile(
    rf"([,&]|\b(?:and|or|{timing.CONJUNCTION_WORDS}))(?: {STRUCK}{_JOIN}){{1,20}}+{_NEXT_ITEM}"
)
_CUE_TIES = {
    "blocks_for": Relation.BLOCKS,
    "blocks": Relation.BLOCKS,
    "unblock": Relation.BLOCKS,
    "parent": Relation.PARENT,
    "other": Relation.OTHER,
}
_REVERSE = {Relation.BLOCKED_BY: Relation.BLOCKS, Relation.BLOCKS: Relation.BLOCKED_BY}


def _without_struck_items(text: str) -> str:
    """Closes the gaps in a list of references, so that "once ~~#5~~ and #6" reads as "once #6"."""
    return _STRUCK_FIRST.sub(r"\1", _STRUCK_LAST.sub("", text)) if STRUCK in text else text


@dataclass(slots=True)
class _Run:
    """A phrase or a label, and the list of references that it introduces."""

    tie: Relation | None
    end: int
    reach: re.Pattern[str] | None = None
    """What may stand before its first reference; None for anything."""
    begun: bool = False
    limit: int | None = None
    """Where its references end, if that is known beforehand."""


class Sentence:
    def __init__(
        self, text: str, references: References, tie: Relation | None, *, foreign: bool = False
    ) -> None:
        """`tie` is what its heading or label says. `foreign` is for a note under another Issue's name."""
        self._text, self._references, self._issue = _without_struck_items(text), references, references.issue
        self._runs = [_Run(tie, 0)]
        self._foreign = foreign
        self._subjects: list[Ref] = []
        self._cued = False
        self._ties: dict[Ref, Relation | None] = {}
        self.found: list[tuple[Relation, Ref]] = []
        self.named: list[Ref] = []
        """Every Issue in it, tied or not."""
        self.opens_with_reference = False
        self.names_the_issue = False
        for token in _TOKEN.finditer(self._text):
            self._take(token)
        self._settle()

    @property
    def leads_to(self) -> Relation | None:
        """The tie of a phrase that the sentence ends with, leaving its references to the next lines."""
        run = self._runs[-1]
        waiting = self._cued and not run.begun and _LEADS_ON.fullmatch(self._text, run.end)
        return run.tie if waiting and STRUCK not in self._text[run.end :] else None

    def _take(self, token: re.Match[str]) -> None:
        run = self._runs[-1]
        if token["open"]:
            # Brackets may hold the first reference. After it they hold a remark.
            tie = None if run.begun and not self._lists_more(token) else run.tie
            self._runs.append(replace(run, tie=tie, begun=False))
        elif token["close"]:
            if len(self._runs) > 1:
                inner = self._runs.pop()
                outer = self._runs[-1]
                if outer.begun or (inner.begun and inner.tie is outer.tie):
                    outer.begun, outer.end = True, token.end()
        elif token["url"] or token["ref"]:
            if refs := self._references.of(token):
                self._reference(token, refs)
        elif token["timing"]:
            self._conjunction(token)
        else:
            self._cue(token)

    def _before(self, token: re.Match[str], start: int = 0) -> str:
        return self._text[max(start, token.start() - NEAR) : token.start()]

    def _lists_more(self, bracket: re.Match[str]) -> bool:
        """As in "the schema (#3) and the client (#4)"."""
        gap = self._before(bracket, self._runs[-1].end)
        following = _TOKEN.match(self._text, bracket.end())
        listed = _ALSO_DESCRIBED.search(f"{gap}(") or _SEPARATED.search(gap)
        return bool(listed and following and (following["ref"] or following["url"]))

    def _conjunction(self, token: re.Match[str]) -> None:
        word, before = token[0].removesuffix(":"), self._before(token)
        after = self._text[token.end() : token.end() + 3 * NEAR]
        if timing.is_wait(word, before, after):
            tie = Relation.BLOCKED_BY
        elif timing.goes_first(word, before, after):
            tie = Relation.BLOCKS
        elif word == "before" and _NAMES_NEXT.match(after):
            tie = Relation.OTHER
        else:
            return  # An ordinary word.
        if tie in _REVERSE and _TO_THIS.match(after):
            self._ties.update(dict.fromkeys(self._subjects, _REVERSE[tie]))
            self._subjects, tie = [], Relation.OTHER
        elif self._is_about_another(before, _RELATIVE_CLAUSE) or self._names_another_just_before(token):
            tie = Relation.OTHER
        self._runs[-1] = _Run(
            tie, token.end(), _DESCRIBED, limit=token.end() + timing.length_of_references(after)
        )
        self._cued = True

    def _names_another_just_before(self, token: re.Match[str]) -> bool:
        """As in "we can do #3 once #4 lands", where it is #3 that waits."""
        run = self._runs[-1]
        clause = self._before(token, run.end)
        return run.begun and run.tie is None and not self.names_the_issue and not _CLAUSE_BREAK.search(clause)

    def _cue(self, token: re.Match[str]) -> None:
        kind, before, run = token.lastgroup or "", self._before(token), self._runs[-1]
        if kind == "sequel" and (run.tie or not _OPENING.fullmatch(before)):
            return  # Too weak a phrase to outrank a heading, or to count in the middle of a sentence.
        tie = _CUE_TIES.get(kind, Relation.BLOCKED_BY)
        own = phrases.OWN_SUBJECT.search(before)
        labelled = self._text.startswith((":", " :"), token.end())
        if phrases.NEGATED.search(before) and not (labelled and before.endswith("no ")):
            tie = Relation.OTHER
        elif self._subjects and tie in _REVERSE and _TO_THIS.match(self._text, token.end()):
            self._ties.update(dict.fromkeys(self._subjects, _REVERSE[tie]))
            self._subjects, tie = [], Relation.OTHER
        elif (self._is_about_another(before) and not (labelled and run.tie)) or (
            kind == "unblock" and (timing.is_denied(before) or self._names_another_just_before(token))
        ):
            tie = Relation.OTHER
        elif kind in ("need", "requires", "parent", "blocks") and not labelled:
            if run.tie and not run.begun and not _TOKEN.match(self._text, token.end() + 1):
                return  # An ordinary word in the description of a reference to come.
            if not own and (kind == "parent" or (kind == "need" and not phrases.DETERMINED.search(before))):
                tie = Relation.OTHER
        described = labelled or (own and kind == "waits") or (run.tie is tie and run.reach is None)
        reach = None if labelled and own else _DESCRIBED if described else _DIRECT
        # Of any subject, except that "the colour depends on the theme (#3)" describes the product.
        of_any = kind in ("waits", "unblock") and not token[0].startswith("depend")
        if reach is _DIRECT and own and kind in ("requires", "sequel"):
            reach = _DELIVERED
        elif reach is _DIRECT and (of_any or (own and kind == "blocks")):
            reach = _BRACKETED
        self._runs[-1] = _Run(tie, token.end(), reach)
        self._cued = True

    def _is_about_another(self, before: str, other_subject: re.Pattern[str] = phrases.OTHER_SUBJECT) -> bool:
        if re.search(rf"\b{THIS} (?:\w+ ){{0,2}}$", before):
            return False
        remark = any(run.begun and run.tie in _REVERSE for run in self._runs[:-1])
        return self._foreign or remark or bool(other_subject.search(before))

    def _reference(self, token: re.Match[str], refs: list[Ref]) -> None:
        run = self._runs[-1]
        gap = self._before(token, run.end)
        near = token.start() - run.end <= NEAR
        direct = near and bool(_DIRECT.fullmatch(gap))
        if self._is_no_reference(token, gap, direct):
            return
        self.named += refs
        if not self._cued and direct and len(self._runs) == 1:
            self.opens_with_reference = True
            self.names_the_issue |= self._issue in refs
            self._foreign = not self.names_the_issue and not _IS_DONE.match(self._text, token.end())
            self._subjects += refs
        elif run.tie is None and not self._cued:
            if not direct:
                self._subjects = []
            self._subjects += refs
            self._foreign |= bool(re.match(r" (?:is |are )?(?:block|depend|wait|requir)", self._after(token)))
        if not (direct or self._reaches(run, gap, near)) or self._ends(run, gap, token):
            run.tie = None
        tie = run.tie
        if tie and run.reach is None and phrases.DISCLAIMED.match(self._after(token)):
            tie = None
        elif self._is_loose(tie) and phrases.COMES_FIRST.match(self._after(token)):
            self._ties.update(dict.fromkeys(self._subjects or refs, Relation.BLOCKED_BY))
            self._subjects, tie = [], None
        if tie and self._cued:
            self.found += [(tie, ref) for ref in refs]
        elif tie:
            self._ties.update(dict.fromkeys(refs, tie))
        run.begun, run.end = True, token.end()

    def _is_loose(self, tie: Relation | None) -> bool:
        """A heading such as "Related" gives way to what the line itself says."""
        return tie is None or (tie is Relation.OTHER and not self._cued)

    def _after(self, token: re.Match[str]) -> str:
        return self._text[token.end() : token.end() + NEAR]

    def _ends(self, run: _Run, gap: str, token: re.Match[str]) -> bool:
        """The reference belongs to the next field of a line, or is the subject of a new clause."""
        if run.limit is not None:
            return token.start() >= run.limit
        new_clause = run.reach and _NEW_CLAUSE.match(self._text, token.end())
        return run.begun and bool(new_clause or _NEXT_FIELD.search(gap))

    @staticmethod
    def _reaches(run: _Run, gap: str, near: bool) -> bool:
        if run.begun:
            return bool(_SEPARATED.search(gap) or (run.reach is not _DIRECT and _ALSO_DESCRIBED.search(gap)))
        return run.reach is None or (near and bool(run.reach.fullmatch(gap)))

    def _is_no_reference(self, token: re.Match[str], gap: str, direct: bool) -> bool:
        """A colour, or the number of something else."""
        if not token[0].startswith("#"):
            return False
        digits = token["number"]
        if len(digits) not in (3, 6, 8):
            return not direct and bool(_COUNTED.search(gap))
        coloured = _COLOUR.search(self._before(token))
        if len(digits) in (6, 8) and (int(digits) > 10 * self._issue.number or digits[0] == "0"):
            return bool(coloured or not direct or _COLOUR.search(self._after(token)))
        grey = len(digits) == 3 and len(set(digits)) == 1
        return not direct and bool(_COUNTED.search(gap) or (grey and coloured))

    def _settle(self) -> None:
        """References that came before any phrase are known only now: "#7 depends on this"."""
        self.found[:0] = [(tie, ref) for ref, tie in self._ties.items() if tie]
