workspace(name = "tenuto")

load("//toolchain:prefix.bzl", "prefix_repository")
load("//toolchain:python.bzl", "python_repository")

# Bazel 7 loads these three for any C++ target. Stand-ins keep it from downloading them.
[
    local_repository(
        name = name,
        path = "toolchain/stubs/" + name,
    )
    for name in [
        "bazel_skylib",
        "rules_cc",
        "rules_python",
    ]
]

prefix_repository(name = "tenuto_deps")

python_repository(name = "tenuto_python")
