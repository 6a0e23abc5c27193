"""Finds `setup` and `verify` for uv, Poetry and pip. All three get a `.venv`, which uv makes."""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from dispatch.runner.environment.python_tools import FOR_DEVELOPMENT, DevelopmentTools, section
from dispatch.runner.environment.toolchains import HOME, Folder, Toolchain, among, hosts_after, table

FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "tox.toml",
    "manage.py",
    "uv.lock",
    "uv.toml",
    "poetry.lock",
    "poetry.toml",
    ".python-version",
    "*requirements*.txt",
    "*constraints*.txt",
    "requirements/*.txt",
)
TESTS = ("test_*.py", "*_test.py", "tests.py", "conftest.py")
LONE_TESTS = ("test.py", "tests.py")
"""Files at the root that hold all of a small project's tests, and that pytest must be told of."""
FOR_RUNNING = frozenset({"", "base", "common", "main"})
BESIDE_THE_TESTS = ("tests/requirements.txt", "test/requirements.txt")
NEW_VENV = "[ -d .venv ] || uv venv --seed"
PIP = "uv pip install"
KEEPING_THE_LOCK = "cp uv.lock ~/uv.lock; trap 'mv ~/uv.lock uv.lock' EXIT"
"""`uv sync` rewrites an outdated lockfile, which would then go into every pull request."""


def find(folder: Folder) -> Toolchain | None:
    pyproject = folder.data("pyproject.toml")
    if folder.has("uv.lock") and folder.has("pyproject.toml"):
        setup = _uv(folder)
    elif folder.has("poetry.lock") or table(pyproject, "tool", "poetry", "dependencies"):
        setup = _poetry(pyproject)
    elif installs := list(_pip(folder, pyproject)):
        setup = [NEW_VENV, *installs]
    elif folder.has_python_tests and not folder.name and not folder.has(*OTHER_MANIFESTS):
        setup = [NEW_VENV]
    else:
        return None
    own = "\n".join(text for path, text in folder.texts.items() if _is_own(path))
    verify = None
    if folder.has("manage.py") and "pytest" not in own:
        verify = "python manage.py test"
    elif folder.has_python_tests or folder.lone_tests:
        # It runs unittest's tests too, and many projects leave it to their CI to install it.
        verify = " ".join(("python -m pytest", *(() if folder.has_python_tests else folder.lone_tests)))
        setup.append(f"[ -x .venv/bin/pytest ] || {PIP} pytest")
    return Toolchain(
        setup=tuple(setup),
        verify=verify,
        path=(folder.place(".venv/bin"), f"{HOME}/.local/bin"),
        # The cache is on another mount, where no hard link reaches.
        variables={"UV_LINK_MODE": "copy", "POETRY_VIRTUALENVS_IN_PROJECT": "true"},
        hosts=hosts_after(r"\b(?:registry|url|git) = ", folder.text("uv.lock") + folder.text("poetry.lock"))
        | hosts_after(r"(?:index-url|find-links)[ =]+", own),
    )


OTHER_MANIFESTS = ("package.json", "go.mod", "Cargo.toml")


def _is_own(path: str) -> bool:
    return path.removeprefix("requirements/").count("/") == 0 and not path.endswith((".json", ".yaml"))


def _options(option: str, names: list[str]) -> str:
    return "".join(f" {option} {shlex.quote(name)}" for name in names)


def _chosen(declared: Iterable[str], asked_for: Iterable[str]) -> list[str]:
    return among(declared, {*FOR_DEVELOPMENT, *(name.lower().replace("_", "-") for name in asked_for)})


def _extras(pyproject: dict[str, Any], asked_for: Iterable[str] = ()) -> list[str]:
    return _chosen(table(pyproject, "project", "optional-dependencies"), asked_for)


def _groups(pyproject: dict[str, Any], asked_for: Iterable[str] = ()) -> list[str]:
    return _chosen(table(pyproject, "dependency-groups"), asked_for)


