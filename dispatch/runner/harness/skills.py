"""Lists the base's skills in the instructions, for programs that would otherwise load the checkout's."""

import re

import yaml

from dispatch.runner.harness.agent_files import AgentFiles

FOLDERS = (".agents/skills", ".codex/skills", ".opencode/skills", ".claude/skills")
FRONT_MATTER = re.compile(r"---\s*?\n(.*?)\n---", re.DOTALL)
MAX_FRONT_MATTER = 8_192
MAX_DESCRIPTION = 1_024
MOST_SKILLS = 100
PREAMBLE = """\
# Skills

The repository has these skills. When one is named, or fits what you are doing, read its file and follow it. \
Paths in a skill start from that file's folder."""


def described(markdown: bytes) -> tuple[str, str]:
    """A skill's name and description, each empty if it has none."""
    found = FRONT_MATTER.match(markdown[:MAX_FRONT_MATTER].decode("utf-8-sig", errors="replace"))
    text = found[1] if found else ""
    try:
        fields = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        # The programs forgive a colon in a description, which YAML does not.
        fields = dict(re.findall(r"^(\w+):(.*)", text, re.MULTILINE))
    values = [fields.get(key) if isinstance(fields, dict) else None for key in ("name", "description")]
    name, description = (" ".join(each.split()) if isinstance(each, str) else "" for each in values)
    return name, description[:MAX_DESCRIPTION]


def guidance(files: AgentFiles) -> str:
    """The instructions, and after them the skills, which are copied to where the agent can read them."""
    contents = {path: data for path, data in files.contents.items() if path.startswith(FOLDERS)}
    copy = files.write("skills", contents)
    lines: dict[str, str] = {}
    for folder in FOLDERS:
        for path in [path for path in files.beneath(folder) if path.endswith("/SKILL.md")][:MOST_SKILLS]:
            name, description = described(contents[f"{folder}/{path}"])
            name = name or path.split("/")[-2]
            lines.setdefault(name, f"- {name}: {description} (file: {copy}/{folder}/{path})")
    listing = [PREAMBLE, "\n".join(lines.values())] if lines else []
    return "\n\n".join(filter(None, [files.instructions, *listing]))
