"""Which `setup` and `verify` are found from a repository's files."""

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
