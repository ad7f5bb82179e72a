"""A trial whose page, judge and grader give what a list holds, in its order."""

import asyncio

from sweeper.scoring.facts import Absent, Checked, Graded, Observed, Replied, Returned
from sweeper.suite.manifest import Manifest
from sweeper.trial.conversation import Conversation
from sweeper.trial.play import play

GIVES = {
    "open": Manifest,
    "list_tools": Manifest,
    "explain_absence": Absent,
    "call": Returned,
    "observe": Observed,
    "read_checks": Checked,
    "ask": Replied,
    "grade": Graded,
}


class Script:
    """`asked` has the name and the keywords of each request, and `score` the trial's end."""

    def __init__(self, rubric, *entries):
        self.asked, self._left = [], iter(entries)
        trial = Conversation(rubric, self, self.ask, self)
        self.score, self.transcript = asyncio.run(play(trial)), trial.transcript

    def __getattr__(self, name):
        async def answer(*_, **keywords):
            self.asked.append((name, keywords))
            entry = next(self._left)
            assert isinstance(entry, GIVES[name]), f"{name} was asked for, and {entry} is next"
            return entry

        return answer
