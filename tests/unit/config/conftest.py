import pytest

from bot.config.file import ConfigFile

SMALLEST = """\
[github]
app_id = 123
private_key_file = "app.pem"
owners = ["acme"]

[credentials.main]
key_env = "MODEL_KEY"
"""


@pytest.fixture
def load(tmp_path):
    """Loads the smallest config, seven lines long, with more lines after it."""

    def load(more="", *, base=SMALLEST):
        path = tmp_path / "hostler.toml"
        path.write_bytes((base + more).encode())
        return ConfigFile(path)

    load.smallest = SMALLEST
    return load
