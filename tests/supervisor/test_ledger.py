from sweeper.store.folder import RunFolder
from sweeper.store.records import Trial
from sweeper.supervisor.ledger import Ledger
from sweeper.verdicts.rows import read_run
from sweeper.worker.messages import Measured
from tests.support.runs import FakeRun


async def test_a_trial_that_arrives_again_is_recorded_once(tmp_path):
    fake = FakeRun()
    old, new = Trial(**fake.trials[0]), Trial(**fake.trials.pop())
    folder = RunFolder(fake.write(tmp_path))
    async with folder.trials.appender() as trials, folder.failures.appender() as failures:
        ledger = Ledger(folder, read_run(folder), trials, failures)
        for trial in (old, new, new.model_copy(update={"launch": 2})):
            await ledger.record(Measured(trial=trial))
    assert list(folder.trials.read())[len(fake.trials) :] == [new]
