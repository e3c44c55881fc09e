load("//toolchain:rules.bzl", "cc_library", "sources")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//files:__pkg__",
    "//lazy:__subpackages__",
    "//runtime:__pkg__",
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
    textual_hdrs = ["ops.def"],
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
    hdrs = ["graph.h"],
    deps = [
        ":op_kind",
        "//symint",
    ],
)

cc_library(
    name = "shape_inference",
    srcs = [
        "shape_inference.cc",
        "view_shapes.cc",
        "view_shapes.h",
    ],
    hdrs = ["shape_inference.h"],
    deps = [":graph"],
)

cc_library(
    name = "canonicalize",
    srcs = [
        "canonicalize.cc",
        "compilable.cc",
        "graph_builder.cc",
    ],
    hdrs = [
        "canonicalize.h",
        "compilable.h",
        "graph_builder.h",
    ],
    deps = [
        ":element_ops",
        ":graph",
    ],
)

cc_library(
    name = "resolve",
    srcs = [
        "resolve.cc",
        "size_solver.cc",
        "size_solver.h",
    ],
    hdrs = ["resolve.h"],
    deps = [
        ":canonicalize",
        ":shape_inference",
    ],
)

cc_library(
    name = "element_ops",
    srcs = ["element_ops.cc"],
    hdrs = ["element_ops.h"],
    deps = [
        ":op_kind",
        "//symint",
    ],
)

cc_library(
    name = "verifier",
    srcs = ["verifier.cc"],
    hdrs = ["verifier.h"],
    deps = [":shape_inference"],
)

cc_library(
    name = "text",
    srcs = [
        "text_parser.cc",
        "text_printer.cc",
        "text_syntax.h",
    ],
    hdrs = ["text.h"],
    deps = [":verifier"],
)

cc_library(
    name = "interpreter",
    srcs = [
        "interpreter.cc",
        "interpreter_ops.cc",
        "interpreter_ops.h",
        "interpreter_views.cc",
    ],
    hdrs = ["interpreter.h"],
    deps = [
        ":element_ops",
        ":verifier",
    ],
)

sources()
