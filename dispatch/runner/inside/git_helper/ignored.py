"""Tells whether a new file that git ignores, and that is no code, may be meant for delivery."""

import re
from pathlib import Path

from . import clutter

TESTS = re.compile(r"_*(tests?|testing|specs?|e2e)_*")
FIXTURES = re.compile(r"_*(fixtures?|test[-_]?(data|files)|samples?|snapshots?|golden|cassettes)_*")
DATA = re.compile(r".+\.([ct]sv|json[lc5]?|ndjson|geojson|ya?ml|toml|ini|cfg|conf|xml|txt|md|rst|pot?)")
ASSETS = re.compile(r".+\.(png|jpe?g|gif|svg|ico|webp|woff2?|ttf|wav|mp[34]|parquet|xlsx?|npy|html)")
SAMPLES = re.compile(r".+\.(log|dat|pdf|zip|gz|patch|diff)")
"""Among tests these are inputs, and anywhere else output."""
BUILT = re.compile(r".+\.(o|a|so|dylib|dll|exe|class|mo|map|pid|sw[op]|tmp|bak|orig|actual|received\..*)")
REPORTS = re.compile(
    r"(coverage|lcov|clover|cobertura|junit|nosetests|npm-debug|yarn-error)([-_.].*)?\.(json|xml|html|log)"
    r"|test-.*\.xml|.+[-.]lock\.\w+"
)
OUTPUT_AT_THE_ROOT = re.compile(r"(.+[-_.])?(report|results?|stats|cache|out|output|coverage|debug)\.\w+")
PUBLISHED = ("docs", "public")
"""Builds write to folders of these names in some repositories, and people in others."""


def may_be_meant(path: str, pattern: str) -> bool:
    """`pattern` is the line of `.gitignore` that hides it."""
    file = Path(path)
    name, folders = file.name.lower(), [each.lower() for each in file.parent.parts]
    is_by_type = "*." in pattern.rpartition("/")[2]
    if not file.is_file() or BUILT.fullmatch(name) or _is_in_output(file, is_by_type=is_by_type):
        return False
    is_for_tests = any(map(TESTS.fullmatch, folders))
    if any(map(FIXTURES.fullmatch, folders)) or (is_for_tests and "data" in folders):
        return True
    # Whoever wrote a rule for this very name knew what makes the file.
    is_named = pattern.rpartition("/")[2] == file.name
    if is_named or is_report(path) or clutter.holds_credentials(path) or name.startswith("."):
        return False
    if DATA.fullmatch(name):
        return not clutter.is_generated(file)
    if ASSETS.fullmatch(name):
        return is_by_type and bool(folders)
    return is_for_tests and bool(SAMPLES.fullmatch(name))


def is_report(path: str) -> bool:
    """Whether its name is one that tools give to what they write."""
    name = Path(path).name.lower()
    return bool(REPORTS.fullmatch(name) or ("/" not in path and OUTPUT_AT_THE_ROOT.fullmatch(name)))


def _is_in_output(file: Path, *, is_by_type: bool) -> bool:
    """A rule for a type says nothing of the folder. Any other shows that an `out` or a `tmp` is just that."""
    folders = file.parents[:-1]
    if is_by_type:
        return any(clutter.is_output(str(each)) for each in folders if each.name not in PUBLISHED)
    return any(clutter.OUTPUT_FOLDERS.fullmatch(each.name) for each in folders)
