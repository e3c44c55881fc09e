load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//lazy/debug:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "profiler",
    srcs = ["profiler.cc"],
    hdrs = ["profiler.h"],
    deps = [
        "//runtime:device",
        "//runtime/host:thread_pool",
    ],
)
