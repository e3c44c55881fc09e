# The manual's examples, taken from its pages.

load("//tests/python:pytest_test.bzl", "pytest_test")
load("//tests/support:tenuto_test.bzl", "tenuto_test")

genrule(
    name = "cpp_examples",
    srcs = [
        "cpp_examples.awk",
        "//:docs",
    ],
    outs = ["cpp_examples_test.cc"],
    cmd = "awk -f $(location cpp_examples.awk) $(locations //:docs) >$@",
)

tenuto_test(name = "cpp_examples_test")

pytest_test(
    name = "pages_test",
    srcs = ["pages_test.py"],
    data = ["//:docs"],
)
