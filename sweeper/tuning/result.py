"""What a tune found, and how it is shown."""

import json
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from pydantic import ConfigDict, Field

from sweeper.frozen import Frozen
from sweeper.report.opening import Cause, Opening
from sweeper.settings.arm import Arm
from sweeper.stats.exact import ALPHA
from sweeper.stats.rates import chance, percent, span
from sweeper.text.addresses import address_without_secrets
from sweeper.text.blocks import Block, Code, Heading, Line, Table, Tone
from sweeper.text.escaping import counted, shortened, some
from sweeper.tuning.proof import Move, Proof, SealedRate
from sweeper.tuning.wording import Wording
from sweeper.verdicts.spending import Spending, spending_line

_SEAL = (
    "About half of the utterances were sealed: held back from the writer and from the choice of a "
    "wording, which was then tested on them once. The rest are the open half."
)
_LIMITS = (
    "The result holds for this judge and for requests like these. Journeys and goals took no part, "
    "and nothing has checked that a wording is true."
)
_WHAT_A_JUDGE_SEES = {"url", "page_names", "tools", "view", "system_prompt"}


class Rewording(Frozen):
    before: Wording
    after: Wording


class Tuning(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_: Literal["sweeper/tune/1"] = Field(default="sweeper/tune/1", alias="schema")
    verdict: Literal["improved", "no_gain"]
    reason: str
    folder: str
    page: str = ""
    judge: str = ""
    writer: str | None = None
    stages: tuple[str, ...] = ()
    """Each is a run folder under `stages/`."""
    tools: tuple[str, ...]
    """The tools that the tune tried to reword."""
    wordings: dict[str, Rewording]
    arm: str | None
    """The arms to paste into sweeper.toml. They and `wordings` are given only with `improved`."""
    sealed: Proof | None
    """None if the seal was not opened."""
    seal_uses: int
    candidates: int
    dropped: dict[str, int]
    """The candidates that were not measured, by cause."""
    vetoes: tuple[str, ...]
    warnings: tuple[str, ...]
    trials: int
    spending: Spending


class TuneEstimate(Frozen):
    tools: tuple[str, ...]
    """The tools that may be reworded."""
    open: int
    sealed: int
    most_trials: int
    most_writer_requests: int
    spending: Spending
    """A rough figure for `most_trials`, without the writer."""


def reason_for(proof: Proof | None, tools: tuple[str, ...], measured: int) -> str:
    if not tools:
        return "No tool is weak on the open half. To try one anyway, name it with --tools."
    if not proof:
        cause = "did better on the open half as a whole"
        return (
            f"No candidate {cause if measured else 'was fit to be measured'}, so the seal stays "
            "closed. More utterances are unlikely to change that; other candidates might."
        )
    shift = proof.whole or proof.reworded
    told = f"On all {shift.utterances} sealed utterances, {_cell(shift.before)} became "
    told += f"{_cell(shift.after)}, p {chance(proof.p)}."
    if proof.vetoes:
        return f"{told} The wording is vetoed, which more utterances would not change."
    if proof.p <= ALPHA:
        return told
    if proof.utterances_needed:
        return (
            f"{told} That may be chance. If the gain is real, about {proof.utterances_needed} "
            "utterances in the same proportions would show it."
        )
    return f"{told} More utterances are unlikely to show a gain."


def arm_to_paste(before: Arm, after: Arm) -> str:
    """The old and the new arm as TOML, since a file with one would have nothing to compare."""
    lines: list[str] = []
    for name, arm in (("current", before), ("tuned", after)):
        bare = arm.model_copy(update={"url": arm.url and address_without_secrets(arm.url)})
        fields = bare.model_dump(include=_WHAT_A_JUDGE_SEES, exclude_defaults=True)
        tools = fields.pop("tools", {})
        tables = {f"arms.{name}": fields}
        tables |= {f"arms.{name}.tools.{_toml(tool)}": own for tool, own in tools.items()}
        for header, table in tables.items():
            lines += ("", f"[{header}]", *(f"{k} = {_toml(v)}" for k, v in table.items()))
    return "\n".join(lines).strip() + "\n"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(k)} = {_toml(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _cell(rate: SealedRate) -> str:
    return f"{percent(rate.rate)} ({span(rate.general)})"


def tuning_opening(tuning: Tuning) -> Opening:
    improved = tuning.verdict == "improved"
    answer = f"Reword {some(tuning.wordings)}" if improved else "Keep the page's wording"
    about = (tuning.page, f"judge {tuning.judge}", f"writer {tuning.writer or 'none'}")
    causes = tuple(Cause(veto, marks=("Veto",)) for veto in tuning.vetoes)
    if improved and tuning.sealed and (lost := tuning.sealed.lost):
        names = some(dict.fromkeys(move.id for move in lost))
        causes += (Cause(f"These requests do worse with it: {names}.", marks=("The price",)),)
    tone: Tone = "good" if improved else "warn"
    return Opening(
        "tune", about, tuning.verdict.replace("_", " "), answer, tone, tuning.reason, causes
    )


def tuning_blocks(tuning: Tuning) -> Iterator[Block]:
    opening = tuning_opening(tuning)
    yield Heading(f"sweeper tune: {tuning.verdict}")
    yield Line(f"{opening.answer}. {tuning.reason}", opening.tone)
    yield Line(", ".join(("Page: " + opening.about[0], *opening.about[1:])))
    yield from (Line(f"Veto: {veto}", "warn") for veto in tuning.vetoes)
    yield from tuning_details(tuning)


def tuning_details(tuning: Tuning) -> Iterator[Block]:
    yield Line(_SEAL)
    yield from (Line(warning, "warn") for warning in tuning.warnings)
    for tool, change in tuning.wordings.items():
        yield Heading(tool)
        old, new = (
            {"name": w.name, "description": w.description}
            | {f"parameter {name}": text for name, text in w.parameters.items()}
            for w in (change.before, change.after)
        )
        rows: list[tuple[str, ...]] = [(k, old[k], new[k]) for k in new if old[k] != new[k]]
        yield Table(("Part", "Before", "After"), rows)
    for judge, shifts in tuning.sealed.judges.items() if tuning.sealed else ():
        assert tuning.sealed
        under = f", under {judge}" if len(tuning.sealed.judges) > 1 else ""
        yield Heading(f"The sealed half{under}")
        rows = [(k, str(s.utterances), _cell(s.before), _cell(s.after)) for k, s in shifts.items()]
        yield Table(("Tool", "Utterances", "Before", "After"), rows, (1, 2, 3))
    if tuning.sealed:
        yield Line(
            "Each interval is 95%, for other requests like these. A control passes uncalled."
        )
        several = len(tuning.sealed.judges) > 1
        yield from _moves("Requests lost", "Now goes to", tuning.sealed.lost, several)
        yield from _moves("Requests gained", "Went to", tuning.sealed.gained, several)
    if tuning.arm:
        yield Heading("To measure it, paste into sweeper.toml")
        yield Code(tuning.arm)
        yield Line("Check that each wording is true of its tool before you put it on the page.")
    yield Heading("Limits")
    yield Line(_LIMITS)
    yield Heading("Cost")
    dropped = f" Dropped unmeasured: {counted(tuning.dropped)}." if tuning.dropped else ""
    yield Line(f"Trials: {tuning.trials:,}. Candidates measured: {tuning.candidates}.{dropped}")
    yield spending_line(tuning.spending)


def _moves(title: str, other: str, moves: tuple[Move, ...], by_judge: bool) -> Iterator[Block]:
    rows: list[tuple[str, ...]] = [
        (
            f"{move.id}{f', under {move.judge}' * by_judge}: {shortened(move.text, 120)}",
            move.subject,
            f"{move.before} of {move.trials}",
            f"{move.after} of {move.trials}",
            "its own tool, and failed" if move.other == move.subject else move.other or "no tool",
        )
        for move in moves
    ]
    if rows:
        yield Heading(title)
        yield Table(("Request", "For", "Before", "After", other), rows, (2, 3))


def stage_links(tuning: Tuning) -> Iterator[Block]:
    yield Heading("Every trial")
    for name in tuning.stages:
        yield Line(f"The stage {name}", link=f"stages/{quote(name)}/report.html")


def tune_estimate_blocks(estimate: TuneEstimate) -> Iterator[Block]:
    yield Heading("Dry run: nothing was sent")
    yield Line(f"Tools that may be reworded: {', '.join(estimate.tools)}.")
    yield Line(f"Utterances: {estimate.open:,} open, {estimate.sealed:,} sealed.")
    yield Line(f"At most {estimate.most_trials:,} trials, roughly:")
    yield spending_line(estimate.spending)
    yield Line(f"Besides, at most {estimate.most_writer_requests} requests to the writer.")
