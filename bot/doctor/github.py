"""The App as GitHub has it: its key, permissions, events, installations and deliveries."""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping

from bot.config.app_key import check_app_key
from bot.doctor.finding import Finding, fault, ok, refused, warning
from bot.manifest import read_manifest
from dispatch.refusal import Refusal
from dispatch.settings import Settings
from frontier.github import registration
from frontier.github.budget import Urgency
from frontier.github.client import AppInfo, GitHub, Installation
from frontier.github.errors import GitHubError, NotFound, RateLimited, Unauthorized
from frontier.github.issues_repositories import Installed, InstalledRepository

ACCESS = (None, "read", "write", "admin")
ENOUGH = {"actions": "read"}
"""Hostler works with these, though the manifest asks for more."""
IN_SETTINGS = "in the App's settings on GitHub"
ONLY_ITS_OWNER = (
    "A private App can be installed only on the account that owns it;"
    f" for any other, first choose Make public {IN_SETTINGS}, under Advanced"
)
KEY_REMEDY = (
    "check github.app_id, github.api_url and this machine's clock;"
    f" if the key was deleted, generate another {IN_SETTINGS}"
)


async def check_github(
    github: GitHub, settings: Settings, serving: bool, watched: dict[str, InstalledRepository]
) -> AsyncIterator[Finding]:
    """Fills `watched` with the repositories that it finds."""
    try:
        check_app_key(settings.github)
        app = await github.app()
        yield ok("app", f"GitHub accepts the key of {app.slug} ({app.html_url})")
        hook = await registration.hook_url(github)
        for finding in _grants(app, hook):
            yield finding
        async for finding in _installations(github, settings, app, watched):
            yield finding
        for finding in _hook(settings, hook):
            yield finding
        if hook:
            yield _deliveries(await registration.recent_deliveries(github), hook, serving)
    except Refusal as refusal:
        yield refused("app", refusal.message, KEY_REMEDY)
    except GitHubError as error:
        yield unanswered("app", error)


def unanswered(check: str, error: GitHubError) -> Finding:
    if isinstance(error, RateLimited):
        return warning(check, error.message, "try again once the rate limit has reset")
    if isinstance(error, Unauthorized | NotFound):
        return fault(check, error.message, KEY_REMEDY)
    return fault(check, error.message, "check github.api_url, the network and any proxy, and try again")


def _lacking(needed: Mapping[str, str], granted: Mapping[str, str]) -> list[str]:
    return [
        f"{name}: {access}"
        for name, access in needed.items()
        if ACCESS.index(granted.get(name)) < ACCESS.index(access)
    ]


def _unheard(needed: Collection[str], events: Collection[str]) -> list[str]:
    return [event for event in needed if event not in events]


def _grants(app: AppInfo, hook: str | None) -> Iterator[Finding]:
    manifest, place = read_manifest(), f"{IN_SETTINGS}, under Permissions & events"
    if lacking := _lacking(manifest["default_permissions"] | ENOUGH, app.permissions):
        remedy = f"grant that {place}, then accept the change on each installation"
        yield fault("permissions", f"the App lacks {', '.join(lacking)}", remedy)
    elif app.permissions["actions"] == "read":
        text = "the App has all that Hostler needs; with actions: write it could also rerun a flaky job"
        yield ok("permissions", text)
    else:
        yield ok("permissions", "the App has all that Hostler needs")
    if hook and (unheard := _unheard(manifest["default_events"], app.events)):
        yield fault("events", f"the App is not subscribed to {', '.join(unheard)}", f"subscribe {place}")
    elif hook:
        yield ok("events", "the App is subscribed to all that Hostler needs")


