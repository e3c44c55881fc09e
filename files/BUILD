# File formats, as bytes. Nothing here knows of tensors or graphs.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "file",
    srcs = [
        "input_file.cc",
        "lock_file.cc",
        "output_file.cc",
    ],
    hdrs = [
        "file.h",
        "input_file.h",
        "lock_file.h",
        "output_file.h",
    ],
    deps = [
        "//include:base",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "container",
    srcs = ["container.cc"],
    hdrs = ["container.h"],
    deps = [":file"],
)

cc_library(
    name = "arrays",
    srcs = [
        "checkpoint.cc",
        "gguf.cc",
        "npy.cc",
        "safetensors.cc",
        "stored_array.cc",
    ],
    hdrs = [
        "checkpoint.h",
        "gguf.h",
        "npy.h",
        "safetensors.h",
        "stored_array.h",
    ],
    deps = [
        ":file",
        ":json",
        "//ir:graph",
    ],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        ":file",
        "@tenuto_deps//:json",
    ],
)
