"""What a worker reports of a trial."""

from tests.support.fakes import FakeTool


def test_each_trial_reports_its_own_result_error_and_changes(faked):
    faked.launcher.tools = [
        FakeTool("answers", result={"n": 1}),
        FakeTool("throws", error="boom"),
        FakeTool("draws", result=None, changes=("dom",)),
        FakeTool("idles", result=None),
    ]
    names = [tool.name for tool in faked.launcher.tools]
    tools = [{"name": name, "utterances": [{"id": name, "text": f"call {name}"}]} for name in names]
    faked.write_suite({"tools": tools})
    faked.run()
    trials = faked.by_id()
    assert [trials[name]["outcome"] for name in names] == ["ok", "exec_error", "ok", "silent_fail"]
    assert trials["answers"]["steps"][0]["result"] == {"n": 1}
    assert "boom" in trials["throws"]["reason"]
