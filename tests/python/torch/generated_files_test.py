"""The stubs and the lists of ops are current."""

import sys
from pathlib import Path

import pytest

sys.path.append("python/tools")
from generate import PAGES


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_file_is_current(name):
    assert Path(name).read_text() == PAGES[name](), "run ./run generate"
