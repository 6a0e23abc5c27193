"""The config file, reloaded when it changes."""

import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path

import structlog

from bot.config.edit import edited, is_read_only, replace
from bot.config.parse import MAX_BYTES, ParsedConfig, decode, invalid, parse, toml
from bot.config.problems import Key
from bot.config.repository_file import parse_repository_file
from dispatch.refusal import Refusal
from dispatch.settings import Settings

log = structlog.get_logger()

FIXED_WHILE_SERVING = ("listen", "data_dir")
TIMESTAMP_GRAIN = 2  # seconds within which some file systems give two saves the same time


class ConfigFile:
    """Implements `dispatch.settings.Config`. Raises a Refusal if the file is no good to begin with."""

    parse_repository_file = staticmethod(parse_repository_file)

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.error: str | None = None
        self._stamp: tuple[int, ...] | None = None
        self._content: bytes | None = self._read()
        self.settings, self.warnings = parse(self._content, self.path)

    def reload(self) -> Settings:
        stamp = self._stamp_now()
        if stamp is None or stamp != self._stamp:
            self._stamp = stamp
            try:
                self._take(self._read())
            except Refusal as refusal:
                if refusal.message != self.error:
                    log.error("config is broken; keeping the last good one", error=refusal.message)
                self.error, self._content = refusal.message, None
        return self.settings

    def edit(self, changes: Mapping[Key, object]) -> None:
        """A value of None removes its key."""
        before = self._read()
        if is_read_only(self.path):
            raise Refusal("config_read_only", f"{self.path} is read-only; change it where it comes from")
        text = decode(before, self.path)
        toml(text, self.path)
        after = (BOM_UTF8 if before.startswith(BOM_UTF8) else b"") + edited(text, changes).encode()
        reading = parse(after, self.path)
        try:
            replace(self.path, after)
        except OSError as error:
            message = f"{self.path} cannot be replaced ({error.strerror}); edit it by hand"
            raise Refusal("config_read_only", message) from None
        self._adopt(after, reading)

    def log_warnings(self) -> None:
        for warning in self.warnings:
            log.warning("a key of the config has no effect", why=warning)

    def _take(self, content: bytes) -> None:
        if content != self._content:
            self._adopt(content, parse(content, self.path))

    def _adopt(self, content: bytes, reading: ParsedConfig) -> None:
        settings, self.warnings = reading
        running = {key: getattr(self.settings.server, key) for key in FIXED_WHILE_SERVING}
        self.warnings += [
            f"{self.path}: server.{key}: the change takes effect when Hostler is restarted"
            for key, value in running.items()
            if getattr(settings.server, key) != value
        ]
        self.settings = settings.model_copy(update={"server": settings.server.model_copy(update=running)})
        self.error, self._content = None, content
        log.info("config changed", path=str(self.path))
        self.log_warnings()

    def _stamp_now(self) -> tuple[int, ...] | None:
        """None where a stat cannot tell whether the file has changed."""
        try:
            status = self.path.stat()
        except OSError:
            return None
        if abs(time.time() - status.st_ctime) < TIMESTAMP_GRAIN:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            message = f"there is no config at {self.path}; name one with --config or HOSTLER_CONFIG"
            raise Refusal("config_missing", message) from None
        except OSError as error:
            raise invalid(f"{self.path} cannot be read ({error.strerror})") from None
