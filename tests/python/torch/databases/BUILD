load("//tests/python:pytest_test.bzl", "pytest_test")

pytest_test(
    name = "databases_test",
    size = "large",
    srcs = ["databases_test.py"],
    data = glob(
        ["*.py"],
        exclude = ["databases_test.py"],
    ) + ["verdicts.txt"],
)
