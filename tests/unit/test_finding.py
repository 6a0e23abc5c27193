"""Which `setup` and `verify` are found from a repository's files."""

import os
import shlex
import subprocess

import pytest

from dispatch.runner.environment.finding import find, within

TESTED = '{"scripts": {"test": "vitest"}}'
PACKAGE = '[project]\nname = "a"\n[project.optional-dependencies]\nTest = []\ngpu = []\n[build-system]\n'


@pytest.mark.parametrize(
    ("files", "tested", "installs", "verify"),
    [
        ({"package.json": TESTED}, (), "npm install --no-save --include=dev", "npm test"),
        ({"package.json": TESTED, "pnpm-lock.yaml": "lockfileVersion: '6.0'"}, (), "pnpm@8", "pnpm test"),
        ({"package.json": TESTED, "yarn.lock": ""}, (), "yarn install --frozen-lockfile", "yarn test"),
        ({"package.json": TESTED, "yarn.lock": "\n__metadata:"}, (), "yarn install --immutable", "yarn test"),
        (
            {"package.json": '{"workspaces": ["p/*"]}', "p/a/package.json": TESTED},
            (),
            "npm install",
            "npm test --workspaces --if-present",
        ),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, (), "npm install", ""),
        ({"package.json": "not JSON"}, (), "npm install", ""),
        ({"web/package.json": TESTED, "docs/package.json": TESTED}, (), "cd ./web", "(cd ./web; npm test)"),
        (
            {"pyproject.toml": PACKAGE, "uv.lock": ""},
            ("",),
            "uv sync --frozen --extra Test\n",
            "python -m pytest",
        ),
        ({"pyproject.toml": "", "poetry.lock": ""}, ("",), "poetry install", "python -m pytest"),
        ({"pyproject.toml": PACKAGE}, (), "uv pip install -e '.[Test]'", ""),
        ({"setup.py": ""}, ("tests.py",), "uv pip install -e .", "python -m pytest tests.py"),
        (
            {"requirements/dev.txt": "", "manage.py": ""},
            ("",),
            "-r requirements/dev.txt",
            "python manage.py test",
        ),
        ({"go.mod": ""}, (), "go mod download", "go test ./..."),
        ({"Cargo.toml": ""}, (), "cargo fetch", "cargo test --workspace"),
    ],
)
def test_what_is_found(files, tested, installs, verify):
    found = find(files, tested)
    assert installs in "\n".join(within(folder, *each.setup) for folder, each in found.toolchains)
    assert "\n".join(found.verify) == verify


TOX_INI = (
    "[testenv]\nextras = gpu, absent\ndeps =\n  mock>=4\n  old: six\n  -r{toxinidir}/ci/requirements.txt\n"
)
TOX_TOML = 'extras = ["gpu"]\ndeps = ["mock>=4", "-r ci/requirements.txt", { replace = "ref" }]\n'


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": TOX_INI},
        {"pyproject.toml": f'{PACKAGE}[tool.tox]\nlegacy_tox_ini = """\n{TOX_INI}"""'},
        {"pyproject.toml": f"{PACKAGE}[tool.tox.env_run_base]\n{TOX_TOML}"},
        {"tox.toml": f"[env_run_base]\n{TOX_TOML}"},
    ],
)
def test_what_tox_would_install_is_installed_wherever_its_settings_are(files):
    [(_, toolchain)] = find({"pyproject.toml": PACKAGE, "ci/requirements.txt": ""} | files, ()).toolchains
    assert [command.removeprefix("uv pip install ") for command in toolchain.setup[1:]] == [
        "-r ci/requirements.txt",
        "-e '.[Test,gpu]'",
        "-- 'mock>=4'",
    ]


def test_pdms_development_groups_are_installed():
    groups = """test = ["mock; os_name != 'nt'", "-e file:///${PROJECT_ROOT}/a"]\ndoc = ["sphinx"]"""
    [(_, toolchain)] = find(
        {"pyproject.toml": f"{PACKAGE}[tool.pdm.dev-dependencies]\n{groups}"}, ()
    ).toolchains
    assert shlex.split(toolchain.setup[-1])[3:] == ["--", "mock; os_name != 'nt'"]


LOCKED = """
[package.metadata]
requires-dist = [{ name = "ruamel-yaml" }, { name = "pytest", marker = "extra == 'test'" }]

[package.metadata.requires-dev]
dev = [{ name = "mypy" }]
"""


@pytest.mark.parametrize(
    ("needs", "extra", "group", "is_current"),
    [
        ("Ruamel.YAML[jinja2] >= 1", "Test", "dev", True),
        ("ruamel.yaml", "gpu", "docs", True),
        ("requests", "test", "dev", False),
        ("ruamel.yaml", "dev", "dev", False),
        ("ruamel.yaml", "test", "test", False),
    ],
)
def test_an_outdated_uv_lock_is_resolved_again_and_put_back(needs, extra, group, is_current, tmp_path):
    pyproject = (
        f'[project]\ndependencies = ["{needs}"]\noptional-dependencies.{extra} = ["pytest"]\n'
        f'[dependency-groups]\n{group} = ["mypy", {{ include-group = "other" }}]\n'
    )
    [(_, toolchain)] = find({"pyproject.toml": pyproject, "uv.lock": LOCKED}, ()).toolchains
    [command] = toolchain.setup
    assert ("--frozen" in command) is is_current

    (lock := tmp_path / "checkout/uv.lock").parent.mkdir()
    lock.write_text(LOCKED)
    failing_uv = 'uv() { [ "$2" = --frozen ] || echo rewritten > uv.lock; return 3; }'
    env = {"HOME": str(tmp_path), "PATH": os.defpath}
    done = subprocess.run(["sh", "-ec", f"{failing_uv}\n{command}"], cwd=lock.parent, env=env, check=False)
    assert (done.returncode, lock.read_text()) == (3, LOCKED)
