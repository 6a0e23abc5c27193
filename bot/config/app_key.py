"""Whether the config leads to a key that the App can sign with."""

from dispatch.refusal import Refusal
from frontier.github.app_key import rsa_key_in
from frontier.settings import GitHubSettings


def check_app_key(github: GitHubSettings) -> None:
    source = github.private_key_file or f"the variable {github.private_key_env}"
    pem = github.private_key()
    if pem is None:
        message = f"{source} should hold the App's private key, and is missing, empty or unreadable"
        raise Refusal("key_missing", f"{message}; generate a key on the App's settings page")
    if rsa_key_in(pem) is None:
        message = f"{source} does not hold an RSA private key; use the .pem file from GitHub, unchanged"
        raise Refusal("key_invalid", message)
