"""A Bazel test that runs pytest with the package `tenuto`, PyTorch and NumPy at hand."""

def pytest_test(name, srcs, data = [], args = [], **kwargs):
    """Runs the cases in `srcs`, and reports each to Bazel.

    Args:
      name: the target's name.
      srcs: the test files. They share one process, as importing PyTorch takes seconds.
      data: other files that they need. A module beside a test file can be imported.
      args: more arguments for pytest.
      **kwargs: attributes of any test, such as `size`.
    """
    native.sh_test(
        name = name,
        srcs = ["//tests/python:pytest.sh"],
        args = ["$(rootpath %s)" % src for src in srcs] + args,
        data = srcs + data + ["//python"],
        **kwargs
    )
