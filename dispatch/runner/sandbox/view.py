"""Which of the Machine's files a sandbox shows. All else is absent, not merely unreadable."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

INSIDE = Path(__file__).resolve().parents[1] / "inside"
PYTHON = (Path(sys.base_prefix) / "bin" / "python{}.{}".format(*sys.version_info)).resolve()
SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /sys/devices/system/cpu"
MACOS = """/System /Library/Apple /Library/Developer /Library/Frameworks /Applications/Xcode.app
    /opt/homebrew/bin /opt/homebrew/opt /opt/homebrew/lib /opt/homebrew/Cellar /var/select /var/db/timezone"""
# By name, because /etc also holds keys and service files, which a server run as root can read.
ETC = """alternatives ld.so.cache ld.so.conf ld.so.conf.d hosts host.conf resolv.conf nsswitch.conf gai.conf
    localtime timezone locale.alias services protocols mime.types os-release debian_version terminfo fonts
    ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates crypto-policies pki/ca-trust pki/tls/certs
    pki/tls/cert.pem pki/tls/openssl.cnf pki/java python3* perl php R java* maven/m2.conf maven/logging"""
PRIVATE = ("/proc", "/dev", "/run", "/tmp", "/var/tmp", "/root", "/home", "/Users")
"""Never shown whole, as they hold processes, sockets and people's files."""


@dataclass(frozen=True)
class Placed:
    """A writable folder that is shown at another path than its own. Linux only."""

    folder: Path
    at: Path
    lower: Path | None = None
    """Makes it an overlay: this folder's files show through, and are never changed."""
    work: Path | None = None
    """The overlay's own working folder."""


@dataclass(frozen=True)
class FileView:
    readable: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)
    writable: tuple[Path, ...] = ()
    placed: tuple[Placed, ...] = ()

    def shows(self, path: Path) -> bool:
        return _under(path, (*self.readable, *self.links))


def _under(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def _python() -> list[Path]:
    """What Hostler's own programs need to run inside."""
    prefix = Path(sys.base_prefix)
    is_shared = prefix in (Path.home(), Path.home() / ".local")
    return [INSIDE, PYTHON, prefix / "lib" if is_shared else prefix]


@cache
def _system() -> tuple[Path, ...]:
    folders = SYSTEM.split() + (MACOS.split() if sys.platform == "darwin" else [])
    etc = (path for pattern in ETC.split() for path in Path("/etc").glob(pattern))
    return (*map(Path, folders), *etc, *_python())


def _carve(view: FileView, path: Path, hidden: Collection[Path], holders: Collection[Path]) -> None:
    """Show a path, or if it is among the `holders` of something hidden, each of its other entries.

    A mask laid over a hidden file would fall off when the file is replaced, as an edited config is.
    """
    if path in hidden:
        return
    if path.is_symlink():
        view.links[path] = path.readlink()
    elif path in holders and path.is_dir():
        for entry in path.iterdir() if os.access(path, os.R_OK | os.X_OK) else ():
            _carve(view, entry, hidden, holders)
    elif (path.is_dir() or path.is_file()) and not _under(path, view.readable):
        view.readable.append(path)


def build(
    shown: Iterable[Path], writable: Iterable[Path], hidden: Iterable[Path], placed: Iterable[Placed] = ()
) -> FileView:
    """A path named inside a hidden folder is shown; a hidden one inside a shown folder is not."""
    view = FileView(writable=tuple(writable), placed=tuple(placed))
    secrets = {Path(os.path.realpath(str(path))) for path in (*hidden, Path.home(), *PRIVATE)}
    holders = {folder for secret in secrets for folder in secret.parents}
    # As strings, since every Run waits for this and a Path is slow to make. A folder sorts before its files.
    real = {os.path.abspath(path): os.path.realpath(path) for path in (*_system(), *shown)}  # noqa: PTH100
    for path in sorted(set(real.values())):
        _carve(view, Path(path), secrets, holders)
    for name, path in sorted(real.items()):
        if name != path and Path(path).exists() and not view.shows(Path(name)):
            view.links[Path(name)] = Path(path)
    return view


def search_path(view: FileView | None, mounts: Iterable[Path]) -> str:
    """PATH: the mounts' programs, then what can be seen of Hostler's own PATH."""

    def folders() -> Iterator[Path]:
        yield from (mount if mount.name == "bin" else mount / "bin" for mount in mounts)
        yield from map(Path, os.get_exec_path())
        yield from (PYTHON.parent, Path("/usr/local/bin"), Path("/usr/bin"), Path("/bin"))

    usable = (path for path in folders() if path.is_absolute() and (view is None or view.shows(path)))
    return os.pathsep.join(dict.fromkeys(str(path) for path in usable if path.is_dir()))
