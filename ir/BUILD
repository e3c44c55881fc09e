# Graphs of primitives.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//files:__subpackages__",
    "//ir:__subpackages__",
    "//lazy:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "op_kind",
    srcs = [
        "dtype.cc",
        "faults.cc",
        "op_kind.cc",
    ],
    hdrs = [
        "dtype.h",
        "faults.h",
        "op_kind.h",
    ],
    textual_hdrs = [
        "dtypes.def",
        "ops.def",
    ],
    deps = [
        "//base:locks",
        "//include:base",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)

cc_library(
    name = "graph",
    srcs = ["graph.cc"],
    hdrs = [
        "attributes.h",
        "graph.h",
    ],
    deps = [
        ":op_kind",
        "//symint",
    ],
)

cc_library(
    name = "verifier",
    srcs = ["verifier.cc"],
    hdrs = ["verifier.h"],
    deps = ["//ir/shapes"],
)
