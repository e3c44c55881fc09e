# Attention and its gradient, a block of scores at a time.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//runtime/cpu:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "row_functions",
    hdrs = ["row_functions.h"],
    visibility = [
        "//codegen/llvm/cpu:__pkg__",
        "//runtime/cpu:__subpackages__",
    ],
)

cc_library(
    name = "attention",
    srcs = glob(["*.cc"]) + ["scores.h"],
    hdrs = ["attention.h"],
    # The loops that join blocks rely on the vectoriser.
    copts = ["-O3"],
    deps = [
        ":row_functions",
        "//runtime/cpu/matmul",
    ],
)
