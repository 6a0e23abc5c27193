"""The command line that confines a program to a View: bubblewrap on Linux, Seatbelt on macOS."""

import json
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from dispatch.runner.sandbox.view import FileView

LINUX = sys.platform == "linux"
USER = "agent"
REMEDY = (
    "Install bubblewrap and allow it user namespaces (Docker: seccomp, apparmor, systempaths unconfined)"
    if LINUX
    else "Run Hostler on Linux, or on macOS outside any other sandbox"
) + ', then restart Hostler. Or write sandbox = "none" to give agents all of Hostler\'s own access.'
SEATBELT = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write* file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
SEATBELT_ONLINE = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""


def _accounts(scratch: Path, home: Path) -> list[str]:
    """A named user who is not root, as databases demand."""
    uid, gid = os.getuid() or 1000, os.getgid() or 1000
    (scratch / "passwd").write_text(f"root:x:0:0::/:/bin/sh\n{USER}:x:{uid}:{gid}::{home}:/bin/sh\n")
    (scratch / "group").write_text(f"root:x:0:\n{USER}:x:{gid}:\n")
    files = (
        part for name in ("passwd", "group") for part in ("--ro-bind", f"{scratch}/{name}", f"/etc/{name}")
    )
    return ["--uid", str(uid), "--gid", str(gid), *files]


def bubblewrap(view: FileView, scratch: Path, home: Path, *, online: bool) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
    argv += ["--die-with-parent", "--new-session", "--as-pid-1", *(["--share-net"] if online else [])]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"]
    for path in view.readable:
        argv += ["--ro-bind-try", str(path), str(path)]
    for path in view.writable:
        argv += ["--bind", str(path), str(path)]
    for each in view.placed:
        if each.lower:
            argv += [
                "--overlay-src",
                str(each.lower),
                "--overlay",
                str(each.folder),
                str(each.work),
                str(each.at),
            ]
        else:
            argv += ["--bind", str(each.folder), str(each.at)]
    for name, target in view.links.items():
        argv += ["--symlink", str(target), str(name)]
    return [*argv, *_accounts(scratch, home), "--remount-ro", "/", "--chdir", "/", "--"]


def seatbelt(view: FileView, tmp: Path, *, online: bool) -> list[str]:
    def subpaths(paths: Iterable[Path]) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    own = subpaths((*view.writable, tmp))
    profile = (
        f"{SEATBELT}{SEATBELT_ONLINE if online else ''}"
        f"(allow file-read* file-map-executable {subpaths(view.readable)})\n"
        f"(allow file-read* file-write* file-map-executable network-bind network-outbound {own})\n"
    )
    return ["/usr/bin/sandbox-exec", "-p", profile]
