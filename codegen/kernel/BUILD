# Loop nests, for no target in particular.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = ["kernel.h"],
    deps = ["//ir:graph"],
)

cc_library(
    name = "transforms",
    srcs = [
        "kernel_signature.cc",
        "long_rows.cc",
        "loop_order.cc",
        "loop_transforms.cc",
        "narrow_loops.cc",
        "shared_scatter.cc",
    ],
    hdrs = [
        "kernel_signature.h",
        "long_rows.h",
        "loop_order.h",
        "loop_transforms.h",
        "narrow_loops.h",
        "shared_scatter.h",
    ],
    deps = [
        ":kernel",
        "//codegen:target",
    ],
)

cc_library(
    name = "kernel_builder",
    srcs = [
        "kernel_builder.cc",
        "prologue.cc",
    ],
    hdrs = [
        "kernel_builder.h",
        "prologue.h",
    ],
    deps = [
        ":transforms",
        "//codegen/fusion",
    ],
)
