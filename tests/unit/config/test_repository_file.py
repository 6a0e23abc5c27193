"""What a repository's `.github/hostler.toml` may say, and how it combines with the operator's config."""

import pytest

from bot.config.repository_file import parse_repository_file
from dispatch.refusal import Refusal
from dispatch.settings import REPOSITORY_KEYS, ProjectSettings, Settings

TEXT = 'base = "develop"\nsetup = """\nmake deps\nmake tools\n"""\n\n[env]\nSHOP = "café"\n'


def complaint(text):
    with pytest.raises(Refusal) as refusal:
        parse_repository_file(text if isinstance(text, bytes) else text.encode())
    return refusal.value.message


def combined(file, **tables):
    github = {"app_id": 1, "private_key_env": "KEY", "owners": ["acme"]}
    keys = ProjectSettings.model_validate(parse_repository_file(file.encode()))
    return Settings.model_validate({"github": github, **tables}).rebuilt({"acme/app": keys})


@pytest.mark.parametrize(
    "saved",
    [TEXT.encode(), TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode(), TEXT.rstrip().encode()],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    keys = {"base": "develop", "setup": "make deps\nmake tools\n", "env": {"SHOP": "café"}}
    assert parse_repository_file(saved) == keys


@pytest.mark.parametrize("key", sorted(ProjectSettings.model_fields.keys() - set(REPOSITORY_KEYS)))
def test_each_key_of_the_operators_is_refused_with_its_line(key):
    assert complaint(f'base = "main"\n{key} = 1\n').startswith(
        f".github/hostler.toml, line 2: {key}: a repository cannot set this"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('\nBase = "develop"', 'line 2: Base: unknown key; did you mean "base"?'),
        ('[defaults]\nbase = "develop"', "line 1: defaults: this file has no such table"),
        ("[fleet]\ndaily_budget_usd = 1000", "line 1: fleet: a repository cannot set this"),
        ("base = develop", "line 1: not TOML"),
        ('base = "my branch"', "line 1: base: write the name of a branch"),
        ('base = "--upload-pack=x"', "line 1: base: write the name of a branch"),
        ('services = "redis-server"', "line 1: services: write a list"),
        ('verify = "a\\u0000b"', "line 1: verify: this cannot hold a NUL"),
        ("[env]\nPORT = 8080", "line 2: env.PORT: write text in double quotes"),
        ('[env]\n"A=B" = "c"', 'line 2: env."A=B": this cannot be the name of a variable'),
        ('[env]\nA = "b"\nverify = "make test"', "line 3: env.verify: below [env] this is only a variable"),
        ('[env]\nKEY = "sk-ant-0123456789"', "line 2: env.KEY: this looks like a secret"),
        (TEXT.encode("utf-16"), "is not UTF-8 text"),
    ],
)
def test_a_mistake_is_named(text, said):
    assert said in complaint(text)


def test_whatever_the_operator_wrote_wins_even_when_it_is_the_default():
    settings = combined(
        'base = "develop"\nsetup = "theirs"\nverify = "theirs"\ndraft = true\nenv = { A = "x", B = "b" }',
        defaults={"draft": False, "env": {"A": "ours"}},
        projects={"acme/app": {"verify": ""}},
    )
    app = settings.project("acme/app")
    assert (app.base, app.setup, app.verify, app.draft) == ("develop", "theirs", "", False)
    assert app.env == {"A": "ours", "B": "b"}
    assert (app.setup_from, app.verify_from) == ("repository", "operator")
    assert (settings.project("acme/lib").base, settings.project("acme/lib").setup_from) == (None, "operator")


def test_with_setup_secrets_it_chooses_neither_the_base_nor_the_variables():
    file = 'base = "mine"\nverify = "make test"\nenv = { BASH_ENV = "mine.sh" }'
    app = combined(file, defaults={"setup_secrets": ["TOKEN"]}).project("acme/app")
    assert (app.base, app.env, app.verify) == (None, {}, "make test")


def test_every_key_that_it_may_set_reaches_the_project():
    app = combined(
        """base = "develop"
        setup = "make deps"
        setup_files = ["Makefile"]
        verify = "make test"
        services = ["redis-server"]
        env = { TZ = "UTC" }
        instructions = "Be brief."
        ignore_checks = ["codecov/*"]
        plans = "together"
        draft = true
        reviewers = ["octocat"]
        branch_prefix = "bot/"
        sign_off = true"""
    ).project("acme/app")
    assert {key for key, value in app if value != getattr(ProjectSettings(), key)} == set(REPOSITORY_KEYS)
