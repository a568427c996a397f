"""Recognises hidden files and secrets, which are never read out of a folder, an archive or an e-mail."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# In lower case, written as in a .gitignore.
_SECRET = """.* *.env env.local *.pem *.key *.p8 *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.gpg *.asc *.ovpn *.keytab
id_rsa* id_dsa* id_ecdsa* id_ed25519* *.tfstate* *.tfvars kubeconfig htpasswd secrets/ *service?account*.json
client_secret*.json token.json credentials secrets passwords"""
_SECRET_DATA = [
    f"*{stem}.{kind}"
    for stem in ("secret", "secrets", "credentials", "passwords")
    for kind in ("json", "yaml", "yml", "toml", "ini", "txt", "csv", "xlsx")
]
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.){0,200}?[A-Za-z0-9+/]{60}")


@cache
def secret_files() -> "GitIgnoreSpec":
    """Patterns for hidden files and secrets, to match against lower-case paths. No ignore file can override them."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([*_SECRET.split(), *_SECRET_DATA])


def holds_private_key(data: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(data))
