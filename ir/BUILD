package(default_visibility = [
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//runtime:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "op_kind",
    srcs = [
        "dtype.cc",
        "op_kind.cc",
    ],
    hdrs = [
        "dtype.h",
        "op_kind.h",
    ],
    textual_hdrs = ["ops.def"],
    deps = [
        "//include:base",
        "@tenuto_deps//:absl",
    ],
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
