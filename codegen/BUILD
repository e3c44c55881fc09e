load("//toolchain:rules.bzl", "cc_library", "sources")

package(default_visibility = [
    "//bench:__pkg__",
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = ["kernel.h"],
    deps = [
        "//ir:graph",
        "//runtime:executor",
    ],
)

# From a canonical graph to kernels and launches, for no target in particular.
cc_library(
    name = "schedule",
    srcs = glob(
        ["*.cc"],
        exclude = ["kernel.*"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":kernel",
        "//ir:canonicalize",
    ],
)

sources()
