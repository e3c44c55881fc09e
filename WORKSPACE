workspace(name = "tenuto")

load("//:deps.bzl", "tenuto_deps")
load("//toolchain:python.bzl", "bindings_repository", "libtorch_repository", "torch_repository")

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

tenuto_deps()

bindings_repository(name = "tenuto_python")

torch_repository(name = "tenuto_torch")

libtorch_repository(name = "tenuto_libtorch")
