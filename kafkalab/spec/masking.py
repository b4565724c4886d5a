"""Keeping passwords and keys out of what kafkalab writes down."""

import json
import re
import secrets
from functools import lru_cache

from kafkalab.spec.security import Security

# A lab's own password is known by its form, so it is masked even in a report that is drawn long after the lab.
_LAB_PASSWORD = "labpw[0-9a-f]{32}"
# A shorter password, such as "kafka", may be part of other words.
_UNMISTAKABLE = 12


def new_password() -> str:
    """Letters and digits, which need no quoting anywhere."""
    return f"labpw{secrets.token_hex(16)}"


def masked(text: str, security: Security | None = None) -> str:
    return _secrets(security).sub("********", text)


@lru_cache(maxsize=4)
def _secrets(security: Security | None) -> re.Pattern[str]:
    words = set()
    if security and security.password:
        words |= {security.password, json.dumps(security.password)[1:-1]}
    if security and security.client_key:
        words |= {line for line in security.client_key.splitlines() if not line.startswith("-----")}
    patterns = (
        re.escape(word) if len(word) >= _UNMISTAKABLE else rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        for word in sorted(words, key=len, reverse=True)
    )
    return re.compile("|".join([_LAB_PASSWORD, *patterns]))
