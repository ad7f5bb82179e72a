import pytest

from benchmarks.chaos import chaos


@pytest.mark.slow
def test_a_run_under_random_faults_equals_an_undisturbed_one():
    result = chaos(trials=120, faults=6, seed=3)
    assert not any(result["harm"].values()), result
    assert sum(result["faults"].values()) >= 4
    assert result["failures"]
