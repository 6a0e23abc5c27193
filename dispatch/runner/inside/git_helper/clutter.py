"""Tells work from clutter: dependency folders, caches and build output. Paths start at the checkout."""

import os
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

CACHE_FOLDERS = """node_modules bower_components .pnpm-store .venv __pycache__ __pypackages__ *.egg-info .eggs
    .tox .nox .pytest_cache .mypy_cache .ruff_cache .hypothesis .ipynb_checkpoints htmlcov .nyc_output .cache
    .next .nuxt .svelte-kit .turbo .parcel-cache .gradle .terraform .dart_tool
    .benchmarks .codspeed""".split()  # noqa: SIM905
CACHE_FILES = """*.pyc .coverage .eslintcache .stylelintcache *.tsbuildinfo .DS_Store""".split()  # noqa: SIM905
CACHE_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
"""A folder that holds one of these is an environment or a cache, whatever it is called."""
OUTPUT_FOLDERS = re.compile(
    r"\..*|_?(build|dist|site)([-_.].*)?|out|output|target|bin|obj|coverage|vendor|deps|te?mp|logs?|public"
    r"|cmake-build.*|.*-(reports?|results|static)|reports?|docs"
)
MANIFESTS = """package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml build.gradle build.gradle.kts
    Makefile CMakeLists.txt Gemfile composer.json mix.exs""".split()  # noqa: SIM905
SOURCE = re.compile(
    r".*\.(py|pyi|pyx|[cm]?[jt]sx?|vue|svelte|astro|go|rs|java|kts?|scala|swift|c|cc|cpp|cxx|h|hpp|cs|fs|rb|php"
    r"|exs?|erl|hs|ml|clj|dart|lua|pl|r|jl|zig|sh|bash|ps1|sql|proto|graphql|tf|css|scss|less|jinja2?|j2)",
    re.IGNORECASE,
)
GENERATED_NAME = re.compile(
    r".*(\.min\.\w+|\.d\.[cm]?ts|_pb2(_grpc)?\.pyi?|\.pb\.\w+|generated.*|\b_version\.py)"
)
GENERATED_TEXT = re.compile(
    rb"(?i)generated (by|from|with)|auto-?generated|@generated|do not edit|sourceMappingURL"
)
COMPILED_FROM = {".js": (".ts", ".tsx", ".jsx"), ".css": (".scss", ".less"), ".c": (".pyx",)}
REWRITTEN_BY_TOOLS = re.compile(r".*(\.log|\.pid|\.out|[-.]lock(\.\w+)?|go\.sum)")
CREDENTIALS = re.compile(
    r"\.env(\..*)?|.*\.(env|pem|key)|\.(npm|yarn|net|pypi)rc(\.yml)?|.*(secret|credential).*"
)
TEMPLATE_SUFFIXES = (".example", ".sample", ".template")
EVERY_DOTFILE = re.compile(r"(\*\*)?/?\.\*/?")
"""A pattern of `.gitignore` such as `.*`."""
MANY_FILES = 100
"""No agent writes this many new files in one folder by hand."""


def is_cache_name(name: str, *, folder: bool) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in (CACHE_FOLDERS if folder else CACHE_FILES))


def is_cache(path: str) -> bool:
    """Whether an untracked path is a dependency folder or a cache, or a link to one."""
    file = Path(path)
    if path.endswith("/") and any(os.path.lexists(file / sign) for sign in CACHE_SIGNS):
        return True
    return is_cache_name(file.name, folder=path.endswith("/") or file.is_symlink())


def is_output(folder: str) -> bool:
    """Whether a folder is where builds write. Inside the sources, `build` is a package like any other."""
    path = Path(folder)
    if not OUTPUT_FOLDERS.fullmatch(path.name):
        return False
    beside_a_manifest = any((path.parent / name).exists() for name in MANIFESTS)
    return path.name[0] in "._" or path.parent == Path() or beside_a_manifest


def is_source(path: str, tracked_names: Collection[str]) -> bool:
    """Whether an ignored file reads as code that someone wrote."""
    file = Path(path)
    return bool(SOURCE.fullmatch(file.name)) and file.is_file() and not is_generated(file, tracked_names)


def is_built_code(path: str, tracked_names: Collection[str]) -> bool:
    return bool(SOURCE.fullmatch(Path(path).name)) and not is_source(path, tracked_names)


def is_generated(file: Path, tracked_names: Collection[str] = ()) -> bool:
    origins = [file.with_suffix(suffix) for suffix in COMPILED_FROM.get(file.suffix, ())]
    is_compiled = any(origin.name in tracked_names or origin.exists() for origin in origins)
    return is_compiled or bool(GENERATED_NAME.fullmatch(str(file)) or GENERATED_TEXT.search(_start_of(file)))


def is_editable(path: str) -> bool:
    """Whether a change to a file that `setup` made would be someone's edit, and not a tool's routine."""
    folders = Path(path).parents[:-1]
    return not any(is_output(str(each)) or is_cache(f"{each}/") for each in folders) and _is_own_text(path)


def is_handwritten(path: str) -> bool:
    """Whether a new file reads as settings, prose or data that someone wrote for others to see."""
    file = Path(path)
    if not may_be_shown(path):
        return False
    folders = (each for each in file.parents[:-1] if not each.name.startswith("."))
    return not any(is_output(str(each)) for each in folders) and _is_own_text(path)


def type_of(path: str) -> str:
    return Path(path).suffix or Path(path).name


def _is_own_text(path: str) -> bool:
    """Whether a file is text, and no tool's."""
    file = Path(path)
    if REWRITTEN_BY_TOOLS.fullmatch(file.name) or is_cache(path):
        return False
    return file.is_file() and b"\0" not in _start_of(file) and not is_generated(file)


def holds_credentials(path: str) -> bool:
    return bool(CREDENTIALS.fullmatch(Path(path).name))


def may_be_shown(path: str) -> bool:
    """False for a file of credentials, but not for its template or for code that handles them."""
    file = Path(path)
    return (
        not holds_credentials(path) or file.suffix in TEMPLATE_SUFFIXES or bool(SOURCE.fullmatch(file.name))
    )


def children(folder: str) -> list[str]:
    """A folder's files, links and folders, the last ending in a slash. `.git` and pipes are omitted."""
    with os.scandir(folder) as entries:
        return sorted(
            f"{folder}{entry.name}{'/' * entry.is_dir(follow_symlinks=False)}"
            for entry in entries
            if entry.name != ".git" and (entry.is_symlink() or entry.is_file() or entry.is_dir())
        )


def files_in(path: str, *, caches: bool = False) -> Iterator[str]:
    if not caches and is_cache(path):
        return
    if not path.endswith("/"):
        yield path
        return
    for child in children(path):
        yield from files_in(child, caches=caches)


def is_under(path: str, places: Collection[str]) -> bool:
    """Whether the path is one of `places`, or lies in one. Folders among them end in a slash."""
    return path in places or any(path[: slash.end()] in places for slash in re.finditer("/", path))


def _start_of(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(2000)
