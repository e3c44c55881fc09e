# The shape of each primitive, and what it demands of its operands.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//ir:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "shapes",
    srcs = [
        "shape_inference.cc",
        "view_shapes.cc",
        "view_shapes.h",
    ],
    hdrs = ["shape_inference.h"],
    deps = ["//ir:graph"],
)

cc_library(
    name = "size_solver",
    srcs = ["size_solver.cc"],
    hdrs = ["size_solver.h"],
    visibility = ["//ir/passes:__pkg__"],
    deps = [":shapes"],
)
