"""Gets a tune's candidates from the writer or the file, and screens them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any

from sweeper.errors import SweeperError
from sweeper.progress import Progress
from sweeper.settings.declarations import Settings
from sweeper.settings.roles import Role, writer_role
from sweeper.store.records import Usage
from sweeper.supervisor.judges import judge_in_this_process
from sweeper.text.storable import storable
from sweeper.tuning.folder import TuneInfo, WriterReply
from sweeper.tuning.seal import Halves
from sweeper.tuning.search import Outcomes
from sweeper.tuning.stages import TuneStages
from sweeper.tuning.wording import Wording, Wordings, objection_to, read_proposal
from sweeper.tuning.writer import WRITER, briefs, proposal_in
from sweeper_judge.protocol import Judge, JudgeError, Question, Said

_ONE_OBJECT = {"response_format": {"type": "json_object", "schema": {"type": "object"}}}


def writer_of(model: str, settings: Settings, environ: Mapping[str, str]) -> Role:
    writer = writer_role(settings, model, environ)
    # Left free, a small model writes one object after another until its cap, which loses them all.
    body = _ONE_OBJECT if writer.resolved.embedded else {}
    return writer.model_copy(update={"system_prompt": WRITER, "judge_body": body})


class Candidates:
    def __init__(self, info: TuneInfo, stages: TuneStages, halves: Halves, page: Wordings) -> None:
        self.dropped: Counter[str] = Counter()
        self._info, self._stages, self._page, self._open = info, stages, page, halves.open
        # A file's author has seen the sealed half too, and could win by quoting it.
        self._quotable = halves.open if info.writer else (*halves.open, *halves.sealed)
        self._tried: defaultdict[str, list[Wording]] = defaultdict(list)

    async def propose(self, number: int, tool: str, best: Wordings, did: Outcomes) -> list[Wording]:
        shown, tried, rename = {**self._page, **best}, self._tried[tool], self._info.rename
        proposals: list[Any] = []
        if self._info.writer:
            asked = briefs(tool, shown, self._open, did, tried, rename=rename)
            name = f"{number}-{list(self._page).index(tool) + 1}"
            proposals += map(proposal_in, await self._replies(name, asked))
        elif number == 1:
            proposals += ({"description": text} for text in self._info.candidates[tool])
        known = len(tried)
        for proposal in proposals:
            wording = read_proposal(proposal, shown[tool], rename=rename)
            if cause := self._objection(wording, tool) if wording else "unreadable":
                self.dropped[cause] += 1
            elif wording:
                tried.append(wording)
        return tried[known:]

    def _objection(self, wording: Wording, tool: str) -> str | None:
        if wording in (self._page[tool], *self._tried[tool]):
            return "nothing new"
        rivals = (w.name for other, own in self._tried.items() if other != tool for w in own)
        if wording.name in rivals:
            return "takes another tool's name"
        return objection_to(wording, tool, self._page, self._quotable)

    async def _replies(self, name: str, asked: Sequence[str]) -> list[str]:
        """The writer's replies. Each is kept as it arrives, so a resume pays for none again."""
        stages, texts = self._stages, []
        async with AsyncExitStack() as stack:
            model: Judge | None = None
            for place, request in enumerate(asked, 1):
                if not (reply := stages.folder.reply(f"{name}-{place}")):
                    stages.check_budget()
                    stages.on_progress(Progress("proposals", len(stages.folder.replies()), None))
                    model = model or await self._open_writer(stack)
                    reply = await _ask(model, request)
                    stages.folder.write(f"writer/{name}-{place}.json", reply)
                texts.append(reply.text)
        return texts

    async def _open_writer(self, stack: AsyncExitStack) -> Judge:
        stages = self._stages
        role = writer_of(self._info.writer or "", stages.whole.settings, stages.environ)
        opening = judge_in_this_process(role, stages.environ, stages.on_progress)
        return await stack.enter_async_context(opening)


async def _ask(model: Judge, asked: str) -> WriterReply:
    try:
        reply = await model.choose(Question([Said(asked)], []))
        text, used = storable(reply.text), reply.usage
    except JudgeError as error:
        if error.kind != "truncated":
            raise SweeperError(f"--writer: {error}") from None
        text, used = "", error.usage
    return WriterReply(text=text, usage=Usage.of(used))
