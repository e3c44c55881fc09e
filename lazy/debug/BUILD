# Showing what Tenuto does.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "call_site",
    srcs = ["call_site.cc"],
    hdrs = ["call_site.h"],
    deps = [
        "//codegen/llvm:source_line",
        "//ir:op_kind",
    ],
)

# What the compiler reports. It knows no Node.
cc_library(
    name = "reports",
    srcs = [
        "dumps.cc",
        "explain.cc",
    ],
    hdrs = [
        "counters.h",
        "dumps.h",
        "explain.h",
    ],
    deps = [
        "//base:settings",
        "//codegen",
        "//files:file",
        "//include:api",
        "//ir/passes:canonicalize",
        "//runtime",
    ],
    alwayslink = True,
)

cc_library(
    name = "debug",
    srcs = [
        "inspect.cc",
        "metrics.cc",
        "print.cc",
        "profile.cc",
    ],
    hdrs = ["inspect.h"],
    deps = [
        ":reports",
        "//ir/interpreter",
        "//lazy:core",
        "//runtime/debug:profiler",
        "@tenuto_deps//:json",
    ],
    alwayslink = True,
)
