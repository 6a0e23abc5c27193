"""`make demo`: a plan of three Issues becomes one pull request, with no account and no key."""

import argparse
import asyncio
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from frontier.rules.markdown import visible
from tests.model import Say, Shell, Write
from tests.scenarios.plans.stories import pulls_of
from tests.world import open_world
from tests.world.processes import HOSTLER

NOTICE = """\
GitHub and the model are stood in for: GitHub by a local server, and the model by a script that
knows the answers. Hostler, git, the sandbox, Claude Code, the project's dependencies and its tests
are the real thing.
"""
FILES = {
    "pyproject.toml": """\
[project]
name = "blog"
version = "1.0"
dependencies = ["python-slugify"]

[dependency-groups]
dev = ["pytest"]
""",
    "blog/__init__.py": "",
    "tests/test_blog.py": "import blog\n\n\ndef test_it_imports():\n    assert blog\n",
    ".gitignore": "__pycache__/\n*.egg-info/\n",
}
# Each child's title, its module, the module's code, and what its test asserts.
CHILDREN = [
    (
        "Give each post a slug",
        "slug",
        "from slugify import slugify\n\n\ndef slug(title):\n    return slugify(title)\n",
        'slug("Héllo, World!") == "hello-world"',
    ),
    (
        "Give each post an address",
        "address",
        'from blog.slug import slug\n\n\ndef address(title):\n    return f"/posts/{slug(title)}"\n',
        'address("Tea?") == "/posts/tea"',
    ),
    (
        "Name each post's file",
        "filename",
        'from blog.slug import slug\n\n\ndef filename(title):\n    return f"{slug(title)}.md"\n',
        'filename("Tea?") == "tea.md"',
    ),
]
WAY_OUT = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")
"""What the server may need to reach the package registry."""


def show(heading, text=""):
    print(f"{heading}\n{indent(text.strip(), '    ')}\n" if text else f"{heading}\n", flush=True)


async def open_plan(world):
    plan, children = await world.open_issue("Publish posts"), []
    for title, module, code, check in CHILDREN:
        child = await world.open_issue(title, f"Blocked by #{children[0].number}" if children else "")
        await plan.add_sub_issue(child)
        test = f"from blog.{module} import {module}\n\n\ndef test_{module}():\n    assert {check}\n"
        files = Write(f"blog/{module}.py", code), Write(f"tests/test_{module}.py", test)
        world.model.script(
            *files, Shell("pytest -q"), Say(f"Title: {title}\n\nWith a test."), issue=child.ref
        )
        children.append(child)
    return plan, children


async def tests_run_for(world, issue):
    prompts = await world.until(lambda: pulls_of(world, issue) and world.model.prompts_for(issue.ref))
    output = prompts[0].outputs[-1]
    assert " passed" in output, output
    assert " failed" not in output, output
    return output


async def demo(folder, program):
    show(NOTICE.strip())
    async with open_world(
        folder, {"acme/blog": FILES}, strict=False, real_time=True, harness="claude"
    ) as world:
        repo = world.repo
        # The registry may be a mirror at a private address. The agent itself needs no download.
        await world.configure(defaults={"private_downloads": True, "downloads": []})
        server = await world.spawn(
            program=program, env={key: os.environ[key] for key in WAY_OUT if key in os.environ}
        )
        await world.until(lambda: "project read" in server.log)
        show(f"1. `hostler serve` watches {repo.full_name}. Nobody has told it how to build that.")

        plan, (first, *rest) = await open_plan(world)
        await plan.comment("/dispatch together")
        steps = "\n".join(f"#{each.number} {each.title}. {each.body}" for each in (first, *rest))
        show(f'2. A writer types `/dispatch together` on the plan #{plan.number}, "{plan.title}":', steps)
        show(
            f"3. Hostler installs the dependencies. Claude Code does #{first.number} and runs the tests.",
            await tests_run_for(world, first),
        )
        show(
            "4. That is merged into the plan's branch, and the other two start on its code.",
            "\n".join([await tests_run_for(world, each) for each in rest]),
        )

        [pull] = await world.until(
            lambda: [each for each in repo.pulls if each.base == "main" and not each.draft]
        )
        assert await repo.read("blog/slug.py") is None
        show(
            f"5. All three are in, and {pull.ref} is ready for review. Nothing is on main yet.",
            visible(pull.body),
        )
        check = await world.until(
            lambda: next((each for each in pull.checks if "review" in each.title), None)
        )
        assert check.conclusion == "success", check.summary
        show(f"6. Its {check.name} Check says:", check.summary)

        await pull.merge()
        await world.until(lambda: all(each.state == "closed" for each in (plan, first, *rest)))
        show(
            "7. The writer merges it, which closes all four Issues.",
            await repo.git("log", "--oneline", "main"),
        )
        assert await server.stop() == 0, server.log


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.demo", description=__doc__)
    parser.add_argument("--hostler", type=Path, default=HOSTLER, help="the installed command to try")
    with TemporaryDirectory(prefix="hostler-demo-") as folder:
        asyncio.run(demo(Path(folder), parser.parse_args().hostler.absolute()))


if __name__ == "__main__":
    main()
