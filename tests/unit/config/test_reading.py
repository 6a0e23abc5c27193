import pytest

from bot.config.file import ConfigFile
from dispatch.refusal import Refusal
from tests import config_reference

JOB = '[jobs.deps]\ncron = "0 6 * * 1"\nproject = "acme/app"\ntitle = "Update"\n'


def refusal(load, more, **options):
    with pytest.raises(Refusal) as raised:
        load(more, **options)
    assert raised.value.code == "config_invalid"
    assert "\n" not in raised.value.message
    return raised.value.message


@pytest.mark.parametrize(
    ("more", "line", "says"),
    [
        ("[fleet]\nauto_dispach = true", 9, 'fleet.auto_dispach: unknown key; did you mean "auto_dispatch"?'),
        ("[fleet]\nAuto-Dispatch = true", 9, 'did you mean "auto_dispatch"?'),
        ("[Fleet]\ntick = '1m'", 8, 'Fleet: unknown key; did you mean "fleet"?'),
        ("[fleet]\nverify = 'make'", 9, "it belongs in [defaults] or [projects.NAME]"),
        ("[fleet]\nzzz = 1", 9, "those known here are auto_dispatch, tick"),
        (
            "activities.repair = { modle = 'x' }",
            8,
            'activities.repair.modle: unknown key; did you mean "model"',
        ),
        ("activities.coding = { model = 'x' }", 8, "activities.coding: this should be 'implement'"),
        ('[projects."Acme/App"]\n\npriority = "high"', 10, '"Acme/App".priority: write a whole number'),
        ("[projects.app]", 8, 'projects.app: write a repository as "owner/name"'),
        ("[projects.acme/app]", 8, "needs quotes"),
        ("[fleet]\ntick = 5", 9, "fleet.tick: write a length of time with its unit"),
        ("[fleet]\ntick = 5m", 9, "not TOML"),
        ("[fleet]\ntick = “5m”", 9, "column 8 holds a left double quotation mark"),
        ("[fleet]\ntick =\xa0'5m'", 9, "column 7 holds a no-break space"),
        ("[fleet]\nauto_dispatch = True", 9, "true and false in lower case"),
        ("[defaults]\ntags = 'linux'", 9, "defaults.tags: write a list"),
        ("[defaults]\ntags = [\n'a',\n3]", 9, "defaults.tags: write text"),
        ("[defaults]\nlanding = 'squash'", 9, "this should be 'review' or 'merge'"),
        ("[defaults]\nsetup = '''\n[x]\npacing = [\n''' # ]\npacing = 0", 13, "defaults.pacing"),
        ("[[machines]]\nmax_agents = 1", 8, "machines: write a table"),
        ("[jobs.deps]\ncron = '0 6 * * 1'", 8, "jobs.deps.project: this is required (and 1 more)"),
        ("key_file = 'key'", 6, "credentials.main: set key_env or key_file, not both"),
        ("[machines.gpu]\n[machines.GPU]", 9, 'machines.GPU: "gpu" is there already'),
        ("[defaults]\ncredential = 'mian'", 9, 'there is no [credentials.mian]; did you mean "main"?'),
        ('[projects."Acme/App"]\nflock = "night"', 9, "there is no [flocks.night]"),
        ('[projects."acme/app"]\nmachine = "gpu"', 9, "there is no [machines.gpu]"),
        ('[projects."acne/app"]', 8, 'add "acne" to github.owners'),
        ("[flocks.night]\nlevel = 'low'", 8, "machines = { local = 1 }"),
        ("[flocks.night]\nmachines = { gpu = 1 }", 9, "there is no [machines.gpu]"),
        ("fallback = 'main'", 8, "a loop (main → main)"),
        ("fallback = 'b'\n[credentials.b]\nkey_env = 'B'\nfallback = 'Main'", 8, "a loop (main → b → main)"),
        (JOB + "level = 'high'\npreempt = true", 13, "only a critical job preempts, and this one is high"),
        (
            JOB
            + "machine = 'gpu'\nflock = 'night'\n[machines.gpu]\n[flocks.night]\nmachines = { local = 1 }",
            12,
            "machine gpu is not in flock night",
        ),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_mistake_is_named_with_its_line(load, more, line, says, line_end):
    message = refusal(load, "", base=f"{load.smallest}{more}\n".replace("\n", line_end))
    assert f"hostler.toml, line {line}: " in message
    assert says in message


def test_a_misspelt_required_key_is_called_misspelt_and_not_missing(load):
    assert 'did you mean "app_id"' in refusal(load, "", base=load.smallest.replace("app_id", "appid"))


@pytest.mark.parametrize(
    "more",
    [
        "key = 'hunter2hunter2'",
        "api_key = 'hunter2hunter2'",
        "[credentials.b]\nkey_env = 'sk-ant-hunter2hunter2'",
        "[credentials.b]\nkey_env = 'abcdef0123456789abcdef0123456789hunter2'",
        "[credentials.b]\nkey_file = 'sk-ant-hunter2hunter2'",
        "env = { ANTHROPIC_API_KEY = 'sk-ant-hunter2hunter2' }",
        "[defaults]\nsetup_secrets = ['ghp_hunter2hunter2hunter2hunter2hunter2']",
    ],
)
def test_a_secret_in_the_file_is_refused_and_not_repeated(load, more):
    message = refusal(load, more)
    assert "secret" in message.partition(", line ")[2]
    assert "hunter2" not in message


def test_a_file_saved_on_windows_reads_the_same(load):
    more = '[defaults]\nsetup = """\none\ntwo"""\n'
    windows = "\ufeff" + (load.smallest + more).replace("\n", "\r\n")
    assert load(base=windows).settings == load(more).settings


def test_paths_are_relative_to_the_file(load, tmp_path):
    settings = load().settings
    assert settings.server.data_dir == tmp_path / "data"
    assert settings.github.private_key_file == tmp_path / "app.pem"


def test_variables_may_differ_only_in_case(load):
    settings = load("[defaults]\nenv = { no_proxy = 'a', NO_PROXY = 'b' }").settings
    assert settings.defaults.env == {"no_proxy": "a", "NO_PROXY": "b"}


def test_a_fallback_that_is_not_there_yet_is_reported_and_has_no_effect(load):
    config = load("fallback = 'spare'")
    assert config.settings.credentials["main"].fallback is None
    assert "line 8: credentials.main.fallback: there is no [credentials.spare]" in config.warnings[0]


def test_a_time_zone_matches_in_any_letter_case(load):
    (job,) = load(JOB + "timezone = 'europe/BERLIN'").settings.jobs.values()
    assert job.timezone == "Europe/Berlin"


def test_a_jobs_own_flock_replaces_its_projects_pin(load):
    elsewhere = "[defaults]\nmachine = 'gpu'\n[machines.gpu]\n[flocks.night]\nmachines = { local = 1 }"
    assert load(JOB + "flock = 'night'\n" + elsewhere).warnings == []


def test_a_job_may_take_its_critical_level_from_its_flock(load):
    job = JOB + "preempt = true\nflock = 'urgent'\n[flocks.urgent]\nmachines = { local = 1 }\n"
    assert load(job + "level = 'critical'").warnings == []
    assert "this one is low" in load(job + "level = 'low'").warnings[0]


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"#" * (1024 * 1024 + 1), "over the limit of 1 MB"),
        ("[github]".encode("utf-16"), "save it as UTF-8"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        (b"a" + b".a" * 2000 + b" = 1", "nested too deeply"),
        (b"", "github: this is required"),
    ],
    ids=["large", "utf-16", "deep list", "deep key", "empty"],
)
def test_a_file_that_is_no_config_is_refused(tmp_path, content, says):
    (tmp_path / "hostler.toml").write_bytes(content)
    with pytest.raises(Refusal, match=says):
        ConfigFile(tmp_path / "hostler.toml")


def test_the_manuals_reference_is_that_of_the_settings():
    assert config_reference.PAGE.read_text("utf-8") == config_reference.page(), "run `make docs`"
