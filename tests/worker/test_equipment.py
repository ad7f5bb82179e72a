"""What a worker starts."""

from tests.support.servers import obey


def test_a_manifest_run_starts_no_driver_and_imports_no_playwright(project):
    children = []

    def script(body):
        [worker] = project.find("worker")
        children.append(worker.children(recursive=True))
        return obey(body)

    project.judge.script = script
    # The worker then writes each module that it imports to its log.
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    project.run(*project.listing("ping"))
    assert children == [[]] * 5
    imports = (project.out / "logs/session-1.log").read_text()
    assert "sweeper.trial.play" in imports
    assert "playwright" not in imports
