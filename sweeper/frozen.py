"""What every stored value shares: it is frozen, and it has a stable fingerprint."""

import hashlib
import json
import secrets

from pydantic import BaseModel, ConfigDict

THIS_PROCESS = secrets.token_hex(8)
"""A token in the names of this process's unfinished files and in its commands' environment.
A run records it, to know what a kill left."""


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def fingerprint(value: object) -> str:
    """Sixteen hex digits that depend on a JSON value but not on the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
