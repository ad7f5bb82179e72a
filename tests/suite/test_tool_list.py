"""A tool list may have keys of its own, but no misspelt one."""

import json

import pytest


def run_on(project, keys, expect):
    (project.path / "tools.json").write_text(json.dumps([{"name": "ping"} | keys]))
    return project.run("--manifest", "tools.json", expect=expect)


def test_a_list_with_keys_of_its_own_loads(project):
    own = {"uri": "/ping", "tags": [], "names": [], "$schema": "x", "outputSchema": {}, "id": 1}
    run_on(project, own, 0)
    assert project.trials()


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        *((key, "inputSchema") for key in ("inputShema", "input-schema", "schema", "paramters")),
        *((key, "description") for key in ("descripton", "desc")),
        ("annotation", "annotations"),
    ],
)
def test_a_misspelt_key_is_refused_with_its_hint(faked, key, meant):
    assert (
        f'unknown key "{key.lower()}". Did you mean "{meant}"?' in run_on(faked, {key: {}}, 2).err
    )
