"""A stopped tune resumes, and what sweeper writes is no part of a served site."""

import json
import signal

import pytest

from tests.support.project import wait_for
from tests.tuning.test_tune import GOOD, WRITER, arguments, prepare, tune, written


@pytest.mark.parametrize("out", [(), ("--out", "tuned"), ("--runs-dir", ".")])
def test_a_tune_of_the_working_folder_resumes_after_its_seal_is_opened(faked, out):
    sound = prepare(faked, GOOD).judge.script
    (faked.path / "index.html").write_text("<title>Shop</title>")
    faked.judge.script = lambda b: (401, {}) if any(faked.path.glob("**/seals/*")) else sound(b)
    faked.sweeper("tune", "suite.json", "--serve", ".", *faked.judge.flags, *WRITER, *out, expect=2)
    faked.judge.script = sound
    assert json.loads(faked.sweeper("tune", "--resume", *out, "--json").out)["seal_uses"] == 1
    (faked.path / "index.html").write_text("<title>Another</title>")
    error = faked.sweeper("tune", "--resume", *out, expect=2).err
    assert "(newer than the run: index.html)" in error


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_loses_no_reply_of_the_writer(faked, stop, code):
    sound = prepare(faked, GOOD).judge.script
    faked.judge.script = lambda b: faked.judge.hang if len(written(faked)) == 2 else sound(b)
    process = faked.start(*arguments(faked, *WRITER))
    wait_for(lambda: len(written(faked)) == 2)
    process.send_signal(stop)
    faked.finish(process, code)
    faked.judge.script = sound
    assert (tune(faked, "--resume")["verdict"], len(written(faked))) == ("improved", 3)
