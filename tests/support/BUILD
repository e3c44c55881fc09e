# What the tests of the whole library share.

package(default_visibility = ["//tests:__subpackages__"])

cc_library(
    name = "support",
    testonly = True,
    srcs = [
        "engines.cc",
        "matchers.cc",
        "sealed_device.cc",
        "tensors.cc",
    ],
    hdrs = [
        "engines.h",
        "matchers.h",
        "sealed_device.h",
        "tensors.h",
    ],
    deps = [
        "//ir:op_kind",
        "//ir/interpreter",
        "//lazy",
        "//runtime/cpu",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:gtest",
    ],
)

cc_library(
    name = "scratch",
    testonly = True,
    srcs = ["scratch.cc"],
    hdrs = ["scratch.h"],
    deps = ["@tenuto_deps//:gtest"],
)

cc_library(
    name = "guarded_buffers",
    testonly = True,
    srcs = ["guarded_buffers.cc"],
    linkopts = [
        "-Wl,--wrap=_ZN6tenuto7runtime9Allocator8AllocateEl",
        "-Wl,--wrap=_ZN6tenuto7runtime9Allocator4FreeENS1_5BlockE",
    ],
    deps = [
        "//runtime/host:allocator",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)

cc_library(
    name = "gguf_sample",
    testonly = True,
    hdrs = ["gguf_sample.h"],
)
