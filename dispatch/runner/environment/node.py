"""Finds `setup` and `verify` for npm, pnpm and Yarn."""

import re

from dispatch.runner.environment.toolchains import HOME, Folder, Toolchain, hosts_after, table

FILES = (
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    ".npmrc",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    ".pnpmfile.cjs",
    "yarn.lock",
    ".yarnrc",
    ".yarnrc.yml",
    "patches/*.patch",
)
LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
PNPM_FOR_LOCKFILE = {"5": "7", "6": "8"}
PNPM = "10"
INSTALL_TOOL = "npm install --global --prefix ~/.local --prefer-offline"
STORE = "~/.local/share/pnpm/store"
VARIABLES = {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_update_notifier": "false"}


def find(folder: Folder) -> Toolchain | None:
    if not folder.has("package.json"):
        return None
    manifest = folder.data("package.json")
    pinned = re.match(r"(npm|pnpm|yarn)@(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)", str(manifest.get("packageManager")))
    by_lockfile = next((manager for name, manager in LOCKFILES.items() if folder.has(name)), "npm")
    manager, version = pinned.groups() if pinned else (by_lockfile, None)
    setup, registries, test_members = {"npm": _npm, "pnpm": _pnpm, "yarn": _yarn}[manager](folder, version)
    is_workspace = "workspaces" in manifest or folder.has("pnpm-workspace.yaml")
    verify = None
    if _has_tests(folder, "package.json"):
        verify = f"{manager} test"
    elif is_workspace and any(_has_tests(folder, path) for path in folder.named("package.json")):
        verify = test_members
    return Toolchain(
        setup=setup,
        verify=verify,
        programs=("node", "npm"),
        path=(folder.place("node_modules/.bin"), f"{HOME}/.local/bin"),
        variables=VARIABLES,
        hosts=hosts_after(
            r"""(?:resolved"?:?|tarball:|[rR]egistry(?:Server)? ?[=:]?) ?""",
            "\n".join(map(folder.text, (*LOCKFILES, ".npmrc", ".yarnrc", ".yarnrc.yml"))),
        ),
        registries=registries,
    )


def _has_tests(folder: Folder, manifest: str) -> bool:
    script = table(folder.data(manifest), "scripts").get("test")
    return bool(script) and "no test specified" not in str(script)  # what `npm init` writes


Commands = tuple[tuple[str, ...], str, str]
"""`setup`, the command that prints the registry, and the one that tests each member of a workspace."""


def _npm(folder: Folder, version: str | None) -> Commands:
    # It follows the lockfile as `npm ci` does, but keeps what is installed already.
    setup = ("npm install --no-save --include=dev",)
    return setup, "npm config get registry", "npm test --workspaces --if-present"


def _pnpm(folder: Folder, version: str | None) -> Commands:
    locked = re.match(r"lockfileVersion: \W?(\d+)", folder.text("pnpm-lock.yaml"))
    version = version or PNPM_FOR_LOCKFILE.get(locked[1] if locked else "", PNPM)
    setup = (
        f"{INSTALL_TOOL} pnpm@{version}",
        # Left to itself, pnpm puts its store in the checkout, which is on another mount than the home.
        f"pnpm config set --global store-dir {STORE}",
        f"pnpm install {'--frozen-lockfile' if folder.has('pnpm-lock.yaml') else '--no-lockfile'}",
    )
    return setup, "pnpm config get registry", "pnpm --recursive --if-present test"


def _yarn(folder: Folder, version: str | None) -> Commands:
    locked = folder.has("yarn.lock")
    is_modern = "\n__metadata:" in folder.text("yarn.lock") or folder.has(".yarnrc.yml")
    version = version or ("4" if is_modern else "1")
    if version.split(".")[0] in ("0", "1"):
        setup = (
            f"{INSTALL_TOOL} yarn@{version}",
            f"yarn install {'--frozen-lockfile' if locked else '--no-lockfile'} --production=false",
        )
        return setup, "yarn config get registry", "yarn workspaces run test"
    # Yarn 1 hands over to a release that the repository holds.
    package = "yarn@1" if "yarnPath:" in folder.text(".yarnrc.yml") else f"@yarnpkg/cli-dist@{version}"
    setup = (f"{INSTALL_TOOL} {package}", f"yarn install {'--immutable' if locked else '--no-immutable'}")
    return setup, "yarn config get npmRegistryServer", "yarn workspaces foreach --all run test"
