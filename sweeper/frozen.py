"""What every stored value shares: it is frozen, and it has a stable fingerprint."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


def fingerprint(value: object) -> str:
    """Sixteen hex digits that depend on a JSON value but not on the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
