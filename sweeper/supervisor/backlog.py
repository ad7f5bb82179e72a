"""The trials that a session still owes, and which of them may start."""

from collections import Counter, deque
from collections.abc import Collection, Iterable

from sweeper.store.records import Key


class Backlog:
    def __init__(self, keys: Iterable[Key], max_attempts: int) -> None:
        self.in_flight: set[Key] = set()
        self._waiting = deque(keys)
        self._aside: dict[str, list[Key]] = {}
        self._max_attempts = max_attempts
        self._tries: Counter[Key] = Counter()
        self._suspects: set[Key] = set()

    def __bool__(self) -> bool:
        return bool(self._waiting or self._aside or self.in_flight)

    def take(self, slots: int, paused: Collection[str] = ()) -> Key | None:
        """The next trial of an arm that is not `paused`, if there is room. A suspect runs alone."""
        for arm in [arm for arm in self._aside if arm not in paused]:
            self._waiting.extendleft(reversed(self._aside.pop(arm)))
        while self._waiting and self._waiting[0].arm in paused:
            key = self._waiting.popleft()
            self._aside.setdefault(key.arm, []).append(key)
        if not self._waiting or len(self.in_flight) >= slots:
            return None
        if self.in_flight and (
            self._waiting[0] in self._suspects or self.in_flight & self._suspects
        ):
            return None
        key = self._waiting.popleft()
        self.in_flight.add(key)
        return key

    def drop(self, arms: Collection[str]) -> None:
        self._waiting = deque(key for key in self._waiting if key.arm not in arms)
        self._aside = {arm: keys for arm, keys in self._aside.items() if arm not in arms}

    def land(self, key: Key) -> None:
        self.in_flight.remove(key)

    def retry(self, key: Key, *, charged: bool) -> None:
        """Queue a trial again: first if it was not at fault, else last, while it has tries."""
        if not charged:
            self._waiting.appendleft(key)
            return
        self._tries[key] += 1
        if self._tries[key] < self._max_attempts:
            self._waiting.append(key)

    def isolate(self, key: Key) -> None:
        self._suspects.add(key)

    def crash(self) -> None:
        """Any trial in flight may have killed the browser. Only one that was alone pays for it."""
        crashed, self.in_flight = sorted(self.in_flight), set()
        self._suspects.update(crashed)
        for key in crashed:
            self.retry(key, charged=len(crashed) == 1)
