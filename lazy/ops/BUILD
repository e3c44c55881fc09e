# The op library: every public op, written on the primitives of ir/ops.def.

cc_library(
    name = "ops",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//lazy:__pkg__"],
    deps = [
        "//include:api",
        "//ir:graph",
        "//ir:op_kind",
        "//lazy:core",
        "@tenuto_deps//:absl",
    ],
)
