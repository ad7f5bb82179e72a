"""webmcp-evals files as their authors extend and wrap them."""

import json

import pytest

from sweeper.errors import SweeperError
from sweeper.suite.formats.load import load_suite
from sweeper.suite.tool_list import is_suite

MESSAGE = {"role": "user", "type": "message", "content": "Find a hat"}
CALL = {"functionName": "search", "arguments": {"q": "hat"}}
ENTRY = {"messages": [MESSAGE], "expectedCall": [CALL]}


@pytest.fixture
def load(tmp_path):
    def load(document):
        (tmp_path / "cases.json").write_text(json.dumps(document))
        return load_suite(tmp_path / "cases.json")

    return load


@pytest.mark.parametrize(
    ("document", "warning"),
    [
        ([ENTRY | {"belts": ["white"], "notes": "x", "id": 7}], '"belts", "notes", "id"'),
        ([{"messages": [MESSAGE | {"lang": "en"}], "expectedCall": [CALL | {"why": 1}]}], '"why"'),
        ({"url": "http://localhost:1/", "evals": [ENTRY]}, 'under "evals"'),
        ({"version": 2, "tools": [{"name": "search"}], "Cases": [ENTRY]}, '"version", "tools"'),
        (ENTRY, "one entry"),
    ],
)
def test_it_loads_as_the_plain_file_does_with_a_warning(load, document, warning):
    suite = load(document)
    assert suite.utterances == load([ENTRY]).utterances
    assert warning in " ".join(suite.warnings)
    assert suite.url == (document.get("url") if isinstance(document, dict) else None)
    assert is_suite(document)


@pytest.mark.parametrize(
    ("document", "place"),
    [
        ([ENTRY | {"verfy": []}], r"\[0\]: unknown key"),
        ([ENTRY | {"expected_args": {}}], r"\[0\]: unknown key"),
        ([ENTRY | {"expectedCall": [{"functionName": "search", "args": {}}]}], "expectedCall"),
        ({"evals": [ENTRY, ENTRY | {"expectedCalls": []}]}, r"evals\[1\]: unknown key"),
        ({"uri": "/", "evals": [ENTRY]}, 'Did you mean "url"'),
        (ENTRY | {"answr": "x"}, "cases.json: unknown key"),
    ],
)
def test_a_key_that_resembles_a_real_one_stays_an_error(load, document, place):
    with pytest.raises(SweeperError, match=place):
        load(document)


def test_entries_beside_a_suite_of_sweepers_own_are_refused_by_name(load):
    with pytest.raises(SweeperError, match="evals: these entries would not be measured"):
        load({"tools": [{"name": "search", "utterances": ["Hats"]}], "evals": [ENTRY]})


def test_a_run_shows_the_warning(faked):
    faked.write_suite([ENTRY | {"belts": 1}])
    assert '"belts"' in faked.run().err
    assert any('"belts"' in caveat for caveat in faked.report()["run"]["caveats"])
