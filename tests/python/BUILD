load(":pytest_test.bzl", "pytest_test")

exports_files(
    [
        "op_cases.py",
        "pytest.sh",
    ],
    visibility = ["//tests:__subpackages__"],
)

pytest_test(
    name = "package_test",
    size = "medium",
    srcs = glob(["*_test.py"]),
    data = [
        "op_cases.py",
        "oracle.py",
        "//tests/runtime:version_1.tenuto",
        "//tests/runtime:version_2.tenuto",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*.py"]),
    visibility = ["//tests/api:__pkg__"],
)
