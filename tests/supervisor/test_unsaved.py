"""The one session of `sweeper trial`, which has no run folder."""

import anyio
import pytest

from sweeper.errors import SweeperError
from sweeper.settings.declarations import Settings
from sweeper.store.records import Key, Usage
from sweeper.suite.types import Utterance
from sweeper.supervisor.unsaved import UnsavedSession
from sweeper.trial.stages import FailureCause
from sweeper.worker.messages import Assign, Failed, Spent

KEY = Key("main", 1, 1, "goal")
RESULT = Failed(key=KEY, fault=FailureCause(kind="judge_rejected", stage="judge", detail="no"))


class SlowWorker:
    def __init__(self):
        self._events = iter([Spent(key=KEY, usage=Usage()), RESULT])

    async def send(self, order):
        pass

    async def receive(self):
        await anyio.sleep(0.2)
        return next(self._events)


async def measure(max_seconds):
    session = UnsavedSession(SlowWorker(), Settings(stall_timeout=0.01), {}, None)
    goal = Utterance(id="goal", kind="goal", messages=(), max_seconds=max_seconds)
    return await session.measure(Assign(key=KEY, utterance=goal))


async def test_a_goal_within_its_own_deadline_is_not_taken_for_a_stall():
    assert await measure(max_seconds=60) == RESULT


async def test_a_silence_beyond_every_deadline_is_a_stall():
    with pytest.raises(SweeperError, match="stopped answering"):
        await measure(max_seconds=None)
