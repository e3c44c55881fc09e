# From a recorded graph to a canonical one.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "canonicalize",
    srcs = [
        "canonicalize.cc",
        "compilable.cc",
        "graph_builder.cc",
        "recompute.cc",
        "recompute.h",
    ],
    hdrs = [
        "canonicalize.h",
        "compilable.h",
        "graph_builder.h",
    ],
    deps = [
        "//ir:graph",
        "//ir/interpreter:element_ops",
    ],
)

cc_library(
    name = "resolve",
    srcs = ["resolve.cc"],
    hdrs = ["resolve.h"],
    deps = [
        ":canonicalize",
        "//ir/shapes",
        "//ir/shapes:size_solver",
    ],
)
