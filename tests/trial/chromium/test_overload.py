"""An overloaded machine must not change what is measured."""

import os
from collections import Counter

import pytest

from tests.support.pages import page, register

# A fixed amount of work, so that it takes longer the less CPU it gets.
WORK = "const work = rounds => { let x = 1; for (let i = 0; i < rounds; i++) x = (x * 48271) % 2147483647; return x };"
SLICED = f"let left = 20; const slice = () => {{ work(1e6); if (--left) setTimeout(slice); else {{ {register('t')} }} }}; setTimeout(slice);"
PAGES = {
    "slow-tool": page(WORK, register("t", "() => work(4e7)")),
    "slow-page": page(WORK, SLICED),
    "late-tool": page(register("t", "() => new Promise(done => setTimeout(done, 30000, 1))")),
    "no-tool": page(),
}
OUTCOMES = {
    "slow-tool": "ok",
    "slow-page": "ok",
    "late-tool": "exec_error",
    "no-tool": "not_registered",
}


@pytest.mark.slow
def test_outcomes_are_the_same_at_concurrency_1_and_32_on_one_core(project):
    project.site.pages |= PAGES
    utterances = [{"id": name, "url": name, "text": "call t"} for name in PAGES]
    project.write_suite({"tools": [{"name": "t", "utterances": utterances}]})
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for concurrency, repeats in ((1, 1), (32, 8)):
        project.out = project.path / f"at-{concurrency}"
        pace = ["--concurrency", concurrency, "--repeats", repeats, "--out", project.out]
        project.sweeper(
            *project.arguments(*pace, "--settle", 1, "--tool-timeout", 1.5), prefix=one_core
        )
        found = Counter((trial["utterance_id"], trial["outcome"]) for trial in project.trials())
        assert found == dict.fromkeys(OUTCOMES.items(), repeats)
