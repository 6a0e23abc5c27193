"""Draws the state diagram of docs/architecture.md from the transition: `python -m tests.task_diagram`."""

import re
from collections import defaultdict
from pathlib import Path

from dispatch.task import events
from dispatch.task.model import Phase
from dispatch.task.transition import MERGED, RULES

PAGE = Path(__file__).parent.parent / "docs" / "architecture.md"
DIAGRAM = re.compile(r"(?<=```mermaid\n).*?(?=```)", re.DOTALL)
LEFT_OUT = (events.Recovered, events.Reverted, events.ProjectReleased, events.Charged, events.Repositioned)
"""These repair or annotate a Task, and would bury its ordinary life."""


def diagram():
    arrows = defaultdict(list)
    for event, rule in RULES.items():
        for source, targets in rule.moves.items():
            for target in targets if event not in LEFT_OUT else ():
                # Any stop ends as a merge does if the pull request turns out to be merged.
                in_passing = target in MERGED and Phase.STOPPED in targets and source is not Phase.IN_PLAN
                if target != source and not in_passing:
                    arrows[source or "[*]", target or "[*]"].append(event.__name__)
    lines = (f"    {source} --> {target}: {', '.join(names)}\n" for (source, target), names in arrows.items())
    return "stateDiagram-v2\n" + "".join(sorted(lines))


def page():
    return DIAGRAM.sub(diagram(), PAGE.read_text("utf-8"), count=1)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
