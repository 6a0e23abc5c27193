"""`hostler serve`. Its imports are late, so that `--help` stays quick."""

from bot.cli.command import command, config_path


@command("hostler serve", "hostler serve --config /etc/hostler/hostler.toml")
def serve() -> None:
    """Run the server. With no config, it prints a link to the set-up page."""
    from bot.serve import serve

    serve(config_path())
