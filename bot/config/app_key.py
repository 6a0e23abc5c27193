"""Checks that the config names a usable private key for the App."""

from dispatch.refusal import Refusal
from frontier.github.app_key import rsa_key_in
from frontier.settings import GitHubSettings, why_no_secret


def check_app_key(github: GitHubSettings) -> None:
    source = github.private_key_file or f"the variable {github.private_key_env}"
    pem = github.private_key()
    if pem is None:
        cause = why_no_secret(github.private_key_env, github.private_key_file)
        remedy = "use the .pem file from the App's settings page, unchanged"
        raise Refusal("key_missing", f"the App has no private key: {cause}; {remedy}")
    if rsa_key_in(pem) is None:
        message = f"{source} does not hold an RSA private key; use the .pem file from GitHub, unchanged"
        raise Refusal("key_invalid", message)
