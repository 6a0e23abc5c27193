"""`make demo`: a failing test goes from a label to a pull request, with no account and no key."""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from frontier.rules.markdown import visible
from tests.model import Say, Shell, Write
from tests.world import READY, open_world
from tests.world.processes import HOSTLER

NOTICE = """\
GitHub and the model are stood in for: GitHub by a local server, and the model by a script that
knows the fix. Hostler, git, the sandbox, Claude Code and the repository's test are the real thing.
"""
BROKEN = """\
def slug(title):
    return title.lower().replace(" ", "-")
"""
FIXED = """\
import re


def slug(title):
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
"""
TEST = """\
import unittest

from slug import slug


class SlugTest(unittest.TestCase):
    def test_punctuation_is_dropped(self):
        self.assertEqual(slug("Hello, World!"), "hello-world")
"""
FILES = {"slug.py": BROKEN, "test_slug.py": TEST, ".gitignore": "__pycache__/\n"}
VERIFY = "python3 -m unittest"
REPLY = (
    "Title: Drop punctuation from slugs\n\nA slug is now the title's letters and digits, joined by dashes."
)


def show(heading, text=""):
    print(f"{heading}\n{indent(text.strip(), '    ')}\n" if text else f"{heading}\n", flush=True)


async def prepare(world):
    await world.configure(defaults={"verify": VERIFY})
    world.model.script(Shell(VERIFY), Write("slug.py", FIXED), Shell(VERIFY), Say(REPLY))


async def demo(folder, program):
    show(NOTICE.strip())
    async with open_world(
        folder, {"acme/app": FILES}, strict=False, real_time=True, harness="claude"
    ) as world:
        await prepare(world)
        server = await world.spawn(program=program)
        show(f"1. `hostler serve` is watching acme/app, at {world.url}.")

        issue = await world.open_issue("Slugs keep their punctuation", "`test_punctuation_is_dropped` fails.")
        await issue.label(READY)
        show(f'2. A writer opens {issue.ref}, "{issue.title}", and adds {READY}.')

        await world.until(lambda: issue.labels == {"agent-in-review"} and issue.pull_request.checks)
        before, _, after = world.model.prompts[0].outputs
        assert "FAILED" in before, before
        assert after.strip().endswith("OK"), after
        show(
            "3. Claude Code, in its own sandboxed checkout, runs the test.",
            before[before.index("AssertionE") :],
        )
        show("4. It edits slug.py and runs the test again.", after)

        pull, check = issue.pull_request, issue.pull_request.checks[-1]
        assert await world.repo.read("slug.py", pull.head) == FIXED
        diff = await world.repo.git("diff", f"{pull.base}...{pull.head}")
        show(f'5. Hostler verifies the work, pushes {pull.head} and opens {pull.ref}, "{pull.title}".', diff)
        show(f"6. The {check.name} Check says: {check.title}", check.summary)
        comments = await world.until(lambda: [one for one in issue.comments if f"#{pull.number}" in one.body])
        show(
            f"7. The Issue is {', '.join(issue.labels)}, and its status comment reads:",
            visible(comments[0].body),
        )
        assert await server.stop() == 0, server.log


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.demo", description=__doc__)
    parser.add_argument("--hostler", type=Path, default=HOSTLER, help="the installed command to try")
    with TemporaryDirectory(prefix="hostler-demo-") as folder:
        asyncio.run(demo(Path(folder), parser.parse_args().hostler.absolute()))


if __name__ == "__main__":
    main()
