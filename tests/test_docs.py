"""The Python blocks of each page run in order, as one program, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OPTIONAL = ("torch", "jax")  # what a page may import that the `dev` extra lacks


def program(text):
    """The blocks, each on the lines that it has in the page, so that a traceback points there."""
    code = ""
    for block in BLOCK.finditer(text):
        code += "\n" * (text.count("\n", 0, block.start(1)) - code.count("\n")) + block[1]
    return code


def run(code, folder):
    paths = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    environment = os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "Agg"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


PROGRAMS = {page.name: program(page.read_text(encoding="utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [page for page, code in PROGRAMS.items() if code])
def test_a_page_runs(page, tmp_path, oracle):
    for package in OPTIONAL:
        if re.search(rf"^(import|from) {package}\b", PROGRAMS[page], re.MULTILINE):
            oracle(package)
    result = run(PROGRAMS[page], tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_broken_block_fails_at_its_line_of_the_page(tmp_path):
    page = "# A\n```python\nx = 0\n```\n\n```sh\nls\n```\n```python\n1 / x\n```\n"
    result = run(program(page), tmp_path)
    assert result.returncode == 1
    assert "line 10" in result.stderr and "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_only_blocks_that_need_a_gpu_are_left_out(page):
    """Those are fenced as `py`."""
    text = page.read_text(encoding="utf-8")
    left_out = re.findall(r"^ *```py.*?```", BLOCK.sub("", text), re.MULTILINE | re.DOTALL)
    assert [block for block in left_out if "cupy" not in block] == []
