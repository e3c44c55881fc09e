# The text form of a graph.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

cc_library(
    name = "text",
    srcs = [
        "parser.cc",
        "printer.cc",
        "syntax.h",
    ],
    hdrs = ["text.h"],
    deps = ["//ir:verifier"],
)
