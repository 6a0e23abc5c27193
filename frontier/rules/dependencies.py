"""What an Issue's body says that it waits for, what waits for it, and what it is part of."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from frontier.rules import phrases, prose
from frontier.rules.markdown import legible
from frontier.rules.ordering import Precedence, may_come_last, read_order
from frontier.rules.phrases import STEMS, Relation
from frontier.rules.prose import BOLD, LINK, TARGET, UNBOLD
from frontier.rules.references import MAY_REFER, References
from frontier.rules.refs import Ref
from frontier.rules.sentences import NEAR, Sentence
from frontier.rules.syntax import Block

_LINK = re.compile(f"{LINK}([^{LINK}{TARGET}]*+){TARGET}(#\\S*+)?")
_CHECKBOX = re.compile(r"^\[(?:[ x]?|!\w+)\] ?")
_OPENS_BOLD = re.compile(rf"(?::\w+:|[^\w{BOLD}])*+{BOLD}")
_LABELLED = re.compile(
    rf"(?::\w+:|[^\w{BOLD}#])*+(?:{BOLD}(?P<bold>[^{UNBOLD}#]{{1,80}}+){UNBOLD}(?: ?\([^()#]*+\))? ?:?"
    r"|(?P<plain>[^:#]{1,80}+):(?!//))"
)
_BEFORE_OR_AFTER = re.compile(r"\W*+(before|after)\W?:")
_WRAPPED = re.compile(
    r"(?:(?<=\bnot)|(?<=n't)|(?<=no longer)|(?<=\band)|(?<=\d,)|(?<=blocked)|(?<=depends))"
    r"\n(?=[^\n:]*+(?:://|\n|$))"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bcf\.)(?<!\bvs\.)(?<!\bno\.) ")
_UNMARK = str.maketrans("", "", BOLD + UNBOLD + LINK + TARGET)


class Links(NamedTuple):
    blocked_by: tuple[Ref, ...] = ()
    blocks: tuple[Ref, ...] = ()
    parent: Ref | None = None
    cites: tuple[Ref, ...] = ()
    """Earlier Issues of its repository that it may need, though it does not say so."""
    order: tuple[Precedence, ...] = ()


def may_refer(body: str) -> bool:
    return bool(MAY_REFER.search(body.lower()))


def needs_parsing(body: str) -> bool:
    return may_refer(body) or may_come_last(body)


def may_have_links(body: str) -> bool:
    """A quick test that most bodies fail: it needs both a reference and a word that could tie it."""
    return may_refer(body) and any(map(legible(body.lower()).__contains__, STEMS))


def read_links(body: str, issue: Ref, host: str = "github.com") -> Links:
    """References come out sorted, once each, and without `issue` itself."""
    if not needs_parsing(body):
        return Links()
    reader = _Reader(References(issue, host))
    blocks = list(prose.read(body))
    for block in blocks:
        reader.read(block)

    def tied(wanted: Relation) -> list[Ref]:
        return [ref for tie, ref in reader.found if tie is wanted and ref != issue]

    settled = reader.independent | {ref for tie, ref in reader.found if tie is not Relation.OTHER}
    cited = set() if reader.lists_blockers else reader.named - settled
    return Links(
        tuple(sorted(set(tied(Relation.BLOCKED_BY)))),
        tuple(sorted(set(tied(Relation.BLOCKS)))),
        next(iter(tied(Relation.PARENT)), None),
        tuple(sorted(ref for ref in cited if ref.project == issue.project and ref.number < issue.number)),
        read_order(_sentences_of(blocks), issue, host),
    )


def _sentences_of(blocks: list[Block]) -> Iterator[str]:
    for block in blocks:
        if not block.quoted:
            text = _LINK.sub(_link_text, " | ".join(block.texts)).translate(_UNMARK)
            for line in _WRAPPED.sub(" ", text).split("\n"):
                yield from _SENTENCE_END.split(line)


class _Scope(NamedTuple):
    """A heading's hold on its section, or a list item's on the items under it."""

    depth: int
    tie: Relation | None
    foreign: bool = False


class _Lead(NamedTuple):
    """A line such as "Blocked by:", whose references are on the lines after it."""

    tie: Relation
    depth: int
    quoted: bool
    fresh: bool = True


class _Reader:
    def __init__(self, references: References) -> None:
        self._references = references
        self._headings = [_Scope(0, None)]
        self._items: list[_Scope] = []
        self._lead: _Lead | None = None
        self._columns: list[Relation | None] = []
        self._compares = False
        """A line began with "Before:", so "After:" is its other half and no wait."""
        self.found: list[tuple[Relation, Ref]] = []
        self.named: set[Ref] = set()
        self.independent: set[Ref] = set()
        """Those that it says it need not wait for."""
        self._introduction = ""
        """The last heading, or the line that opens the list which is being read."""
        self.lists_blockers = False
        """It has a label or a heading such as "Blocked by", even one that is answered with "None"."""

    def read(self, block: Block) -> None:
        texts = [_LINK.sub(_link_text, text) for text in block.texts]
        while self._items and self._items[-1].depth >= block.depth:
            self._items.pop()
        if block.kind == "paragraph":
            for line in filter(None, _WRAPPED.sub(" ", texts[0]).split("\n")):
                self._line(_CHECKBOX.sub("", line), block)
        elif block.quoted:
            return
        elif block.kind == "heading":
            self._heading(texts[0], block)
        elif block.kind in ("header", "row"):
            self._row([text.replace("\n", ", ") for text in texts], block)
        elif block.kind == "rule":
            self._lead, self._headings = None, self._headings[:1]

    def _heading(self, text: str, block: Block) -> None:
        self._lead, self._columns, self._introduction = None, [], text[:NEAR]
        while self._headings[-1].depth >= block.rank:
            self._headings.pop()
        tie = None
        for line in text.split("\n"):
            if MAY_REFER.search(line):
                self._line(line, block)
            else:
                tie = phrases.label(line.translate(_UNMARK))
        self.lists_blockers |= tie is Relation.BLOCKED_BY
        self._headings.append(_Scope(block.rank, tie or self._headings[-1].tie))

    def _line(self, line: str, block: Block) -> None:
        labelled = _LABELLED.match(line)
        under_header = self._lead and self._lead.quoted and block.depth > self._lead.depth
        if not line or (block.quoted and not _OPENS_BOLD.match(line) and not under_header):
            return
        if half := _BEFORE_OR_AFTER.match(line):
            if half[1] == "after" and self._compares:
                line, labelled = line[half.end() :], None
            self._compares = half[1] == "before"
        own, rest = _split_label(line, labelled)
        inherited = self._inherited(rest, block, labelled=own is not None)
        foreign = bool(self._items and self._items[-1].foreign)
        if foreign and own:
            own = Relation.OTHER
        self.lists_blockers |= own is Relation.BLOCKED_BY
        tie = own or inherited
        if phrases.NONE.match(rest):
            tie = Relation.OTHER
            if not own and not block.depth and not labelled:
                self._headings[-1] = self._headings[-1]._replace(tie=None)
        if not block.depth and not MAY_REFER.search(line):
            self._introduction = line[-NEAR:] if own or line.endswith(":") else ""
        label = labelled[0] if labelled and own else self._introduction
        sentences = self._sentences(rest, tie, label, once=own is not None, foreign=foreign)
        leads_to = own if own and not rest.strip(" :-") else sentences[-1].leads_to
        if leads_to:
            self._lead = _Lead(leads_to, block.depth, block.quoted)
        if block.depth and not (self._items and self._items[-1].depth == block.depth):
            about_another = not own and not tie and sentences[0].opens_with_reference
            self._items.append(_Scope(block.depth, leads_to or tie, foreign or about_another))

    def _inherited(self, line: str, block: Block, *, labelled: bool) -> Relation | None:
        """The tie that a line has from the lines above it."""
        lead, self._lead = self._lead, None
        if lead and block.depth >= lead.depth:
            if block.depth > lead.depth:
                self._lead = lead._replace(fresh=False)
                return self._items[-1].tie if self._items else lead.tie
            follows = lead.fresh and not lead.depth and not _LABELLED.match(line)
            if not labelled and (follows or self._sentence(line, None).opens_with_reference):
                self._lead = lead._replace(fresh=False)
                return lead.tie
        return (self._items or self._headings)[-1].tie

    def _row(self, cells: list[str], block: Block) -> None:
        cells = [cell.translate(_UNMARK) for cell in cells]
        refers = [bool(MAY_REFER.search(cell)) for cell in cells]
        labels = [
            None if has_refs else (phrases.label if column else phrases.line_label)(cell)
            for column, (cell, has_refs) in enumerate(zip(cells, refers, strict=True))
        ]
        self.lists_blockers |= Relation.BLOCKED_BY in labels
        if block.kind == "header":
            self._columns = [] if any(refers) else labels
        tie = next(filter(None, labels), None) or (self._lead.tie if self._lead else self._headings[-1].tie)
        foreign = False
        for column, cell in enumerate(cells):
            if not refers[column]:
                tie = labels[column] or tie
                continue
            heading = self._columns[column] if column < len(self._columns) and not labels[0] else None
            own = Relation.OTHER if phrases.NONE.match(cell) or (foreign and heading) else heading
            first = self._sentences(cell, own or tie, cells[0][:NEAR], once=True, foreign=foreign)[0]
            if not heading:
                # The row is about this Issue; its other cells are remarks on that.
                foreign |= first.opens_with_reference and not first.names_the_issue and not labels[0]
                tie = None

    def _sentences(
        self, text: str, tie: Relation | None, label: str, *, once: bool, foreign: bool
    ) -> list[Sentence]:
        """`label` is the words that it stands under. With `once`, the tie holds until a sentence uses it."""
        sentences = []
        for part in _SENTENCE_END.split(text):
            # A whole sentence with no reference says nothing, and most are such.
            idle = part.endswith(".") and not MAY_REFER.search(part)
            sentences.append(sentence := self._sentence("" if idle else part, tie, foreign=foreign))
            self.found += sentence.found
            self.named.update(sentence.named)
            if sentence.named and any(map(phrases.INDEPENDENT.search, (label, part))):
                self.independent.update(sentence.named)
            if once and sentence.found:
                tie = None
        return sentences

    def _sentence(self, text: str, tie: Relation | None, *, foreign: bool = False) -> Sentence:
        return Sentence(text, self._references, tie, foreign=foreign)


def _split_label(line: str, labelled: re.Match[str] | None) -> tuple[Relation | None, str]:
    """A line's own label, if it names a tie, and the text that is left to read."""
    plain = line.translate(_UNMARK)
    if labelled:
        words = (labelled["bold"] or labelled["plain"]).translate(_UNMARK)
        rest = line[labelled.end() :].translate(_UNMARK)
        # Bold words with no colon may be stress within a sentence: "**Not** blocked by #3".
        stress = ":" not in labelled[0] and re.match(r" ?[a-z]+ ", rest)
        if not stress and (tie := phrases.line_label(words)):
            return tie, rest
    elif not MAY_REFER.search(plain) and (tie := phrases.label(plain)) not in (None, Relation.OTHER):
        return tie, ""
    return None, plain


def _link_text(link: re.Match[str]) -> str:
    """A link's target counts and its text does not, but for a phrase that introduces it."""
    cue = phrases.CUE.match(link[1])
    introduces = cue and MAY_REFER.match(link[1][cue.end() :].lstrip(": "))
    return f"{cue[0]} " if cue and introduces else ""
