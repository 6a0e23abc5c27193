"""Reading the key that the App signs with."""

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key


def rsa_key_in(pem: str) -> RSAPrivateKey | None:
    """Load an RSA private key from PEM text. None if the text holds no such key."""
    try:
        # Validating the operator's own key would block the loop for tens of milliseconds.
        key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, RSAPrivateKey) else None
