import stat
from pathlib import Path

import pytest

from bot.config import file
from dispatch.refusal import Refusal


def append(config, text):
    config.path.write_text(config.path.read_text() + text)


def test_a_saved_change_is_read_even_if_the_size_is_the_same(load):
    config = load("[defaults]\npacing = 1")
    for pacing in range(2, 10):
        config.path.write_text(f"{load.smallest}[defaults]\npacing = {pacing}")
        assert config.reload().defaults.pacing == pacing


def test_an_unchanged_file_is_not_opened(load, monkeypatch):
    monkeypatch.setattr(file, "TIMESTAMP_GRAIN", 0)
    config = load()
    settings = config.reload()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_: pytest.fail("the file was opened"))
        assert config.reload() is settings
    append(config, "[defaults]\npacing = 9")
    assert config.reload().defaults.pacing == 9


@pytest.mark.parametrize(
    "spoil", [lambda path: path.write_text("[github"), Path.unlink], ids=["broken", "gone"]
)
def test_the_last_good_settings_stand_until_the_file_is_mended(load, spoil):
    config = load("[defaults]\npacing = 7")
    good = config.path.read_text()
    spoil(config.path)
    assert config.reload().defaults.pacing == 7
    assert "hostler.toml" in config.error

    config.path.write_text(good)
    assert config.reload().defaults.pacing == 7
    assert config.error is None


def test_the_data_folder_does_not_move_under_a_running_server(load, tmp_path):
    config = load()
    append(config, "[server]\ndata_dir = 'elsewhere'\nadmins = ['admin']")
    server = config.reload().server
    assert (server.data_dir, server.admins) == (tmp_path / "data", ("admin",))
    assert "server.data_dir: the change takes effect when Hostler is restarted" in config.warnings[0]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_an_edit_changes_nothing_but_its_key(load, start, line_end):
    more = '\n# The main one\n[projects."Acme/App"]\npriority = 10  # before the rest\n'
    before = start + (load.smallest + more).replace("\n", line_end)
    config = load(base=before)
    config.edit({("projects", "acme/app", "priority"): 5})
    assert config.path.read_bytes().decode() == before.replace("= 10", "= 5")
    assert config.settings.project("acme/app").priority == 5


@pytest.mark.parametrize(
    "written",
    [
        "",
        "projects = {}\n",
        'projects = { "acme/lib" = { priority = 1 } }\n',
        'projects."acme/lib".priority = 1\n',
        'projects."acme/app".priority = 1\n',
        '[projects]\n"acme/app" = { priority = 1 }\n',
        '[projects."acme/lib"]\n[fleet]\n[projects."acme/web"]\n',
    ],
)
def test_an_edit_adds_to_a_table_however_it_is_written(load, written):
    config = load(base=written + load.smallest)
    text = 'echo "one"\n[two] \\'
    config.edit({("projects", "acme/app", "active"): False, ("projects", "acme/app", "verify"): text})
    project = file.ConfigFile(config.path).settings.project("acme/app")
    assert (project.active, project.verify) == (False, text)


APP = '[projects."acme/app"]\npriority = 1\n'
LIB = '[projects."acme/lib"]\npriority = 1\n'
ADDED = "pacing = 2\nactive = false\n"


@pytest.mark.parametrize(
    "below",
    [
        "\n# The library\n# goes last\n" + LIB,
        "# The fleet\n[fleet]\n",
        "\n# Part two\n\n  # The fleet\n  [fleet]\n",
        '\n# [projects."acme/web"]\n# setup = "npm ci"\n',
    ],
)
def test_new_keys_go_above_the_comments_of_the_next_table(load, below):
    config = load(APP + below)
    config.edit({("projects", "acme/app", "pacing"): 2, ("projects", "acme/app", "active"): False})
    assert config.path.read_text() == load.smallest + APP + ADDED + below


def test_a_new_table_goes_above_the_comment_of_the_next_one(load):
    config = load(f"{LIB}\n# The fleet\n[fleet]\n")
    config.edit({("projects", "acme/app", "pacing"): 2, ("projects", "acme/app", "active"): False})
    assert config.path.read_text().endswith(f'{LIB}\n[projects."acme/app"]\n{ADDED}\n# The fleet\n[fleet]\n')


def test_a_string_that_ends_like_a_comment_is_left_whole(load):
    config = load(f'{APP}verify = """make\n# all of it"""\n[fleet]\n')
    config.edit({("projects", "acme/app", "pacing"): 2})
    project = config.settings.project("acme/app")
    assert (project.verify, project.pacing) == ("make\n# all of it", 2)


def test_none_removes_a_key_and_adds_no_table(load):
    config = load("[defaults]\npacing = 7\n")
    config.edit({("defaults", "pacing"): None, ("fleet", "tick"): None})
    assert config.path.read_text() == load.smallest + "[defaults]\n"


def test_an_edit_keeps_a_change_saved_just_before_it(load):
    config = load()
    append(config, "[defaults]\npacing = 7\n")
    config.edit({("fleet", "auto_dispatch"): False})
    assert (config.settings.defaults.pacing, config.settings.fleet.auto_dispatch) == (7, False)


def test_an_edit_that_would_break_the_file_is_not_made(load):
    config = load()
    with pytest.raises(Refusal, match=r"config_invalid: .*defaults\.pacing"):
        config.edit({("fleet", "tick"): "1m", ("defaults", "pacing"): -1})
    assert config.path.read_text() == load.smallest
    assert config.settings.fleet.tick == 300


def test_a_read_only_file_is_left_alone_even_by_root(load):
    config = load()
    config.path.chmod(0o444)
    with pytest.raises(Refusal, match="config_read_only"):
        config.edit({("fleet", "auto_dispatch"): False})
    assert config.path.read_text() == load.smallest


def test_an_edit_keeps_the_link_and_the_mode(load, tmp_path):
    config = load()
    real = config.path.rename(tmp_path / "real.toml")
    real.chmod(0o640)
    config.path.symlink_to(real)
    config.edit({("fleet", "auto_dispatch"): False})
    assert "auto_dispatch = false" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert sorted(tmp_path.iterdir()) == [config.path, real]
