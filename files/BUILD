# File formats, as bytes. Nothing here knows of tensors or graphs.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "file",
    srcs = ["file.cc"],
    hdrs = ["file.h"],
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
        "npy.cc",
        "safetensors.cc",
        "stored_array.cc",
    ],
    hdrs = [
        "npy.h",
        "safetensors.h",
        "stored_array.h",
    ],
    deps = [
        ":file",
        "//ir:graph",
        "@tenuto_deps//:json",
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
