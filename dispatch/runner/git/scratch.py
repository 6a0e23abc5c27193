"""Finds new files that look like an agent's leftovers: backups, logs, reports, archives, keys and notes."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from dispatch.runner.git.commits import ABSENT, differences
from dispatch.runner.git.mirror import GitMirror

MOST_LEFTOVERS = 100
ANYWHERE = re.compile(
    r".+(\.(orig|rej|bak|backup|old|sw[op]|tmp|log|pid)|~)|nohup\.out|core\.\d+|\.env(\.(.+\.)?local)?"
)
AT_THE_ROOT = re.compile(
    r".+\.(tgz|tar|tar\.gz|zip|whl|patch|diff|out)"
    r"|(te?mp|scratch|repro|reproduce)([-_.\d].*)?"
    r"|debug[-_].+|debug\.(py|[cm]?[jt]s|sh)"
    r"|(try|quick)[-_].+\.(py|[cm]?[jt]s|sh)|(test|check|verify)[-_](fix|issue)([-_\d].*)?\.\w+"
    r"|((implementation|fix|changes?|task|work)[-_])?(summary|notes|plan)\.(md|txt)"
    r"|(junit|coverage|(test[-_])?(report|results))\.(xml|json)|lcov\.info"
    r"|(pr[-_](body|description)|commit[-_](msg|message)|(.+[-_])?(out|output))\.(md|txt)"
)
"""In a folder, such a name is likely to be a patch of a dependency, a module or a page."""
TEST_DATA = re.compile(r"_*(fixtures?|test[-_]?data|samples?|examples?|snapshots?)_*")


def looks_like_scratch(path: str) -> bool:
    *folders, name = PurePosixPath(path.lower()).parts
    if not folders and AT_THE_ROOT.fullmatch(name):
        return True
    return bool(ANYWHERE.fullmatch(name)) and not any(map(TEST_DATA.fullmatch, folders))


async def scratch_files(mirror: GitMirror, head: str, parents: Sequence[str]) -> list[str]:
    """Those that none of the commit's parents has."""
    undoing = [await differences(mirror, head, parent) for parent in parents]
    new = set.intersection(*({each.path for each in entries if each.mode == ABSENT} for entries in undoing))
    return sorted(filter(looks_like_scratch, new))
