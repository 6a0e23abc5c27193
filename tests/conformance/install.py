"""Installs the third-party ACP program that the conformance suite drives."""

from tests import npm

OPENCODE = "1.19.5"


def opencode():
    """The native program, which npm picks for this platform as an optional dependency."""
    modules = npm.install("opencode-ai", OPENCODE).parent
    builds = modules.glob("opencode-*-*/bin/opencode")
    # The plain build has the shortest name: the others are for musl or for older processors.
    return min(builds, key=lambda build: len(str(build)))


if __name__ == "__main__":
    print(opencode())
