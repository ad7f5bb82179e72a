"""Spaces the judge requests of all sessions evenly, under `--requests-per-minute`."""

import anyio

from sweeper.settings.roles import Role


class RateLimit:
    """The run's limit, and that of each role with one of its own."""

    def __init__(self, per_minute: float | None, roles: dict[str, Role]) -> None:
        own = {name: each.requests_per_minute for name, each in roles.items()}
        self._limits = {"": per_minute} | {name: limit for name, limit in own.items() if limit}
        self._next = dict.fromkeys(self._limits, 0.0)

    def book(self, connection: str) -> float:
        """Reserve the next free moment, and say how far off it is."""
        name = connection if connection in self._limits else ""
        now, limit = anyio.current_time(), self._limits[name]
        moment = max(now, self._next[name])
        self._next[name] = moment + (60 / limit if limit else 0)
        return moment - now

    @property
    def backlog(self) -> float:
        """How long a worker may still be silent only because it waits for its turn."""
        return max(0, max(self._next.values()) - anyio.current_time())
