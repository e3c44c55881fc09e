# The steps of a program, and its plan for memory.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "schedule",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen/gpu:kernels",
        "//codegen/kernel:kernel_builder",
        "//runtime:program",
    ],
)
