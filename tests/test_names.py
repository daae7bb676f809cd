import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_class_name_means_one_thing():
    paths = [
        path for top in ("cascade_ref", "backends", "tools") for path in ROOT.glob(f"{top}/**/*.py")
    ]
    nodes = [node for path in paths for node in ast.parse(path.read_bytes()).body]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert len(counts) > 100
    assert [name for name, count in counts.items() if count > 1] == ["Cascade"]  # and its drop-in
