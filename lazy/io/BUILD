# Tensors and functions in files.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "io",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//lazy:__pkg__"],
    deps = [
        "//codegen",
        "//files:arrays",
        "//lazy:core",
        "//lazy/ops",
        "//runtime/serialized:exported",
        "//runtime/serialized:file_buffers",
    ],
    alwayslink = True,
)
