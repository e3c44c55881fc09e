# The only code that links PyTorch. It is built once for each release, so it stays small.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "device",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//python:__pkg__"],
    deps = [
        "//aten/device:interface",
        "@tenuto_libtorch//:libtorch",
    ],
    alwayslink = True,
)
