# Gradients and optimisers, written on the op library.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "autograd",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = [
        "//aten:__pkg__",
        "//lazy:__pkg__",
    ],
    deps = [
        "//include:api",
        "//lazy:core",
        "//lazy/ops",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)
