import pytest

from benchmarks.chaos import chaos, kill_during_commands


@pytest.mark.slow
def test_a_run_under_random_faults_equals_an_undisturbed_one():
    result = chaos(trials=80, faults=4, seed=3)
    assert not any(result["harm"].values()), result
    assert sum(result["faults"].values()) >= 3
    assert result["failures"]


@pytest.mark.slow
def test_a_kill_during_each_command_loses_and_leaves_nothing():
    result = kill_during_commands(kills=1, seed=1)
    assert not any(result["harm"].values()), result
    assert sum(result["faults"].values()) == 3
