"""An outside agent that does as the utterance says, over Playwright's CDP connection."""

import os
import subprocess
import sys
import time

said = os.environ["TRIAL_UTTERANCE"]
if said == "hang":
    subprocess.run(["sh", "-c", "setsid sleep 600 &"], check=True)
    time.sleep(600)
while said == "flood":
    print("x" * 10_000)
if said == "crash":
    sys.exit(f"no luck with {os.environ['AGENT_API_KEY']}")

from playwright.sync_api import sync_playwright  # noqa: E402

with sync_playwright() as playwright:
    browser = playwright.chromium.connect_over_cdp(os.environ["TRIAL_CDP_URL"])
    [page] = (page for context in browser.contexts for page in context.pages)
    assert page.url == os.environ["TRIAL_PAGE_URL"]
    for word in said.split():
        if word == "click":
            page.click("button")
        elif word == "close":
            page.close()
        else:
            call = "async n => document.modelContext.executeTool((await document.modelContext.getTools()).find(t => t.name == n), {})"
            page.evaluate(call, word)
print("It is done.")
