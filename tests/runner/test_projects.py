"""Projects with real toolchains. Their dependencies come from a web server that only `setup` can reach."""

import json
import subprocess
import sys
import zipfile

from tests.runner import toolchains
from tests.runner.yard import commit


async def test_a_python_project_with_a_dependency_and_a_database_passes_verify(yard, web):
    wheel = "doubling-1.0-py3-none-any.whl"
    with zipfile.ZipFile(yard.folder / "www" / wheel, "w") as archive:
        archive.writestr("doubling.py", "def double(n): return 2 * n\n")
        archive.writestr(
            "doubling-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: doubling\nVersion: 1.0\n"
        )
        archive.writestr("doubling-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("doubling-1.0.dist-info/RECORD", "")
    check = """import subprocess, doubling
stored = subprocess.check_output(["psql", "-At", "-c", "select n from answers"])
assert doubling.double(int(stored)) == 42
"""
    commit(yard.origin, {"check.py": check, "requirements.txt": f"http://{web()}/{wheel}\n"})
    pip = f"{sys.executable} -m pip --python .venv/bin/python install --no-index --disable-pip-version-check"

    outcome = await yard.done(
        "echo 'create table answers as select 21 as n' >schema.sql; psql -f schema.sql",
        setup=f"python3 -m venv --without-pip .venv\n{pip} -r requirements.txt",
        services=['initdb --no-sync -D "$TMPDIR/db" && pg_ctl -D "$TMPDIR/db" -o "-k $TMPDIR" start'],
        verify="psql -v ON_ERROR_STOP=1 -f schema.sql && .venv/bin/python check.py",
        env={"PGHOST": "localhost", "PGDATABASE": "postgres"},
        mounts=[toolchains.postgres().parent, sys.prefix],
    )

    assert outcome.verified
    assert await yard.changed(outcome) == {"schema.sql"}


async def test_a_node_project_with_a_dependency_passes_verify(yard, web):
    package = yard.folder / "www/package"
    package.mkdir()
    (package / "package.json").write_text(json.dumps({"name": "doubling", "version": "1.0.0"}))
    (package / "index.js").write_text("module.exports = n => 2 * n")
    subprocess.run(["tar", "czf", "doubling.tgz", "package"], cwd=package.parent, check=True)  # noqa: ASYNC221
    manifest = {
        "dependencies": {"doubling": f"http://{web()}/doubling.tgz"},
        "scripts": {"test": "node -e \"require('assert').equal(require('./answer'), 42)\""},
    }
    npmrc = "audit=false\nfund=false\nupdate-notifier=false\n"
    commit(yard.origin, {"package.json": json.dumps(manifest), ".npmrc": npmrc})

    outcome = await yard.done(
        """echo 'module.exports = require("doubling")(21)' >answer.js""",
        setup="npm install",
        verify="npm test",
        mounts=[toolchains.node()],
    )

    assert outcome.verified
    assert await yard.changed(outcome) == {"answer.js"}
