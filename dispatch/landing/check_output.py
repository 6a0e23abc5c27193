"""What a red check printed, cut to what an agent needs, and how two failures are told apart. No I/O."""

import re
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

from dispatch.landing.judge.inputs import CheckOutput
from frontier.github.checks import Annotation, Check
from frontier.rules.markdown import visible
from frontier.terminal_text import without_escapes
from frontier.wording import shortened

LOG_CHARACTERS = 12_000
LATER_STEP_CHARACTERS = 2_000
MOST_STEPS = 4
MOST_ANNOTATIONS = 50
ANNOTATION_CHARACTERS = 500
# Secrets are removed before the last cut, so the first leaves room for one that straddles it.
MARGIN = 8_000
GAP = "\n[…]\n"
ERROR = "##[error]"
STEP_FAILED = f"{ERROR}Process completed with exit code"
STEP_BEGINS = ("##[group]Run ", "Post job cleanup.")
STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
TELLING = re.compile(
    r"error|fail|exception|assert|panic|fatal|expected|denied|timed? ?out|[✗✕✖]", re.IGNORECASE
)
# Times, counts, ports, ids and temporary folders, which differ between two runs of the same failure.
INCIDENTAL = re.compile(r"/tmp/\S+|\b[0-9a-f]{7,}(?:-[0-9a-f]+)*\b|\b\d[\w.:-]*")

Scrub = Callable[[str], str]


def output_of(check: Check, log: str | None, annotations: Sequence[Annotation], scrub: Scrub) -> CheckOutput:
    """`log` is None for a job that has none, and empty where it could not be read."""
    on_files = [each for each in annotations if _is_on_a_file(each)]
    if log is None and not on_files:
        cause = next((each.text for each in annotations), "it has no log")
        return CheckOutput(never_started=scrub(cause))
    # The runner files each error of the log as an annotation too.
    notes = _listed(on_files if log else annotations, scrub)
    parts = (scrub(visible(check.summary)).strip(), notes, excerpt(log or "", scrub))
    return CheckOutput("\n\n".join(filter(None, parts)), _fingerprint(*parts))


def _is_on_a_file(annotation: Annotation) -> bool:
    """The runner's own are on `.github` or the workflow, which no agent can push."""
    return annotation.path not in ("", ".github") and not annotation.path.startswith(".github/workflows/")


def _listed(annotations: Sequence[Annotation], scrub: Scrub) -> str:
    worst_first = sorted(annotations, key=lambda each: (each.level != "failure", each.level != "warning"))
    lines = [
        shortened(
            scrub(f"{each.path}:{each.line}: {each.level or 'notice'}: {each.text}"), ANNOTATION_CHARACTERS
        )
        for each in worst_first[:MOST_ANNOTATIONS]
    ]
    return "\n".join(lines + ["(and more annotations)"] * (len(annotations) > MOST_ANNOTATIONS))


def excerpt(log: str, scrub: Scrub = str) -> str:
    """The lines around the first error of each failed step. Without any error, the end of the log."""
    steps = list(_failed_steps(log)) or [(0, len(log), len(log))]
    sizes = (LOG_CHARACTERS, *[LATER_STEP_CHARACTERS] * MOST_STEPS)
    return GAP.join(
        _around(log, *step, size, scrub) for step, size in zip(steps, sizes, strict=False)
    ).strip()


def _failed_steps(log: str) -> Iterator[tuple[int, int, int]]:
    """For each: where it begins, where its first error's line ends, and where its last error's does."""
    start = 0
    for _ in range(MOST_STEPS):
        if (first := log.find(ERROR, start)) < 0:
            return
        start = max(start, *(log.rfind(marker, start, first) for marker in STEP_BEGINS))
        ends = [found for marker in (STEP_FAILED, *STEP_BEGINS) if (found := log.find(marker, first)) >= 0]
        end = _line_end(log, log.rfind(ERROR, first, min(ends, default=len(log)) + len(ERROR)))
        yield start, _line_end(log, first), end
        start = end


def _line_end(log: str, position: int) -> int:
    return found if (found := log.find("\n", position)) >= 0 else len(log)


def _around(log: str, start: int, first: int, end: int, size: int, scrub: Scrub) -> str:
    def ending_at(stop: int, length: int, floor: int) -> str:
        # Stamps and colours take as much room as the text.
        raw = log[max(floor, stop - 2 * length - MARGIN) : stop]
        return scrub(_as_shown(raw))[-length:].strip()

    if end - first <= size // 2:
        return ending_at(end, size, start)
    # A test runner reports its first error as it goes, and sums up at the end.
    after = _line_end(log, first + size // 8)
    return GAP.join(
        filter(None, (ending_at(min(after, end), size // 2, start), ending_at(end, size // 2, after)))
    )


def _as_shown(raw: str) -> str:
    """Without time stamps and colours, and with only the last state of a progress bar."""
    lines = without_escapes(STAMP.sub("", raw)).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _fingerprint(summary: str, notes: str, log: str) -> str:
    """The same for the same failure, whatever its times, its ids and the order of its tests."""
    lines = log.splitlines()
    telling = [line for line in lines if TELLING.search(line) and STEP_FAILED not in line]
    said = [*summary.splitlines(), *notes.splitlines(), *(telling or lines[-5:])]
    gist = sorted({" ".join(INCIDENTAL.sub("#", line).split()) for line in said} - {""})
    return sha256("\n".join(gist).encode()).hexdigest()[:16]
