"""A test of the whole library."""

def tenuto_test(name, srcs = None, deps = [], size = "small", **kwargs):
    """Builds NAME.cc against the library and the test support, with the IR verifier on.

    Args:
      name: the target.
      srcs: the sources, if they are not just NAME.cc.
      deps: anything more that the test needs.
      size: Bazel's test size.
      **kwargs: passed on to cc_test.
    """
    native.cc_test(
        name = name,
        size = size,
        srcs = srcs or [name + ".cc"],
        env = {"TENUTO_VERIFY": "1"},
        deps = deps + [
            "//lazy",
            "//tests/support",
            "//tests/support:scratch",
            "@tenuto_deps//:absl",
            "@tenuto_deps//:gtest",
        ],
        **kwargs
    )
