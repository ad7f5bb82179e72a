import re
from pathlib import Path

import pytest

from sweeper.errors import SweeperError
from sweeper.files.documents import read_document

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
STAIRS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70))


def read(folder, suffix, content):
    path = folder / f"file.{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_document(path)


def test_yaml_words_times_and_dates_stay_text(tmp_path):
    texts = ["no", "on", "18:30", "2026-03-01", "02134", "1_000", "Is it open?", "="]
    assert read(tmp_path, "yaml", f"[{', '.join(texts)}]") == texts


def test_yaml_numbers_booleans_and_null_are_typed(tmp_path):
    found = read(tmp_path, "yaml", r'[-5, 1e3, .5, 0x10, True, ~, "5", !!str 5, "\ud83c\udf44"]')
    assert found == [-5, 1000, 0.5, 16, True, None, "5", "5", "🍄"]


def test_own_yaml_keys_win_over_merged_ones(tmp_path):
    found = read(tmp_path, "yaml", "- &base {a: 1, b: 2}\n- {b: 3, <<: *base}")
    assert found[1] == {"a": 1, "b": 3}


@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_nesting_is_allowed_up_to_64_levels(tmp_path, suffix):
    assert str(read(tmp_path, suffix, "[" * 64 + "]" * 64)) == "[" * 64 + "]" * 64
    for too_deep in ("[" * 65 + "]" * 65, "[" * 1_000_000):
        with pytest.raises(SweeperError, match="over 64 levels"):
            read(tmp_path, suffix, too_deep)


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("json", '{"a": [{"b": 1, "b": 2}]}', 'a[0]: the key "b" appears twice'),
        ("yaml", "a: 1\na: 2", 'line 2: the key "a" appears twice'),
        ("json", '{"a": [NaN]}', "a[0]: NaN"),
        ("json", '{"a": 1e999}', "a: NaN"),
        ("yaml", "a: .nan", "a: NaN"),
        ("json", "9" * 5000, "out of range"),
        ("json", r'{"a": "\ud800"}', "a: has half a character"),
        ("yaml", r'"\ud800": 1', r'["\ud800"]: has half a character'),
        ("json", '{"a": 1,\n}', "not valid JSON"),
        ("yaml", "a: b: c", "line 1, column 5: not valid YAML"),
        ("yaml", "- a:\xa0b\n  c: d\n", "not valid YAML"),
        ("yaml", "a:\n\tb: 1", r'in "\tb: 1"'),
        ("json", "```json\n{}\n```", 'in "```json"'),
        ("yaml", "a: \x1b", "not valid YAML"),
        ("yaml", "%YAML 1.3\n---\na: 1", "not valid YAML"),
        ("yaml", "a: 1\n---\nb: 2", "a second document"),
        ("yaml", "a: !!python/name:len", "is not supported"),
        ("yaml", "[a]: 1", "a key must be text"),
        ("yaml", "a: &x [*x]", "inside its own"),
        ("yaml", LAUGHS, "aliases expand"),
        ("yaml", STAIRS, "over 64 levels"),
        ("json", " \n", "the file is empty"),
        ("json", "{}".encode("utf-16"), "Save the file as UTF-8"),
        ("yaml", "a: café".encode("cp1252"), "Save the file as UTF-8"),
        ("yaml", "- a\n" * 100_001, "over 100,000 list entries"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_document_is_refused_with_its_cause(tmp_path, suffix, content, message):
    with pytest.raises(SweeperError, match=re.escape(message)):
        read(tmp_path, suffix, content)


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    with pytest.raises(SweeperError, match="over 20 MB"):
        read(tmp_path, "json", b" " * (20 * 2**20 + 1))
    with pytest.raises(SweeperError, match="over 20 MB"):
        read_document(Path("/dev/zero"))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SweeperError, match=r"gone\.yaml: cannot be read: No such file"):
        read_document(tmp_path / "gone.yaml")
