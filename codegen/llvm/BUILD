# What all LLVM back ends share. Only this folder and those under it include LLVM.

load("//toolchain:precompiled.bzl", "precompiled_headers")
load("//toolchain:rules.bzl", "COPTS", "cc_library")

package(default_visibility = [
    "//codegen/llvm:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "back_end",
    hdrs = ["back_end.h"],
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//codegen:target",
        "//codegen/kernel",
        "//runtime:program",
    ],
)

cc_library(
    name = "code_generator",
    srcs = ["code_generator.cc"],
    hdrs = ["code_generator.h"],
    linkopts = ["-pthread"],
    precompiled = "//codegen/llvm:llvm_headers",
    deps = [
        "//base:locks",
        "//base:settings",
        "//codegen:target",
        "@tenuto_deps//:llvm",
    ],
)

cc_library(
    name = "elementwise",
    srcs = [
        "casts.cc",
        "elementwise.cc",
        "lanes.cc",
        "math.cc",
        "math_random.cc",
    ],
    hdrs = [
        "casts.h",
        "elementwise.h",
        "lanes.h",
        "math.h",
        "math_random.h",
    ],
    precompiled = "//codegen/llvm:llvm_headers",
    deps = [
        "//codegen:target",
        "//ir:op_kind",
        "@tenuto_deps//:llvm",
    ],
)

cc_library(
    name = "stages",
    srcs = [
        "indices.cc",
        "memory_access.cc",
        "stage_emitter.cc",
    ],
    hdrs = [
        "control_flow.h",
        "indices.h",
        "memory_access.h",
        "stage_emitter.h",
    ],
    precompiled = "//codegen/llvm:llvm_headers",
    deps = [
        ":elementwise",
        "//codegen/kernel",
        "//runtime:program",
        "//runtime/host:caches",
    ],
)

cc_library(
    name = "source_line",
    srcs = ["source_line.cc"],
    hdrs = ["source_line.h"],
    linkopts = ["-ldl"],
    precompiled = "//codegen/llvm:llvm_headers",
    visibility = ["//lazy/debug:__pkg__"],
    deps = ["@tenuto_deps//:llvm"],
)

precompiled_headers(
    name = "llvm_headers",
    copts = COPTS,
    parts = ["LLVM"],
    deps = [
        "//toolchain:third_party_headers",
        "@tenuto_deps//:llvm",
    ],
)
