# What each primitive means, in plain loops.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//ir:__subpackages__",
    "//lazy/compile:__pkg__",
    "//lazy/debug:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "element_ops",
    srcs = ["element_ops.cc"],
    hdrs = ["element_ops.h"],
    deps = [
        "//ir:op_kind",
        "//symint",
    ],
)

cc_library(
    name = "interpreter",
    srcs = [
        "attention.cc",
        "interpreter.cc",
        "ops.cc",
        "ops.h",
        "views.cc",
    ],
    hdrs = ["interpreter.h"],
    deps = [
        ":element_ops",
        "//ir:verifier",
        "//numerics",
    ],
)
