"""What a run checks before its first trial: the pages, the suite against them, then the judge."""

from itertools import product

from sweeper.lint.stale import impossible_expectations, unknown_tools
from sweeper.log import log
from sweeper.suite.manifest import Manifest
from sweeper.supervisor.checks import unknown_override
from sweeper.text.escaping import some
from sweeper.verdicts.rows import RunData
from sweeper.worker.messages import Probe, Probed

_NEEDED_AN_ARM = 4
_LOOKED_AT_AN_ARM = 24


class Preflight:
    def __init__(self, run: RunData) -> None:
        self._run = run
        urls = list(dict.fromkeys(utterance.url for utterance in run.plan.utterances.values()))
        self.pages = tuple(product(run.plan.arms, urls[:_NEEDED_AN_ARM]))
        """In each arm, the first few addresses at which trials start. They must load."""
        others = tuple(product(run.plan.arms, urls[_NEEDED_AN_ARM:_LOOKED_AT_AN_ARM]))
        self.probe: Probe | None = Probe(
            pages=self.pages, others=others, ask_judge=False, as_visitor=not run.info.settings.demo
        )
        """The next thing to ask a worker."""
        self.without_webmcp: dict[str, str] = {}

    def take(self, probed: Probed) -> str | None:
        """Why the run cannot start, if this shows that it cannot."""
        assert self.probe
        asked, self.probe = self.probe, None
        if not asked.pages:
            return None
        if probed.unsupported:
            log.warning("the page may not use WebMCP", cause=probed.unsupported)
        self.without_webmcp = probed.without_webmcp
        needed = dict(zip(asked.pages, probed.manifests, strict=True))
        seen = needed | {p: m for p, m in zip(asked.others, probed.others, strict=True) if m}
        greetings = {(arm, manifest.hash): (arm, manifest) for (arm, _), manifest in needed.items()}
        info = self._run.info
        # A run that reuses may never need its judge.
        if not info.settings.reuse:
            self.probe = Probe(pages=(), greetings=tuple(greetings.values()))
        return unknown_override(info.settings.arms, info.suite, seen.values()) or self._stale(seen)

    def _stale(self, seen: dict[tuple[str, str | None], Manifest]) -> str | None:
        """A missing tool may be what the run is meant to catch, so it is measured all the same."""
        settings, utterances = self._run.info.settings, self._run.plan.utterances.values()
        everywhere: dict[str, str] | None = None
        for name, arm in settings.arms.items():
            manifests = {url: manifest for (own, url), manifest in seen.items() if own == name}
            for each in unknown_tools(utterances, manifests, arm.withheld):
                log.warning(
                    f"{self._run.plan.prefix(name)}{each.place}: {each.problem}. {each.fix}"
                )
            found = {f.place: f.problem for f in impossible_expectations(utterances, manifests)}
            # An arm's own schema may be what is on trial.
            shared = found if everywhere is None else everywhere
            everywhere = {place: shared[place] for place in shared if place in found}
        if not everywhere:
            return None
        problems = some((f"{place}: {problem}" for place, problem in everywhere.items()), "; ")
        cause = (
            f"The suite and the page disagree, so no call could pass: {problems}. Correct either."
        )
        # Before a reset, a schema may still show what the last run left.
        if settings.reset:
            log.warning(cause)
            return None
        return cause
