"""What a supervisor and its worker say to each other, one JSON object a line."""

import datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.recording.model import Watch
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import (
    UNSAVED_COMMAND,
    PageSettings,
    Settings,
    TrialSettings,
    is_program,
)
from sweeper.settings.login import login_steps
from sweeper.settings.roles import Role, roles_of
from sweeper.store.records import Key, Usage
from sweeper.suite.manifest import Manifest
from sweeper.suite.types import PageStep, Suite, Utterance
from sweeper.text.secrets import Password, passwords
from sweeper.trial.agents.replay import StoredReply, identity_of
from sweeper.trial.attempt import Attempt, Attempted
from sweeper.trial.record import Measurement
from sweeper.trial.stages import FailureCause

LONGEST_MESSAGE = 256 * 2**20


class Start(Frozen):
    """The first message. It carries secrets, so it goes over a pipe and never to a file."""

    type: Literal["start"] = "start"
    run_id: str
    session: int = 1
    launch: int = 1
    page: PageSettings
    trial: TrialSettings
    arms: dict[str, Arm]
    roles: dict[str, Role]
    """Empty if no order will need a judge."""
    identities: dict[str, str]
    """For each role, what a reply to be reused must have come from."""
    date: datetime.date
    rate_limited: bool
    """Each request to the judge needs a Permit."""
    expected_denials: tuple[str, ...]
    suite_tools: frozenset[str]
    """Every tool that the suite expects or sets up with."""
    listed: Manifest | None
    """The tools of `--manifest`, which stand in for the browser."""
    embedded: dict[str, tuple[str, str]] = {}
    """The address and key of each embedded model, by its `--judge`."""
    passwords: tuple[Password, ...] = Field(default=(), repr=False)
    """Those that the suite holds, or that earlier sessions have met."""
    login: tuple[PageStep, ...] = Field(default=(), repr=False)
    trusts_loopback: bool = True
    resets: bool = False
    """The site is reset before each trial."""

    @classmethod
    def of(
        cls,
        run_id: str,
        settings: Settings,
        date: datetime.date,
        suite: Suite | None,
        listed: Manifest | None,
        *,
        judged: bool = True,
    ) -> "Start":
        # Only the supervisor runs the command.
        roles = {
            name: each.model_copy(
                update={
                    "date": date,
                    "key_command": UNSAVED_COMMAND if each.uses_key_command else None,
                }
            )
            for name, each in (roles_of(settings) if judged else {}).items()
        }
        return cls(
            run_id=run_id,
            page=PageSettings.of(settings),
            trial=TrialSettings.of(settings),
            arms=settings.arms,
            roles=roles,
            identities={
                name: identity_of(each.resolved.stamp, date) for name, each in roles.items()
            },
            date=date,
            rate_limited=bool(settings.requests_per_minute)
            or any(each.requests_per_minute for each in roles.values()),
            expected_denials=suite.expected_denials if suite else (),
            suite_tools=frozenset(suite.tools() if suite else ()),
            listed=listed,
            login=login_steps(settings),
            resets=bool(settings.reset),
            passwords=passwords(),
        )

    @property
    def has_program(self) -> bool:
        return any(is_program(role.judge) for role in self.roles.values())


class Assign(Frozen):
    """Run one trial. A slot gets its next one only when its last is on disk."""

    type: Literal["assign"] = "assign"
    key: Key
    utterance: Utterance
    truncations: int = 0
    stored: tuple[StoredReply, ...] = ()
    """This trial's replies in the run of `--reuse`."""
    watch: Watch | None = None
    today: datetime.date | None = None
    """The day before any date that has to be made up, if not the run's own."""
    mode: Literal["judged", "open", "rehearsed"] = "judged"
    """`open` expects whichever tool is called; `rehearsed` makes the calls with no judge."""


