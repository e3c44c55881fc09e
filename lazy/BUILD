load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//bench:__pkg__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__pkg__",
])

# Recording, storage, the cache and running: everything but the ops.
cc_library(
    name = "core",
    srcs = glob(["*.cc"]) + [":build_id"],
    hdrs = glob(["*.h"]),
    deps = [
        "//base:settings",
        "//codegen/driver",
        "//codegen/llvm:source_line",
        "//files:container",
        "//include:api",
        "//ir:interpreter",
        "//ir:resolve",
        "//ir:text",
        "//runtime:executor",
        "//runtime:generator",
        "@tenuto_deps//:json",
    ],
    alwayslink = True,
)

cc_library(
    name = "lazy",
    visibility = ["//:__subpackages__"],
    deps = [
        ":core",
        "//lazy/autograd",
        "//lazy/io",
        "//lazy/ops",
    ],
)

alias(
    name = "inspect",
    actual = ":core",
)

genrule(
    name = "build_id",
    srcs = [
        "//codegen:sources",
        "//codegen/driver:sources",
        "//codegen/llvm:sources",
        "//ir:sources",
        "//runtime:sources",
        "//symint:sources",
        "//toolchain:build.yml",
    ],
    outs = ["build_id.cc"],
    cmd = """
        hash=$$(cat $(SRCS) | sha256sum | cut -c1-32)
        echo "namespace tenuto::lazy { extern const char kBuildId[] = \\"$$hash\\"; }" >$@
    """,
)
