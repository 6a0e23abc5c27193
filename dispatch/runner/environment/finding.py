"""Finds a repository's `setup` and `verify` from its manifests and lockfiles. Pure."""

import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from dispatch.runner.environment import node, python
from dispatch.runner.environment.toolchains import HOME, Folder, Toolchain, hosts_after

NOT_THE_PRODUCT = frozenset(
    """bench benches benchmark benchmarks ci contrib demo demos doc docs documentation e2e example examples
    fixtures fuzz hack node_modules playground requirements sample samples script scripts site template
    templates test testdata tests third_party tools vendor website""".split()  # noqa: SIM905
)
"""Folders whose manifests are passed over."""
MOST_FOLDERS = 4


def _go(folder: Folder) -> Toolchain | None:
    if not folder.has("go.mod", "go.work"):
        return None
    modules = "$(go list -m -f '{{.Dir}}/...')" if folder.has("go.work") else "./..."
    return Toolchain(
        setup=("go mod download",),
        verify=f"go test {modules}",
        programs=("go",),
        path=(f"{HOME}/go/bin",),
        registries='go env GOPROXY; echo "https://$(go env GOSUMDB)"',
    )


def _cargo(folder: Folder) -> Toolchain | None:
    if not folder.has("Cargo.toml"):
        return None
    return Toolchain(
        setup=("cargo fetch",),
        verify="cargo test --workspace",
        programs=("cargo",),
        # A `registry+` address only names the registry, and nothing is fetched from it.
        hosts=hosts_after(r'source = (?!"registry\+)', folder.text("Cargo.lock")),
    )


ECOSYSTEMS: tuple[tuple[Callable[[Folder], Toolchain | None], tuple[str, ...]], ...] = (
    (python.find, python.FILES),
    (node.find, node.FILES),
    (_go, ("go.mod", "go.sum", "go.work", "go.work.sum")),
    (_cargo, ("Cargo.toml", "Cargo.lock", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml")),
)
"""Each finder, with the patterns of its dependency files, which count at any depth."""
DEPENDENCY_FILES = tuple(pattern for _, patterns in ECOSYSTEMS for pattern in patterns)


@dataclass(frozen=True)
class FoundCommands:
    toolchains: tuple[tuple[str, Toolchain], ...] = ()
    """Each with its folder, which is empty for the root."""
    files: frozenset[str] = frozenset()
    """The dependency files of the ecosystems that were found."""

    @property
    def verify(self) -> tuple[str, ...]:
        return tuple(within(name, each.verify) for name, each in self.toolchains if each.verify)

    @property
    def hosts(self) -> frozenset[str]:
        return frozenset(host for _, each in self.toolchains for host in each.hosts)


def within(folder: str, *commands: str) -> str:
    """The commands as one script. A subshell keeps `cd` from the lines after it."""
    if not folder:
        return "\n".join(commands)
    return f"(cd {shlex.quote(f'./{folder}')}; {'; '.join(commands)})"


def matches(path: str, patterns: Collection[str]) -> bool:
    parts = path.split("/")
    return any(fnmatchcase("/".join(parts[-1 - each.count("/") :]), each) for each in patterns)


def find(texts: Mapping[str, str], tested: Collection[str]) -> FoundCommands:
    """`tested` is the top-level folders that hold Python tests, with "" if there are any at all.

    It also has those of `python.LONE_TESTS` that exist.

    An ecosystem is set up at the root, or if it has nothing there, in the top-level folders that have it.
    """
    lone_tests = tuple(name for name in python.LONE_TESTS if name in tested)
    root, below = Folder("", texts, "" in tested, lone_tests), list(_folders(texts, tested))
    toolchains: list[tuple[str, Toolchain]] = []
    files: set[str] = set()
    for finder, patterns in ECOSYSTEMS:
        at_root = finder(root)
        nested = [(folder.name, each) for folder in below if (each := finder(folder))][:MOST_FOLDERS]
        # Loose tests at the root do not outrank the manifest in the folder that they belong to.
        is_bare = at_root is not None and not any(matches(p, patterns) for p in texts if "/" not in p)
        found = [("", at_root)] if at_root and not (is_bare and nested) else nested
        toolchains += found
        files.update(path for path in texts if found and matches(path, patterns))
    return FoundCommands(tuple(toolchains), frozenset(files))


def _folders(texts: Mapping[str, str], tested: Collection[str]) -> Iterator[Folder]:
    held: dict[str, dict[str, str]] = {}
    for path, text in sorted(texts.items()):
        name, _, rest = path.partition("/")
        if rest and name.lower() not in NOT_THE_PRODUCT and name[0].isalnum() and ":" not in name:
            held.setdefault(name, {})[rest] = text
    return (Folder(name, own, name in tested) for name, own in held.items())
