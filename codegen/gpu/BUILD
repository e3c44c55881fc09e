# What is particular to a GPU in a program's kernels, short of their code.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "thread_plan",
    srcs = [
        "lanes.cc",
        "thread_plan.cc",
    ],
    hdrs = [
        "lanes.h",
        "thread_plan.h",
    ],
    deps = [
        "//codegen/kernel",
        "//runtime:program",
    ],
)

cc_library(
    name = "kernels",
    srcs = [
        "products.cc",
        "scatters.cc",
    ],
    hdrs = [
        "products.h",
        "scatters.h",
    ],
    deps = [
        ":thread_plan",
        "//codegen/kernel:kernel_builder",
    ],
)
