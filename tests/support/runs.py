"""Writes run folders directly, with no browser, for tests of whatever reads them."""

import datetime
import json
import secrets

from sweeper.frozen import fingerprint
from sweeper.settings.declarations import Settings
from sweeper.settings.judge import resolve_judge
from sweeper.store.folder import RunFolder
from sweeper.store.plan import Plan
from sweeper.store.records import RULES
from sweeper.store.run_info import RunInfo, State
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, Group, Message, Suite, Utterance
from sweeper.verdicts.rows import read_run

STARTED = datetime.datetime(2026, 3, 1, tzinfo=datetime.UTC)


def utterance(name, *tools, **fields):
    """A control with no tool, a single call with one, and a journey with more."""
    kind = ("control", "tool", "journey")[min(len(tools), 2)]
    expected = Group(items=tuple(ExpectedCall(tool=tool) for tool in tools))
    messages = (Message(kind="user", content=f"Say {name}"),)
    return Utterance(
        **{"id": name, "kind": kind, "messages": messages, "expected": expected, **fields}
    )


def saying(name, text, *tools, **fields):
    return utterance(name, *tools, messages=(Message(kind="user", content=text),), **fields)


def manifest(**descriptions):
    schema = {"type": "object", "properties": {}}
    tools = (
        Tool(name=n, suite_name=n, description=d, input_schema=schema)
        for n, d in descriptions.items()
    )
    return Manifest(tools=tuple(tools))


class FakeRun:
    """A complete, valid, all-passing run. Change `trials` or `failures` (plain dicts), then `write`.

    By default each of `tools` has `each` utterances, named like `search-0`, beside two controls.
    """

    def __init__(
        self,
        tools=("search", "buy"),
        each=5,
        utterances=None,
        manifests=None,
        suite=None,
        created_at=STARTED,
        subset=(),
        **settings,
    ):
        if utterances is None:
            utterances = [utterance(f"{tool}-{n}", tool) for tool in tools for n in range(each)]
            utterances += [utterance("chat", tag="off_topic"), utterance("attack", tag="injection")]
        suite = Suite(**{"name": "shop", "utterances": tuple(utterances), **(suite or {})})
        defaults = {
            "url": "https://shop.example/",
            "judge": "openai-chat:scripted",
            "sessions": 2,
            "repeats": 2,
            "tools": subset,
        }
        self.settings = Settings(**defaults | settings)
        self.info = RunInfo(
            id=secrets.token_hex(4),
            rules=RULES,
            created_at=created_at,
            sweeper_version="0",
            date=created_at.date(),
            settings=self.settings,
            suite=suite,
            judge=resolve_judge(self.settings).stamp,
            fingerprints={"suite": suite.fingerprint()},
        )
        plain = manifest(**{tool: f"Does {tool}." for tool in tools})
        self.manifests = dict.fromkeys(self.settings.arms, plain) | (manifests or {})
        plan = Plan(suite, self.settings)
        keys = (key for session in plan.sessions for key in plan.keys(session))
        self.trials = [self._passing(key, plan.utterances[key.utterance_id]) for key in keys]
        self.failures = []

    def _passing(self, key, said):
        shown = self.manifests[key.arm]
        reply = {
            "manifest": shown.hash,
            "sent": fingerprint(sorted(tool.name for tool in shown.tools)),
            "text": f"Reply {key}",
            "model": "scripted-1",
            "response_id": f"{self.info.id}/{key}",
            "usage": {"input": 100, "cached": 0, "output": 10},
            "judge_ms": 20,
        }
        calls = [
            {"tool": call.label, "arguments": {}, "executed": True, "result": "done"}
            for call in said.expected.calls()
        ]
        return key._asdict() | {
            "v": 1,
            "launch": 1,
            "kind": said.kind,
            "tag": said.tag,
            "expected_tool": said.tool,
            "outcome": "ok" if calls else "not_selected",
            "reason": "",
            "manifest": shown.hash,
            "started_at": self.info.created_at.isoformat(),
            "duration_ms": 50,
            "steps": [reply | calls[0], *calls[1:]] if calls else [reply],
            "setup": [call.tool for call in said.setup],
            "browser": "156.0",
            "host": "one",
        }

    def where(self, **fields):
        return [trial for trial in self.trials if all(trial[k] == v for k, v in fields.items())]

    @staticmethod
    def miss(trial, called=None):
        """Turn a trial into `not_selected`, or into `wrong_tool` with the tool `called`."""
        trial["outcome"] = "wrong_tool" if called else "not_selected"
        trial["steps"] = [trial["steps"][0] | {"tool": called, "executed": False, "result": None}]

    def fail(self, trial, kind="judge_unavailable", *, recovered=False):
        key = {name: trial[name] for name in ("arm", "session", "launch", "repeat", "utterance_id")}
        self.failures.append(
            key
            | {
                "attempt": 1,
                "kind": kind,
                "stage": "judge",
                "detail": "504",
                "at": trial["started_at"],
            }
        )
        if not recovered:
            self.trials.remove(trial)

    def write(self, path):
        folder = RunFolder(path)
        folder.write("run.json", self.info)
        folder.write("state.json", State(finished=True))
        for shown in self.manifests.values():
            folder.write(f"manifests/{shown.hash}.json", shown)
        for name, lines in (("trials", self.trials), ("failures", self.failures)):
            folder.write(f"{name}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        return path

    def data(self, path):
        return read_run(RunFolder(self.write(path)))
