import inspect

import pytest
import tenuto


def test_an_error_names_the_line_that_recorded_the_op():
    x = tenuto.arange(3)
    good = x[tenuto.tensor([1])]
    bad, line = x[tenuto.tensor([7])], inspect.currentframe().f_lineno
    with pytest.raises(IndexError, match=rf"recorded at .*debugging_test.py:{line}\)"):
        (good + bad).item()


def test_running_at_once():
    tenuto.set_run_at_once(True)
    try:
        with pytest.raises(ZeroDivisionError):
            tenuto.arange(3) // 0
    finally:
        tenuto.set_run_at_once(False)


def test_explain():
    text = tenuto.explain(lambda: (tenuto.ones(2, 2).cumsum(0) @ tenuto.ones(2, 2)).sum().item())
    assert text.startswith("item computes")
    assert "not fused: cumsum and matmul" in text


def test_a_picture_is_drawn_by_dot(tmp_path, monkeypatch):
    picture = tenuto.Picture(tenuto.ones(2).exp().cumsum(0))
    assert picture.dot.startswith("digraph")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="Graphviz"):
        picture.svg()
    (tmp_path / "dot").write_text('#!/bin/sh\nread -r line; echo "$1 $line"')
    (tmp_path / "dot").chmod(0o755)
    assert picture._repr_svg_() == "-Tsvg digraph tenuto {\n"