async def _installations(
    github: GitHub, settings: Settings, app: AppInfo, watched: dict[str, InstalledRepository]
) -> AsyncIterator[Finding]:
    installations = {each.owner: each for each in await github.installations()}
    install = f"{app.html_url}/installations/new"
    for owner in settings.github.owners:
        if (installation := installations.get(owner)) is None:
            remedy = f"install it at {install}, or correct github.owners. {ONLY_ITS_OWNER}"
            yield fault("installations", f"the App is not installed on {owner}", remedy)
        elif installation.suspended:
            yield fault("installations", f"the App is suspended on {owner}", f"unsuspend it at {install}")
        else:
            found, _ = await Installed(github.of(owner)).repositories(Urgency.PICK)
            own = {each.name: each for each in found if not each.archived}
            watched |= own
            yield _installation(app, installation, len(own), install)
            for name in settings.projects:
                if name.startswith(f"{owner}/") and name not in own:
                    text = f"the config names {name}, which is archived or out of the App's reach"
                    yield warning(
                        "installations", text, f"add the repository at {install}, or correct its name"
                    )
    for owner in sorted(installations.keys() - set(settings.github.owners)):
        remedy = f'add "{owner}" to github.owners, or uninstall it there'
        yield warning("installations", f"the App is installed on {owner}, which is not watched", remedy)


def _installation(app: AppInfo, installation: Installation, count: int, install: str) -> Finding:
    manifest, owner = read_manifest(), installation.owner
    # What the App itself lacks is reported once, as the App's.
    of_app = _lacking(manifest["default_permissions"] | ENOUGH, app.permissions)
    of_app += _unheard(manifest["default_events"], app.events)
    lacking = _lacking(manifest["default_permissions"] | ENOUGH, installation.permissions)
    lacking += _unheard(manifest["default_events"], installation.events)
    if pending := [each for each in lacking if each not in of_app]:
        remedy = f"an owner of {owner} must review the App's request at {install}"
        return fault("installations", f"{owner} has not accepted {', '.join(pending)}", remedy)
    if not count:
        return warning(
            "installations", f"the App reaches no repository of {owner}", f"choose some at {install}"
        )
    text = f"{owner}, with {count:,} {'repository' if count == 1 else 'repositories'}"
    if (app.permissions.get("actions"), installation.permissions.get("actions")) == ("write", "read"):
        text += f"; once an owner accepts actions: write at {install}, Hostler can rerun a flaky job there"
    return ok("installations", text)


def _hook(settings: Settings, hook: str | None) -> Iterator[Finding]:
    github, public = settings.github, settings.server.public_url
    remedy = f"set the Webhook URL to {public}/webhook {IN_SETTINGS}"
    if not hook and not public:
        yield ok("webhook", "none, so Projects with recent work are polled every few seconds")
    elif not hook:
        yield fault("webhook", "server.public_url is set, and the App has no webhook", remedy)
    elif public and hook.lower() != f"{public}/webhook".lower():
        yield warning("webhook", f"GitHub delivers to {hook}, which is not this server's address", remedy)
    if hook and not (github.webhook_secret_env or github.webhook_secret_file):
        remedy = f"set a webhook secret {IN_SETTINGS}, and name it with github.webhook_secret_file"
        yield fault("webhook", "the config names no webhook secret, so every delivery is refused", remedy)


def _deliveries(deliveries: list[registration.WebhookDelivery], hook: str, serving: bool) -> Finding:
    if not deliveries:
        return ok("deliveries", "GitHub has sent none lately")
    failed = [each for each in deliveries if not 200 <= each.status < 300]
    newest = deliveries[0]
    if newest not in failed:
        return ok(
            "deliveries",
            f"{len(deliveries) - len(failed)} of the last {len(deliveries)} arrived, the newest too",
        )
    text = f"{len(failed)} of the last {len(deliveries)} failed, the newest with: {newest.summary}"
    afterwards = "then redeliver one there, under Advanced"
    if newest.status == 401:
        return fault("deliveries", text, f"set the config's webhook secret {IN_SETTINGS}, {afterwards}")
    if not serving:
        return warning("deliveries", text, "start the server; its first sweep finds what was missed")
    return fault(
        "deliveries", text, f"make {hook} reach this server, or correct it {IN_SETTINGS}, {afterwards}"
    )
