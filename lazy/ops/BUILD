# The op library: every public op, written on the primitives of ir/ops.def.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "ops",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//lazy:__subpackages__"],
    deps = [
        "//include:api",
        "//ir:graph",
        "//ir:op_kind",
        "//lazy:core",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)
