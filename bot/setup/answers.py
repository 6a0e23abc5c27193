"""Parsing set-up's forms as people type them. A ValueError's text is shown beside its field."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal

import httpx
from pydantic import BaseModel

GITHUB = "https://github.com"
LONGEST_NAME = 34
LONGEST_KEY = 4096
Harness = Literal["claude", "codex"]
HARNESSES: dict[Harness, str] = {"claude": "Claude Code", "codex": "Codex"}


class AppChoice(BaseModel):
    """The App that is to be made."""

    name: str
    organization: str | None
    github_url: str
    public_url: str | None
    origin: str
    """Hostler's address in the person's browser, which alone has the cookie."""

    @property
    def api_url(self) -> str:
        host = self.github_url.partition("://")[2]
        is_hosted = host == "github.com" or host.endswith(".ghe.com")
        return f"https://api.{host}" if is_hosted else f"{self.github_url}/api/v3"

    @property
    def dashboard_url(self) -> str:
        """Where set-up ends. Given a public address, the cookie is good only there and on loopback."""
        return self.origin if _is_local(httpx.URL(self.origin).host) else self.public_url or self.origin

    @property
    def ends_on_plain_loopback(self) -> bool:
        origin = httpx.URL(self.origin)
        return origin.scheme == "http" and _is_local(origin.host)

    @property
    def apps_url(self) -> str:
        account = f"/organizations/{self.organization}" if self.organization else ""
        return f"{self.github_url}{account}/settings/apps"


class ModelChoice(BaseModel):
    harness: Harness
    key: str
    base_url: str | None
    budget: float


class Mistakes(Exception):
    """What is wrong with a form, by the name of each field."""

    def __init__(self, by_field: dict[str, str]) -> None:
        super().__init__(by_field)
        self.by_field = by_field


def read_app(form: Mapping[str, str], origin: str) -> AppChoice:
    readers = {"name": _name, "organization": _organization, "github_url": _github, "public_url": _public}
    return AppChoice.model_validate(_read(form, readers) | {"origin": origin})


def read_model(form: Mapping[str, str]) -> ModelChoice:
    readers = {"harness": _harness, "key": _key, "base_url": _endpoint, "budget": _budget}
    model = ModelChoice.model_validate(_read(form, readers))
    if model.key.startswith(("sk-ant-oat", "sk-ant-admin")):
        raise Mistakes(
            {"key": "This is a subscription's token or an admin key. Give an API key from the Console."}
        )
    if not model.base_url and model.key.startswith("sk-ant-") and model.harness == "codex":
        raise Mistakes({"key": "This is an Anthropic key. Choose Claude Code, or give an OpenAI key."})
    if not model.base_url and model.key.startswith("sk-proj-") and model.harness == "claude":
        raise Mistakes({"key": "This is an OpenAI key. Choose Codex, or give an Anthropic key."})
    return model


def _read(form: Mapping[str, str], readers: Mapping[str, Callable[[str], object]]) -> dict[str, object]:
    values, mistakes = {}, {}
    for field, reader in readers.items():
        try:
            values[field] = reader(form.get(field, "").strip())
        except ValueError as error:
            mistakes[field] = str(error)
    if mistakes:
        raise Mistakes(mistakes)
    return values


def _name(text: str) -> str:
    name = " ".join(text.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise ValueError(f"Give the App a name of at most {LONGEST_NAME} characters.")
    return name


def _organization(text: str) -> str | None:
    login = re.fullmatch(
        r"(?:@|(?:https?://[^/]+|github\.com)/(?:orgs/)?)?(\w[\w-]{0,38})/?", text.lower(), re.ASCII
    )
    if text and not login:
        raise ValueError("Write its name as it stands in its address on GitHub, such as acme.")
    return login[1] if login else None


def _url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text if "://" in text else f"https://{text}")
        # The host ends up in a header, so it may hold nothing else.
        is_plain = (
            re.fullmatch(rb"[a-z0-9._:-]+", url.raw_host) and not url.userinfo and (url.port or 0) < 2**16
        )
        if url.scheme in ("http", "https") and is_plain:
            return url
    raise ValueError("Write an address such as https://example.com.")


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def _github(text: str) -> str:
    url = _url(text or GITHUB)
    hosted = re.fullmatch(r"(?:www\.|api\.)?(github\.com|[\w-]+\.ghe\.com)", url.host)
    return f"https://{hosted[1]}" if hosted else _origin(url)


def _public(text: str) -> str | None:
    if not text:
        return None
    url = _url(text)
    if _is_local(url.host):
        raise ValueError("GitHub cannot reach this address. Leave it empty: Hostler works without one.")
    if url.path.rstrip("/") not in ("", "/webhook"):
        raise ValueError(f"Hostler serves from the root of its address. Write {_origin(url)}.")
    return _origin(url)


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return f".{host}".endswith(".localhost")


def _harness(text: str) -> str:
    if text.lower() not in HARNESSES:
        raise ValueError("Choose one.")
    return text.lower()


def _key(text: str) -> str:
    key = re.sub(r"^(export )?[A-Z_]+_KEY=", "", text).strip("\"'")
    if not key:
        raise ValueError("Paste an API key.")
    if len(key) > LONGEST_KEY or not re.fullmatch(r"[!-~]+", key):
        raise ValueError("A key has no spaces or unusual characters. Copy it again, whole.")
    return key


def _endpoint(text: str) -> str | None:
    if not text:
        return None
    url = _url(text)
    if url.query:
        raise ValueError("Write the address with nothing after its path.")
    return f"{_origin(url)}{url.raw_path.decode()}".rstrip("/")


def _budget(text: str) -> float:
    amount = re.fullmatch(
        r"\$?\s*(\d{1,3}(?:,\d{3}){1,2}|\d{0,9})(\.\d\d?)?\s*(?:\$|usd)?", text.lower(), re.ASCII
    )
    dollars = float("0" + amount[1].replace(",", "") + (amount[2] or "")) if amount else 0
    if not dollars:
        raise ValueError("Write an amount of dollars above zero, such as 50 or 12.50.")
    return dollars
