# From a canonical graph to a program with its machine code.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//lazy/compile:__subpackages__",
    "//lazy/debug:__subpackages__",
    "//lazy/io:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "target",
    srcs = ["target.cc"],
    hdrs = ["target.h"],
    implementation_deps = ["//runtime/cpu:kernel_abi"],
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//include:base"],
)

cc_library(
    name = "codegen",
    srcs = [
        "compile.cc",
        "describe.cc",
    ],
    hdrs = [
        "compile.h",
        "describe.h",
    ],
    implementation_deps = [
        "//codegen/llvm/cpu",
        "//codegen/llvm/nvptx",
        "//runtime/host:thread_pool",
    ],
    deps = [
        ":target",
        "//codegen/llvm:back_end",
        "//codegen/schedule",
        "//ir/text",
        "//runtime:device",
    ],
)
