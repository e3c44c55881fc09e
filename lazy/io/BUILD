# Tensors and functions in files.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "io",
    srcs = glob(["*.cc"]),
    visibility = ["//lazy:__pkg__"],
    deps = [
        "//files:arrays",
        "//lazy:core",
        "//lazy/ops",
        "//runtime:exported",
        "//runtime:file_buffers",
    ],
    alwayslink = True,
)
