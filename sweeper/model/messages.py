"""What a supervisor and its worker say to each other, one JSON object a line."""

import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from sweeper.model.base import Frozen
from sweeper.model.errors import SweeperError
from sweeper.model.manifest import Manifest
from sweeper.model.records import FailureKind, Key, Trial, Usage
from sweeper.model.settings import Settings
from sweeper.model.suite import Utterance

LONGEST_MESSAGE = 256 * 2**20
GUESSED = "made up: "
"""Starts the adaptation that names an argument which `sweeper smoke` had to invent."""

_NEXT_STEPS = {
    "page_unreachable": "The page cannot be measured: {}. Check --url, and that the site is up.",
    "judge_unavailable": "The judge does not answer: {}. Check --judge and --base-url.",
    "trial_timeout": "The page or the judge is too slow: {}. Raise --trial-timeout.",
}


class Start(Frozen):
    """The first message. It carries secrets, so it goes over a pipe and never to a file."""

    type: Literal["start"] = "start"
    run_id: str
    session: int
    launch: int
    settings: Settings
    date: datetime.date
    expected_denials: tuple[str, ...] = ()
    listed: Manifest | None = None
    """The tools of `--manifest`, which stand in for the browser."""
    judged: bool = True
    """False if no order will need a judge."""
    embedded: tuple[str, str] | None = None
    """The address and key of the run's embedded model."""


class Assign(Frozen):
    """Run one trial. A slot gets its next one only when its last is on disk."""

    type: Literal["assign"] = "assign"
    key: Key
    utterance: Utterance
    truncations: int = 0
    mode: Literal["judged", "open", "rehearsed"] = "judged"
    """`open` expects whichever tool is called; `rehearsed` makes the calls with no judge."""


class Probe(Frozen):
    """Check that these pages load, and that the judge accepts their tools."""

    type: Literal["probe"] = "probe"
    pages: tuple[tuple[str, str | None], ...]
    """Each an arm and a start URL."""
    delay: float = 0
    ask_judge: bool = True


class Permit(Frozen):
    """The answer to the oldest PermitWanted: send that request after this many seconds."""

    type: Literal["permit"] = "permit"
    delay: float


class PermitWanted(Frozen):
    type: Literal["permit_wanted"] = "permit_wanted"


class Ready(Frozen):
    type: Literal["ready"] = "ready"
    browser: str | None
    processes: tuple[tuple[int, float], ...]
    """The pid and start time of the driver and of the browser's processes."""


class Measured(Frozen):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    type: Literal["measured"] = "measured"
    trial: Trial
    manifests: tuple[Manifest, ...] = ()
    """Those that this worker has not sent before."""
    screenshot: bytes | None = None


class Fault(Frozen):
    kind: FailureKind
    stage: str
    detail: str
    fatal: bool = False
    """Every other trial would fail too, and waiting will not help."""
    usage: Usage | None = None

    @property
    def explained(self) -> str:
        """With the next step, for a fault that ends a command."""
        template = _NEXT_STEPS.get(self.kind)
        return template.format(self.detail.rstrip(".")) if template else self.detail


class Failed(Frozen):
    type: Literal["failed"] = "failed"
    key: Key
    fault: Fault


class Probed(Frozen):
    type: Literal["probed"] = "probed"
    fault: Fault | None = None
    manifests: tuple[Manifest, ...] = ()
    failed_registrations: tuple[str, ...] = ()
    unsupported: str | None = None
    """Why the page may not use WebMCP, if it may not."""
    usage: Usage = Usage()

    def tools_or_error(self) -> Manifest:
        """The first page's manifest, for a command that is of no use without one."""
        if self.fault:
            raise SweeperError(self.fault.explained)
        if self.unsupported:
            raise SweeperError(f"The page may not use WebMCP: {self.unsupported}.")
        if not self.manifests[0].tools:
            raise SweeperError(
                "The page registered no WebMCP tools. Check the address; if they come late, raise "
                "--settle; if they are behind a login, pass --storage-state."
            )
        return self.manifests[0]


class Lost(Frozen):
    """The worker's last word: its browser is gone, or never started."""

    type: Literal["lost"] = "lost"
    fault: Fault
    stages: tuple[tuple[Key, str], ...] = ()
    """How far each trial in flight had come."""


Order = Start | Assign | Probe | Permit
Event = Ready | PermitWanted | Measured | Failed | Probed | Lost

ORDERS: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="type")])
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode(message: Order | Event) -> bytes:
    return message.model_dump_json().encode() + b"\n"
