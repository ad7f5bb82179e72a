"""A folder is one topic, and a class name means one thing."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
MOST_FILES = 16
FILES = [
    path.relative_to(ROOT)
    for package in ("sweeper", "judge", "browser")
    for path in (ROOT / package).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def test_no_folder_holds_more_files_than_one_topic_needs():
    sizes = Counter(str(path.parent) for path in FILES)
    # It has a file for each command.
    assert sizes.pop("sweeper/cli")
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in (path for path in FILES if path.suffix == ".py"):
        for node in ast.walk(ast.parse((ROOT / path).read_text())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path))
    assert homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
