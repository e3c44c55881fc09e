"""Runs the Python blocks of each page in order, in a process of their own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


PAGES = [page for page in sorted(Path("docs").glob("*.md")) if blocks(page, "python")]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_the_examples_run(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks(page, "python")))
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    if page.name == "debugging.md":
        assert printed.strip() == blocks(page, "text")[0].strip()
