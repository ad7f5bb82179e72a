"""Starts and resumes tunes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sweeper.errors import SweeperError, did_you_mean, naming_file_errors
from sweeper.progress import OnProgress, Progress
from sweeper.report.estimate import estimate
from sweeper.report.html.render import plain_page
from sweeper.settings.arm import Arm
from sweeper.settings.declarations import Scope, Settings, Thresholds, is_program
from sweeper.settings.experiment import Experiment, resolve_request
from sweeper.settings.judge import environment_for
from sweeper.settings.layers import from_flags, merge
from sweeper.settings.request import Request, StrPath, refuse_empty
from sweeper.settings.roles import connections_of, roles_of
from sweeper.store.folder import RunFolder
from sweeper.store.plan import Plan
from sweeper.store.records import RULES
from sweeper.store.run_info import RunInfo
from sweeper.suite.types import Utterance
from sweeper.supervisor.checks import check_request
from sweeper.supervisor.planning import describe_run
from sweeper.supervisor.resume import describe_resumed_run
from sweeper.text.blocks import as_markdown
from sweeper.text.secrets import passwords
from sweeper.tuning.candidates import Candidates, writer_of
from sweeper.tuning.folder import TuneFolder, TuneInfo, use_seal
from sweeper.tuning.proof import SEALED_REPEATS, Proof, prove
from sweeper.tuning.result import (
    Rewording,
    TuneEstimate,
    Tuning,
    arm_to_paste,
    reason_for,
    stage_links,
    tuning_blocks,
    tuning_details,
    tuning_opening,
)
from sweeper.tuning.seal import Halves, mark_of
from sweeper.tuning.search import FINALS, MOST_WATCHED, ROUNDS, Outcomes, Search
from sweeper.tuning.stages import TuneStages, outcomes_of
from sweeper.tuning.wording import Wording, Wordings, load_candidates, reworded
from sweeper.tuning.writer import PROPOSALS
from sweeper.verdicts.rows import RunData, grouped, read_run
from sweeper.verdicts.spending import Spending

WEAK = 0.8
NOT_FOR_A_TUNE = (
    *(name for name in (*Thresholds.model_fields, *Scope.model_fields) if name != "arms"),
    *("reuse", "stop_early", "keep", "metrics_file", "user_model", "grader"),
)
_CURED_BY_WORDS = ("not_selected", "wrong_tool", "bad_args", "malformed", "bypassed", "extra_call")


async def tune(
    suite: StrPath | None = None,
    *,
    writer: str | None = None,
    candidates: StrPath | None = None,
    tools: Sequence[str] = (),
    rename: bool = False,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Tuning:
    """Look for better wordings, as `sweeper tune` does. Raises SweeperError if it cannot tell."""
    with naming_file_errors():
        request = Request.of(suite, config, settings)
        info, folder = _choose(request, writer, candidates, tools, rename, out, resume)
        environ = environment_for(info.run.settings, request.environ)
        roles = [] if info.run.settings.scheduler else [*roles_of(info.run.settings).values()]
        roles += [writer_of(info.writer, info.run.settings, environ)] if info.writer else []
        for role in () if resume else roles:
            role.check_key(environ)
        with RunFolder(folder.path).locked():
            if not resume:
                folder.begin(info)
            on_progress(Progress("tune", 0, None, folder=folder.path))
            try:
                stages = TuneStages(folder, info.run, environ, on_progress)
                result = folder.result() or await _tune(info, stages)
            finally:
                if passwords():
                    folder.hide_secrets(info)
            folder.write("result.json", result)
            folder.write("result.md", as_markdown(tuning_blocks(result)))
            blocks = (*tuning_details(result), *stage_links(result))
            folder.write("result.html", plain_page(tuning_opening(result), blocks))
    return result


def dry_tune(
    suite: StrPath | None = None,
    *,
    writer: str | None = None,
    candidates: StrPath | None = None,
    tools: Sequence[str] = (),
    rename: bool = False,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    **settings: Any,
) -> TuneEstimate:
    with naming_file_errors():
        request = Request.of(suite, config, settings)
        info, _ = _choose(request, writer, candidates, tools, rename, out, resume)
    run, halves = info.run, Halves.of(info.run.suite.utterances)
    names = info.tools or tuple(tool for tool in halves.tools if not halves.lacking(tool))
    arms = max(map(len, info.candidates.values()), default=ROUNDS * PROPOSALS)
    most = (1 + FINALS) * len(halves.open)
    most += arms * (sum(u.tool in names for u in halves.open) + MOST_WATCHED)
    most += 2 * SEALED_REPEATS * len(_judges(run)) * len(halves.sealed)
    said = run.suite.model_copy(update={"utterances": (*halves.open, *halves.sealed)})
    rough = estimate(Plan(said, run.settings), run.settings, most, run.listed, 0, {})
    return TuneEstimate(
        tools=names,
        open=len(halves.open),
        sealed=len(halves.sealed),
        most_trials=most,
        most_writer_requests=arms * len(names) if info.writer else 0,
        spending=Spending(tokens=rough.tokens, cost=rough.cost),
    )


def _choose(
    request: Request,
    writer: str | None,
    candidates: StrPath | None,
    tools: Sequence[str],
    rename: bool,
    out: StrPath | None,
    resume: bool,
) -> tuple[TuneInfo, TuneFolder]:
    refuse_empty(out)
    refuse_empty(candidates)
    if stray := sorted(from_flags(request.flags).values.keys() & set(NOT_FOR_A_TUNE)):
        raise SweeperError(f"A tune makes its own plan and has no gate. Leave out {stray[0]}.")
    if resume:
        folder = TuneFolder(Path(out)) if out else TuneFolder.newest(request.runs_dir())
        saved = folder.info()
        if saved.run.rules != RULES and not folder.result():
            raise SweeperError(
                f"Cannot resume: {folder.path} began under version {saved.run.rules} of the "
                f"scoring rules, and this sweeper has version {RULES}. Start a new tune."
            )
        run = describe_resumed_run(saved.run, request, ignored=NOT_FOR_A_TUNE)
    else:
        experiment = resolve_request(request)
        _refuse_the_default_judge(experiment.settings)
        plain = {name: Settings.model_fields[name].default for name in NOT_FOR_A_TUNE}
        settings = experiment.settings.model_copy(update=plain | {"sessions": 1})
        run = describe_run(Experiment(settings, experiment.suite, experiment.request))
        folder = TuneFolder.new(Path(out) if out else None, run)
    halves = Halves.of(run.suite.utterances)
    named = merge(Settings, from_flags({"tools": tools})).tools if tools else ()
    given = load_candidates(Path(candidates), halves.tools) if candidates else {}
    given = {tool: given[tool] for tool in given if not named or tool in named}
    info = TuneInfo(
        run=run, tools=named or (*given,), writer=writer, candidates=given, rename=rename
    )
    if resume:
        for name in ("writer", "candidates", "tools", "rename"):
            if getattr(info, name) and getattr(info, name) != getattr(saved, name):
                raise SweeperError(f"Cannot resume: --{name} changed. Start a new tune.")
        info = saved.model_copy(update={"run": run})
    elif bool(writer) == bool(candidates):
        raise SweeperError("Give either --writer PROVIDER:MODEL or --candidates FILE.")
    _check(info, halves)
    return info, folder


def _refuse_the_default_judge(settings: Settings) -> None:
    if "judge" not in settings.model_fields_set and not all(
        arm.judge for arm in settings.arms.values()
    ):
        raise SweeperError(
            "Name a judge: the default model is too small to tell a good description from a poor "
            "one. Pass the model behind your visitors' agent as --judge PROVIDER:MODEL, or "
            "--judge embedded:smollm3-3b, which needs no key."
        )


def _check(info: TuneInfo, halves: Halves) -> None:
    if not halves.tools:
        raise SweeperError("The suite has no single-call utterance, placeholders aside. Add some.")
    for tool in info.tools:
        if tool not in halves.tools:
            hint = did_you_mean(tool, halves.tools)
            raise SweeperError(f'--tools: the suite has no "{tool}". {hint}')
        if not (info.writer or tool in info.candidates):
            raise SweeperError(f"--candidates has nothing for {tool}. Add it, or leave it out.")
    if info.tools:
        halves.refuse_short(info.tools)
    elif all(map(halves.lacking, halves.tools)):
        halves.refuse_short(halves.tools)
    if info.rename and not info.writer:
        raise SweeperError("--rename needs --writer, since --candidates holds only descriptions.")
    judges = (arm.judge or info.run.settings.judge for arm in info.run.settings.arms.values())
    if any(map(is_program, (info.writer, *judges))):
        raise SweeperError(
            "A command: judge sees the page as it is, and cannot tune. Name a model."
        )
    said = info.run.suite.model_copy(update={"utterances": (*halves.open, *halves.sealed)})
    check_request(info.run.model_copy(update={"suite": said}))


def _judges(run: RunInfo) -> dict[str, Arm]:
    """The first arm of each judge."""
    return {
        name: run.settings.arms[name] for name in connections_of(roles_of(run.settings)).values()
    }


async def _tune(info: TuneInfo, stages: TuneStages) -> Tuning:
    halves, judges = Halves.of(info.run.suite.utterances), _judges(info.run)
    first, arm = next(iter(judges.items()))
    survey = await stages.measure("survey", {first: arm}, halves.open)
    shown = (survey.manifests[name] for name in sorted({row.manifest for row in survey.rows}))
    page = {each.label(tool): Wording.of(tool) for each in shown for tool in each.tools}
    weak = info.tools or tuple(_weak(survey))
    if absent := [tool for tool in info.tools if tool not in page]:
        raise SweeperError(f"The page offers no {absent[0]}. See `sweeper smoke`.")
    short = [tool for tool in weak if halves.lacking(tool)]
    if not (tools := tuple(tool for tool in weak if tool not in short)):
        halves.refuse_short(short)
        _refuse_a_broken_page(survey)

    async def measure(
        stage: str, sets: Sequence[Wordings], said: Sequence[Utterance]
    ) -> list[Outcomes]:
        arms = {f"candidate {n}": reworded(arm, page, each) for n, each in enumerate(sets, 1)}
        run = await stages.measure(stage, arms, said)
        return [outcomes_of(run, name) for name in arms]

    source = Candidates(info, stages, halves, page)
    search = Search(halves.open, tools, measure, source.propose, outcomes_of(survey, first))
    await search.run()
    proof, uses = None, 0
    if best := search.best:
        uses = use_seal(info.run, {mark_of(u) for u in halves.sealed if u.tool in best})
        proof = await _open_seal(stages, judges, halves, page, best)
    improved = bool(proof and proof.holds)
    vetoes = [] if best else list(dict.fromkeys(search.vetoes))
    if proof:
        vetoes += proof.vetoes
    return Tuning(
        verdict="improved" if improved else "no_gain",
        reason=reason_for(proof, tools, search.measured),
        folder=str(stages.folder.path),
        page=info.run.settings.page_label,
        judge="{provider}:{model}".format(**info.run.judge_of(first)),
        writer=info.writer,
        stages=tuple(stage.path.name for stage in stages.folder.stages()),
        tools=tools,
        wordings={t: Rewording(before=page[t], after=best[t]) for t in best if improved},
        arm=arm_to_paste(arm, reworded(arm, page, best)) if improved else None,
        sealed=proof,
        seal_uses=uses,
        candidates=search.measured,
        dropped=source.dropped,
        vetoes=tuple(vetoes),
        warnings=tuple(_warnings(halves, short, uses)),
        trials=sum(len(read_run(stage).rows) for stage in stages.folder.stages()),
        spending=stages.spending(),
    )


def _warnings(halves: Halves, short_tools: list[str], seal_uses: int) -> Iterator[str]:
    if short_tools:
        yield halves.shortage(short_tools)
    if not any(u.kind == "control" for u in halves.sealed):
        yield (
            "No control is sealed, so nothing shows whether a wording draws calls that nobody "
            "asked for. Add some."
        )
    if seal_uses > 1:
        yield (
            f"This sealed half has now been used {seal_uses} times. Each try gives luck another "
            "chance, so add new utterances."
        )


def _weak(survey: RunData) -> Iterator[str]:
    for tool, rows in sorted(grouped(survey.rows, lambda row: row.expected_tool or "").items()):
        if tool and sum(row.outcome not in _CURED_BY_WORDS for row in rows) < WEAK * len(rows):
            yield tool


def _refuse_a_broken_page(survey: RunData) -> None:
    """Refuse a page whose tools fail for other causes, lest it be told that no tool is weak."""
    for tool, rows in grouped(survey.rows, lambda row: row.expected_tool).items():
        if tool and sum(row.passed for row in rows) < WEAK * len(rows):
            raise SweeperError(
                f"{tool} fails for a cause that no wording mends. See `sweeper run`."
            )


async def _open_seal(
    stages: TuneStages, judges: dict[str, Arm], halves: Halves, page: Wordings, best: Wordings
) -> Proof:
    tuned = {f"{name} tuned": reworded(arm, page, best) for name, arm in judges.items()}
    run = await stages.measure("sealed", judges | tuned, halves.sealed, SEALED_REPEATS)
    meetings = {n: (outcomes_of(run, n), outcomes_of(run, f"{n} tuned")) for n in judges}
    return prove(halves.sealed, best, meetings)
