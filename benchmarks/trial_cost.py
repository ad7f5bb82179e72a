"""Times one trial in sweeper, in a bare Playwright loop and in a peer, side by side.

    python -m benchmarks.trial_cost [--browser PATH] [--judge-delay 1] [--peer COMMAND]

Every trial loads the page once, so the site's server times all contenders alike: from the first
load after a warm-up to the last. The contenders take turns, and a ratio is the median of the
rounds' own ratios. COMMAND is run by the shell with {url}, {suite} (a webmcp-evals file),
{base_url} (a Chat Completions judge) and {browser} filled in.
"""

import argparse
import asyncio
import operator
import shlex
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from playwright.async_api import Browser, async_playwright

from sweeper.recording.file import write_recording
from sweeper.recording.model import RecordedCall, RecordedTool, Recording, call_text
from sweeper_browser.locate import find_browser
from sweeper_browser.switches import switches
from tests.support import pages
from tests.support.project import Project
from tests.support.servers import obey

SHOWS = "() => { document.querySelector('output').append('Shown'); return 'pong' }"
COUNTED = {"n": {"type": "integer"}}
PAGE = pages.page(
    pages.register("ping", annotations={"readOnlyHint": True}, properties=COUNTED),
    pages.register("show", SHOWS),
    body="<output></output>",
)


async def bare_trial(browser: Browser, url: str) -> None:
    """Only open a fresh context, load, list, invoke and close."""
    context = await browser.new_context()
    page = await context.new_page()
    cdp = await context.new_cdp_session(page)
    added, responded = asyncio.Future(), asyncio.Future()
    cdp.once("WebMCP.toolsAdded", added.set_result)
    cdp.once("WebMCP.toolResponded", responded.set_result)
    await page.goto(url)
    await cdp.send("WebMCP.enable")
    tool = (await added)["tools"][0]
    call = {"frameId": tool["frameId"], "toolName": tool["name"], "input": {}}
    await cdp.send("WebMCP.invokeTool", call)
    assert (await responded)["output"] == "pong"
    await context.close()


async def bare_loop(executable: str, url: str, trials: int, concurrency: int) -> None:
    remaining = iter(range(trials))

    async def slot(browser: Browser) -> None:
        for _ in remaining:
            await bare_trial(browser, url)

    async with async_playwright() as playwright:
        # With sweeper's own switches, so that the ratio is the cost of sweeper's work alone.
        browser = await playwright.chromium.launch(executable_path=executable, args=switches(()))
        await asyncio.gather(*(slot(browser) for _ in range(concurrency)))
        await browser.close()


def write_cases(project: Project, trials: int) -> None:
    messages = (
        {"role": "user", "type": "message", "content": f"call ping #{n}"} for n in range(trials)
    )
    project.write_suite(
        [{"messages": [m], "expectedCall": [{"functionName": "ping"}]} for m in messages]
    )


def contenders(project: Project, options: argparse.Namespace) -> dict[str, Callable[[int], None]]:
    def sweeper(trials: int) -> None:
        project.out = Path(tempfile.mkdtemp(dir=project.path))
        pace = ["--concurrency", options.concurrency, "--settle", 2]
        project.run("--out", project.out, "--browser", options.browser, *pace)
        assert [trial["outcome"] for trial in project.trials()] == ["ok"] * trials

    def verified(trials: int) -> None:
        said = [
            {
                "text": f"call show #{n}",
                "verify": [{"selector": "output", "text": "Shown"}],
            }
            for n in range(trials)
        ]
        project.write_suite({"tools": [{"name": "show", "utterances": said}]})
        sweeper(trials)

    def smoke(trials: int, *flags: str) -> None:
        said = [{"text": f"Ping {n}", "expectedArgs": {"n": n}} for n in range(trials)]
        project.write_suite({"tools": [{"name": "ping", "utterances": said}]})
        project.env["SWEEPER_CONCURRENCY"] = str(options.concurrency)
        page = ["--url", project.site.url, "--browser", options.browser]
        project.sweeper("smoke", "suite.json", *page, *flags)

    def recorded(trials: int, *flags: str) -> None:
        calls = [
            RecordedCall(call=call_text("ping", {"n": n}), does={"result": "pong"})
            for n in range(trials)
        ]
        tools = {"ping": RecordedTool(annotations=("readOnly",)), "show": RecordedTool()}
        write_recording(project.path / "calls.yaml", Recording(tools=tools, calls=tuple(calls)))
        smoke(trials, "--recording", "calls.yaml", *flags)

    def bare(trials: int, concurrency: int = options.concurrency) -> None:
        asyncio.run(bare_loop(options.browser, project.site.url, trials, concurrency))

    def peer(trials: int) -> None:
        places = {
            "url": project.site.url,
            "suite": project.path / "suite.json",
            "base_url": f"{project.judge.url}v1",
            "browser": options.browser,
        }
        command = options.peer.format(**{k: shlex.quote(str(v)) for k, v in places.items()})
        asked = len(project.judge.requests)
        subprocess.run(command, shell=True, check=True, cwd=project.path, capture_output=True)
        assert len(project.judge.requests) - asked >= trials, "the peer did not ask the judge"

    found = {"sweeper": sweeper}
    if not options.judge_delay:
        found |= {"bare loop": bare, "with verify": verified, "smoke": smoke}
        found |= {"recorded": recorded, "serial loop": lambda trials: bare(trials, 1)}
        found["reset"] = lambda trials: recorded(trials, "--reset", f"{project.site.url}reset")
    found |= {"peer": peer} if options.peer else {}
    return {name: each for name, each in found.items() if name in (options.only or found)}


def milliseconds_a_trial(
    project: Project, contender: Callable[[int], None], warm_up: int, trials: int
) -> float:
    loads: list[float] = []

    def load(request) -> None:
        loads.append(time.perf_counter())
        request.reply(PAGE)

    project.site.pages |= {"": load, "reset": "Done"}
    write_cases(project, warm_up + trials)
    contender(warm_up + trials)
    # A preflight adds one, and so does a look at what the page does by itself.
    assert len(loads) - warm_up - trials in (0, 1, 2), "a trial does not load the page exactly once"
    return 1000 * (loads[-1] - loads[-1 - trials]) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--browser", default=find_browser(None))
    parser.add_argument("--trials", type=int, default=96)
    parser.add_argument("--peer-trials", type=int, default=5)
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--judge-delay", type=float, default=0)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--peer")
    parser.add_argument("--only", nargs="+", metavar="CONTENDER")
    options = parser.parse_args()
    costs: defaultdict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        project.judge.script = lambda body: time.sleep(options.judge_delay) or obey(body)
        for _ in range(options.rounds):
            for name, contender in contenders(project, options).items():
                size = (2 * options.concurrency, options.trials)
                size = (1, options.peer_trials) if name == "peer" else size
                costs[name].append(milliseconds_a_trial(project, contender, *size))
    for name, rounds in costs.items():
        base = "bare loop" if "bare loop" in costs and name != "peer" else "sweeper"
        base = "serial loop" if name == "reset" else base if base in costs else name
        ratio = statistics.median(map(operator.truediv, rounds, costs[base]))
        spread = f"{min(rounds):.0f} to {max(rounds):.0f}"
        against = "" if name == base else f", {ratio:.2f} times {base}"
        print(f"{name}: {statistics.median(rounds):.0f} ms a trial ({spread}){against}")


if __name__ == "__main__":
    main()