class Probe(Frozen):
    """Check that these pages load, and that the judge accepts their tools."""

    type: Literal["probe"] = "probe"
    pages: tuple[tuple[str, str | None], ...]
    """Each an arm and a start URL."""
    others: tuple[tuple[str, str | None], ...] = ()
    """Further pages, which are read if they load."""
    greetings: tuple[tuple[str, Manifest], ...] = ()
    """Tools that an arm has been seen to offer, to show to its judge."""
    helpers: tuple[str, ...] = ()
    """The other roles to greet: the person and the grader."""
    connection: str = ""
    """The connection whose outage it tests. Empty in the preflight."""
    delay: float = 0
    ask_judge: bool = True
    as_visitor: bool = False
    """Also load them in a browser that lacks the flag for WebMCP."""
    forms: bool = False
    """Also ask what Chromium finds wrong with their forms."""

    @property
    def steps(self) -> int:
        """How many times a trial's deadline it may take."""
        return (
            len(self.pages) * (1 + self.ask_judge)
            + len(self.others)
            + len(self.greetings)
            + len(self.helpers)
        )


class Try(Frozen):
    type: Literal["try"] = "try"
    number: int
    attempt: Attempt
    after_a_reset: bool = False


class Tried(Frozen):
    type: Literal["tried"] = "tried"
    number: int
    result: Attempted | FailureCause


class Permit(Frozen):
    """The answer to the oldest PermitWanted: send that request after this many seconds."""

    type: Literal["permit"] = "permit"
    delay: float


class PermitWanted(Frozen):
    type: Literal["permit_wanted"] = "permit_wanted"
    connection: str


class KeyGiven(Frozen):
    """The answer to the oldest KeyWanted: the output of `--key-command`, or why there is none."""

    type: Literal["key_given"] = "key_given"
    key: str = Field(default="", repr=False)
    failure: str | None = None


class KeyWanted(Frozen):
    type: Literal["key_wanted"] = "key_wanted"
    refused: str | None = Field(default=None, repr=False)
    """The key that no longer works, which another session may have had replaced already."""


class Passwords(Frozen):
    """Those that the worker has just met. The site's log and the suite may hold them too."""

    type: Literal["passwords"] = "passwords"
    values: tuple[Password, ...] = Field(repr=False)


class Ready(Frozen):
    type: Literal["ready"] = "ready"
    browser: str | None
    processes: tuple[tuple[int, float], ...]
    """The pid and start time of the driver and of the browser's processes."""


class Measured(Measurement):
    """Its manifests are those that this worker has not sent before."""

    type: Literal["measured"] = "measured"


class Failed(Frozen):
    type: Literal["failed"] = "failed"
    key: Key
    fault: FailureCause


class Spent(Frozen):
    """What a trial in flight has spent so far, which a crash would otherwise lose."""

    type: Literal["spent"] = "spent"
    key: Key
    usage: Usage


class Probed(Frozen):
    type: Literal["probed"] = "probed"
    connection: str = ""
    fault: FailureCause | None = None
    manifests: tuple[Manifest, ...] = ()
    others: tuple[Manifest | None, ...] = ()
    failed_registrations: tuple[str, ...] = ()
    form_issues: tuple[tuple[str, str], ...] = ()
    unsupported: str | None = None
    """Why the page may not use WebMCP, if it may not."""
    without_webmcp: dict[str, str] = {}
    """By address: why a visitor's browser gives the page no WebMCP."""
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
                "--settle; if they are behind a login, give login in sweeper.toml."
            )
        return self.manifests[0]


class Lost(Frozen):
    """The worker's last word: its browser is gone, or never started."""

    type: Literal["lost"] = "lost"
    fault: FailureCause
    stages: tuple[tuple[Key, str], ...] = ()
    """How far each trial in flight had come."""


Order = Start | Assign | Probe | Try | Permit | KeyGiven
Event = (
    Ready | Passwords | PermitWanted | KeyWanted | Measured | Failed | Spent | Probed | Tried | Lost
)

ORDERS: TypeAdapter[Order] = TypeAdapter(Annotated[Order, Field(discriminator="type")])
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode(message: Order | Event) -> bytes:
    return message.model_dump_json().encode() + b"\n"
