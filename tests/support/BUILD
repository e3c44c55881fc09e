# What the tests of the whole library share.

package(default_visibility = ["//tests:__subpackages__"])

cc_library(
    name = "support",
    testonly = True,
    srcs = [
        "engines.cc",
        "matchers.cc",
        "tensors.cc",
    ],
    hdrs = [
        "engines.h",
        "matchers.h",
        "tensors.h",
    ],
    deps = [
        "//ir:interpreter",
        "//ir:op_kind",
        "//lazy",
        "//lazy:inspect",
        "//runtime:isa",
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
        "//runtime:buffer",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)
