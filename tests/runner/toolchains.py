"""Node and PostgreSQL for the tests' sample projects, from the system's packages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def postgres():
    """The folder of its programs, which Debian keeps off PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def node():
    """The folder that holds `bin/node` and `bin/npm`."""
    found = shutil.which("npm") and shutil.which("node")
    return found and Path(found).resolve().parents[1]


def install():
    missing = [package for package, found in (("postgresql", postgres()), ("npm", node())) if not found]
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"The tests need {' and '.join(missing)}. Install that, then run them again.")
    apt = [*(["sudo"] if os.getuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", "--no-install-recommends", *missing], check=True)


if __name__ == "__main__":
    install()