def _uv(folder: Folder) -> list[str]:
    root = folder.data("pyproject.toml")
    members = table(root, "tool", "uv", "workspace").get("members")
    patterns = [_glob(str(member)) for member in members] if isinstance(members, list) else []
    manifests = [root] + [
        folder.data(path)
        for path in folder.named("pyproject.toml")
        if any(pattern.fullmatch(path.removesuffix("/pyproject.toml")) for pattern in patterns)
    ]
    tools = DevelopmentTools(folder)
    extras = sorted({name for manifest in manifests for name in _extras(manifest, tools.extras())})
    groups = sorted({name for manifest in manifests for name in _groups(manifest, tools.groups())})
    chosen = (
        f"{' --all-packages' if patterns else ''}{_options('--extra', extras)}{_options('--group', groups)}"
    )
    lock = folder.text("uv.lock")
    if lock and any(_is_ahead_of(lock, manifest, tools) for manifest in manifests):
        return [f"({KEEPING_THE_LOCK}; uv sync{chosen})"]
    return [f"uv sync --frozen{chosen}"]


def _is_ahead_of(lock: str, pyproject: dict[str, Any], tools: DevelopmentTools) -> bool:
    """Whether the lockfile lacks a package, an extra or a group that is to be installed."""
    extras, groups = _extras(pyproject, tools.extras()), _groups(pyproject, tools.groups())
    lists = [
        table(pyproject, "project").get("dependencies"),
        *(table(pyproject, "project", "optional-dependencies")[name] for name in extras),
        *(table(pyproject, "dependency-groups")[name] for name in groups),
    ]
    requirements = (each for listed in lists if isinstance(listed, list) for each in listed)
    packages = (re.match(r"\s*([\w.-]+)", each) for each in requirements if isinstance(each, str))
    signs = [
        *(f'name = "{_normalised(found[1])}"' for found in packages if found),
        *(f"extra == '{_normalised(name)}'" for name in extras),
        *(f"\n{_normalised(name)} = [" for name in groups),
    ]
    return not all(sign in lock for sign in signs)


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _glob(pattern: str) -> re.Pattern[str]:
    return re.compile("[^/]*".join(map(re.escape, re.split(r"\*+", pattern.strip("./"), maxsplit=3))))


def _poetry(pyproject: dict[str, Any]) -> list[str]:
    poetry = table(pyproject, "tool", "poetry")
    groups = among(table(poetry, "group"), FOR_DEVELOPMENT)
    extras = _extras(pyproject) or among(table(poetry, "extras"), FOR_DEVELOPMENT)
    return [
        "uv tool install poetry",
        NEW_VENV,
        f"poetry install --no-interaction{_options('--with', groups)}{_options('--extras', extras)}",
    ]


def _pip(folder: Folder, pyproject: dict[str, Any]) -> Iterator[str]:
    """One command for each file, since files that were pinned apart may not resolve together."""
    purposes = {path: _purpose(path) for path in folder.texts if _is_own(path) and "requirements" in path}
    tools = DevelopmentTools(folder)
    files = [
        *(
            path
            for uses in (FOR_RUNNING, FOR_DEVELOPMENT)
            for path in sorted(purposes)
            if purposes[path] in uses
        ),
        *filter(folder.has, BESIDE_THE_TESTS),
        *tools.requirement_files(),
    ]
    yield from (f"{PIP} -r {shlex.quote(path)}" for path in dict.fromkeys(files))
    in_setup = re.findall(
        r"""(?m)["']([\w-]+)["'] ?:|^([\w-]+) ?=""", folder.text("setup.py") + _cfg_extras(folder)
    )
    declared = table(pyproject, "project", "optional-dependencies") or {a or b for a, b in in_setup}
    extras = _chosen(declared, tools.extras())
    editable = f"{PIP} -e {shlex.quote('.[' + ','.join(extras) + ']' if extras else '.')}"
    if folder.has("setup.py") or "build-system" in pyproject:
        yield editable
    elif "project" in pyproject:
        # An application's layout often cannot be built as a package.
        yield f"{editable} || {PIP} -r pyproject.toml{_options('--extra', extras)}"
    if groups := _groups(pyproject, tools.groups()):
        yield PIP + _options("--group", groups)
    if listed := tools.packages():
        yield f"{PIP} -- {shlex.join(listed)}"


def _purpose(path: str) -> str:
    """What a requirements file is for: "dev" for `requirements-dev.txt` and for `requirements/dev.txt`."""
    return path.removesuffix(".txt").replace("requirements", "").strip("-_./").lower()


def _cfg_extras(folder: Folder) -> str:
    return "".join(f"\n{name}=" for name in section(folder.text("setup.cfg"), "options.extras_require"))
